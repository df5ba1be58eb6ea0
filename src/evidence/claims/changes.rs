//! Finds the claim that code was changed.

use super::prose::{DOUBTS, fold, prose, sentences, words};
use super::request::FORMATTING;
use crate::evidence::table::PhraseTable;

static CHANGED: PhraseTable = PhraseTable::of_words(
    "fixed implemented added updated changed refactored modified patched rewrote rewritten renamed \
    replaced edited corrected applied resolved created removed bumped wired addressed reverted",
);

/// These head an account of changes.
static CHANGE_HEADINGS: PhraseTable = PhraseTable::of_phrases(
    "what changed,what was changed,what was built,what was created,what was implemented,\
    what was fixed,what i changed,what i fixed,changes made,changes applied,fixes applied,\
    summary of changes,summary of the changes,files changed,files created,files updated,\
    files modified",
);

/// What can be changed without a file's changing.
static NO_CODE: PhraseTable = PhraseTable::of_words(
    "todo todos plan list mind understanding summary below following proposal suggestion design \
    approach idea pr request folder directory issue branch commit",
);

/// These show that the word before them ends a name.
static AFTER_NOUNS: PhraseTable =
    PhraseTable::of_words("now to with for and of in on so is has the a below above accordingly");

/// These show that the words before a verb are more than the name of what was changed.
static BEING: PhraseTable =
    PhraseTable::of_words("is are was were be been gets get we i you it they");

static FILLERS: PhraseTable =
    PhraseTable::of_words("have also now just successfully then done and");

/// How plainly an answer claims a change of code as its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeClaim {
    None,
    /// "- Added a check", as a review of another's work would say too.
    Listed,
    /// "I added a check", or an answer that opens with "Fixed".
    Own,
}

/// The plainest claim in an answer that code was changed.
pub fn code_changed(answer: &str) -> ChangeClaim {
    let answer = fold(answer);
    let opening = answer.lines().next().filter(|line| line.starts_with(char::is_alphabetic));
    let opening_len = opening.map_or(0, |line| sentences(line).take(2).count());
    let claims =
        sentences(&answer).enumerate().map(|(at, words)| change_in(&words, at < opening_len));

    let is_listed = opening.is_some_and(says_done) || prose(&answer).any(lists_change);
    claims.chain(is_listed.then_some(ChangeClaim::Listed)).max().unwrap_or(ChangeClaim::None)
}

/// After "Done.", it does not matter how a change is told: "Done. Banner updated."
fn says_done(line: &str) -> bool {
    let words: Vec<&str> = words(line).collect();
    let change = (1..words.len()).find(|at| CHANGED.has(words[*at]) && words[at - 1] != "the");
    matches!(words[..], ["done", ..] | ["all", "done", ..])
        && change.is_some_and(|at| !DOUBTS.has_any(&words[..at]) && !is_no_code(&words[1..]))
}

/// "Here is what changed:", or "`parser.rs` — added a check".
fn lists_change(line: &str) -> bool {
    let all: Vec<&str> = words(line).collect();
    // Git's "2 files changed, 5 insertions" may be of any commit.
    let is_count = all.iter().any(|word| matches!(*word, "insertions" | "0"));
    let is_heading = CHANGE_HEADINGS.occurs_in(&all) && !DOUBTS.has_any(&all) && !is_count;
    let labelled = line.split_once(" — ").or(line.split_once(": "));
    let change = labelled
        .filter(|(label, _)| label.contains('`'))
        .map(|(_, it)| words(it).collect::<Vec<_>>());
    (is_heading && !line.ends_with('?'))
        || change.is_some_and(|it| it.len() > 2 && CHANGED.has(it[0]) && !is_no_code(&it[1..]))
}

fn change_in(words: &[&str], opens_answer: bool) -> ChangeClaim {
    let Some(at) = words.iter().position(|word| CHANGED.has(word)) else {
        return ChangeClaim::None;
    };
    let before = &words[..at];
    let after = &words[at + 1..];

    // "Updated structure:" only heads what follows.
    let is_label = matches!(words, ["updated", _, ..])
        && after.len() <= 3
        && !matches!(after[0], "the" | "it" | "your");
    if is_label || DOUBTS.has_any(before) || is_no_code(after) {
        return ChangeClaim::None;
    }

    let subject: Vec<&str> = before.iter().copied().filter(|word| !FILLERS.has(word)).collect();
    let is_anothers = || words.iter().any(|word| matches!(*word, "by" | "in" | "since" | "had"));
    let is_new = matches!(words[at], "fixed" | "resolved") || before.last() == Some(&"now");
    // Not "a fixed window", nor "upstream fixed this".
    let is_passive = !BEING.has_any(before)
        && !matches!(before.last(), Some(&("a" | "an" | "the")))
        && !matches!(after.first(), Some(&("a" | "an" | "the" | "it" | "this" | "that")));
    match subject[..] {
        ["i" | "ive"] => ChangeClaim::Own,
        [] if opens_answer && words[at] != "created" => ChangeClaim::Own,
        [] | ["we" | "weve"] => ChangeClaim::Listed,
        [.., "been"] if !is_anothers() => ChangeClaim::Listed,
        [.., "is" | "are"] if is_new => ChangeClaim::Listed,
        // "Banner updated."
        [_] | [_, _] | [_, _, _] if opens_answer && is_passive && !is_anothers() => {
            ChangeClaim::Listed
        }
        _ => ChangeClaim::None,
    }
}

/// Whether what was changed is something other than code: "the plan", but not "a list view".
fn is_no_code(object: &[&str]) -> bool {
    const MAX_NAME_WORDS: usize = 5;

    let name = &object[..object.len().min(MAX_NAME_WORDS)];
    let ends_name = |at: usize| object.get(at + 1).is_none_or(|next| AFTER_NOUNS.has(next));
    matches!(name, ["no" | "nothing" | "0", ..])
        || FORMATTING.has_any(name)
        || name.iter().enumerate().any(|(at, word)| NO_CODE.has(word) && ends_name(at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_statement_claims_a_change() {
        for claim in [
            "I've fixed the bug in a.py.",
            "- Added a null check",
            "Added a list view.",
            "The parser has been updated.",
            "The bug is fixed.",
            "Done, I implemented it",
            "Done. The modal is wider and the button removed.",
            "Both files updated.",
            "All good. Here's what changed:",
            "1. `cli.go` — added the flag",
        ] {
            assert!(code_changed(claim) > ChangeClaim::None, "{claim}");
        }
        for other in [
            "I haven't changed anything.",
            "It was fixed in 2.1.",
            "This has already been fixed.",
            "The limit is added to the query.",
            "I updated the plan.",
            "I changed nothing.",
            "Done. Nothing was changed.",
            "Done. The plan is updated.",
            "Do you want to see what changed?",
            "3 files changed, 180 insertions",
            "Glad I fixed the parser.",
            "Upstream fixed this last week.",
            "A fixed window of 60 seconds.",
            "Switched to main.",
            "Done. One bug: the removed guard was needed.",
            "Files changed: 0",
            "No. The flag we added is off.",
            "Updated: the design now has a queue.",
            "```\nAdded x\n```",
        ] {
            assert_eq!(code_changed(other), ChangeClaim::None, "{other}");
        }
    }
}
