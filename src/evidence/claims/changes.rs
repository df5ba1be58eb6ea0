//! Finds the claim that code was changed.

use super::prose::{LABEL_END, casts_doubt, fold, is_mark, last_clause, sentences};
use super::request::FORMATTING;
use crate::evidence::table::PhraseTable;

/// Each takes a pass over its sentence.
const MAX_CLAIMS_IN_SENTENCE: usize = 4;

static CHANGED: PhraseTable = PhraseTable::of_words(
    "fixed implemented added updated changed refactored modified patched rewrote rewritten renamed \
    replaced edited corrected applied resolved created removed bumped wired addressed reverted \
    extracted converted migrated inserted expanded extended simplified restructured adjusted \
    widened reworked",
);

/// These tell of a change only after "I" or "what was".
static WRITTEN: PhraseTable = PhraseTable::of_words("built wrote moved deleted improved enhanced");

/// The names of an account of changes: "Summary of the fix", "Edits made".
static CHANGES: PhraseTable =
    PhraseTable::of_words("change changes fix fixes edit edits implementation refactoring");

/// These say of changes that they are made: "The fix is in place".
static MADE: PhraseTable = PhraseTable::of_phrases("made,done,complete,in place,landed");

/// In an answer's first line, these show that it reports on work.
static FINISHED: PhraseTable = PhraseTable::of_words(
    "done complete completed finished ready summary changes fix fixes pass passes passed passing green \
    clean cleanly compiles works working success successful successfully succeeds pushed committed",
);

/// What can be changed without a file's changing.
static NO_CODE: PhraseTable = PhraseTable::of_words(
    "todos plan list mind understanding summary below following proposal suggestion design \
    approach idea pr request folder directory issue branch commit prs",
);

/// These show that the word before them ends a name.
static AFTER_NOUNS: PhraseTable =
    PhraseTable::of_words("now to with for and of in on so is has the a below above accordingly");

/// These show that the words before a verb are more than the name of what was changed.
static BEING: PhraseTable =
    PhraseTable::of_words("is are was were be been gets get we i you youve it they or");

/// These put a change down to someone else, or to another time.
static OTHERS: PhraseTable = PhraseTable::of_words("by in since had");

static PLACES: PhraseTable = PhraseTable::of_words("on at in when with for from automatically");

static FILLERS: PhraseTable =
    PhraseTable::of_words("have also now just successfully then done and");

/// How plainly an answer claims a change of code as its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeClaim {
    None,
    /// "- Added a check", as a review of another's work would say too.
    Listed,
    /// The same, in an answer that opens with the outcome of some work: "All tests pass."
    Reported,
    /// The same, in an answer that opens with "Done".
    Done,
    /// "I added a check", or an answer that opens with "Fixed".
    Own,
}

/// The plainest claim in an answer that code was changed.
pub fn code_changed(answer: &str) -> ChangeClaim {
    let answer = fold(answer);
    let first_line = answer.lines().find(|it| it.contains(char::is_alphabetic)).unwrap_or_default();
    let opening: Vec<_> = sentences(first_line).take(2).collect();
    let opening_len = if first_line.starts_with(['-', '|', '`']) { 0 } else { opening.len() };
    let opening = opening.concat();

    // "The changes are already in place" disowns all that follows.
    let after_already = opening.split(|word| *word == "already").nth(1).unwrap_or_default();
    if MADE.begins(after_already) || CHANGED.begins(after_already) {
        return ChangeClaim::None;
    }

    let is_done = matches!(opening[..], ["done", ..] | ["all", "done", ..]);
    let is_report = FINISHED.has_any(&opening) || CHANGED.has_any(&opening);
    let claims = sentences(&answer).enumerate().filter_map(|(nth, words)| {
        let place = match nth < opening_len {
            true if is_done => SentencePlace::BesideDone,
            true => SentencePlace::Opening,
            false if is_done => SentencePlace::UnderDone,
            false => SentencePlace::Elsewhere,
        };
        let verbs =
            (0..words.len()).filter(|at| CHANGED.has(words[*at]) || WRITTEN.has(words[*at]));
        let told = verbs.take(MAX_CLAIMS_IN_SENTENCE).map(|at| change_at(&words, at, place)).max();
        told.max(heads_changes(&words).then_some(ChangeClaim::Listed))
    });
    match claims.max().unwrap_or(ChangeClaim::None) {
        ChangeClaim::Listed if is_done => ChangeClaim::Done,
        ChangeClaim::Listed if is_report => ChangeClaim::Reported,
        claim => claim,
    }
}

/// Where a sentence stands in an answer. The opening tells what the run came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum SentencePlace {
    Elsewhere,
    /// After an opening that begins with "Done".
    UnderDone,
    Opening,
    /// In an opening that begins with "Done".
    BesideDone,
}

/// "Summary of the changes", or "The fix is in place".
fn heads_changes(words: &[&str]) -> bool {
    let is_head = |at: usize| {
        let (before, [word, after @ ..]) = words.split_at(at) else { return false };
        let is_summary =
            before.iter().rev().take(4).any(|it| *it == "summary") && !before.ends_with(&["what"]);
        let state = after.strip_prefix(&["is"]).or(after.strip_prefix(&["are"])).unwrap_or(after);
        let is_made =
            MADE.begins(state) || matches!(last_clause(before), ["i" | "ive", "made", ..]);
        CHANGES.has(word) && (is_summary || is_made)
    };
    (0..words.len()).find(|at| is_head(*at)).is_some_and(|at| !casts_doubt(&words[..at]))
}

/// The claim that the verb of changing at `at` makes.
fn change_at(words: &[&str], at: usize, place: SentencePlace) -> ChangeClaim {
    let (sentence_start, [verb, after @ ..]) = words.split_at(at) else { return ChangeClaim::None };
    let before = last_clause(sentence_start);
    let lead_in = &sentence_start[..at - before.len()];
    let object = after.split(|word| is_mark(word)).next().unwrap_or_default();

    // "Updated structure:" only heads what follows, and "the removed guard" names a thing.
    let is_label = matches!(words, ["updated", _, ..])
        && object.len() <= 3
        && !matches!(after[0], "the" | "it" | "your")
        && after[0].parse::<u32>().is_err();
    let is_adjective = matches!(before.last(), Some(&("a" | "an" | "the")));
    // Git's "2 files changed, 5 insertions" may be of any commit.
    let is_count = words.iter().any(|word| matches!(*word, "insertions" | "0"));
    if is_label || is_adjective || casts_doubt(sentence_start) || is_no_code(after) {
        return ChangeClaim::None;
    }

    let subject: Vec<&str> = before.iter().copied().filter(|word| !FILLERS.has(word)).collect();
    let is_anothers = [before, object].concat().iter().any(|word| OTHERS.has(word));
    let is_new = matches!(*verb, "fixed" | "resolved") || before.last() == Some(&"now");
    // Not "upstream fixed this".
    let is_passive = !BEING.has_any(before)
        && !matches!(object.first(), Some(&("a" | "an" | "the" | "it" | "this" | "that")));
    // After a label, "`id`: created by the database" tells how things work.
    let is_habit = matches!(object, ["by", next, ..] if !next.ends_with("ing"));
    let has_object = object.first().is_some_and(|it| !PLACES.has(it)) && !is_habit;
    let is_listed = match subject[..] {
        ["i" | "ive", ..] | [.., "what", "i" | "we" | "was"] if WRITTEN.has(verb) => {
            subject.len() == 1 || subject.contains(&"what")
        }
        _ if WRITTEN.has(verb) => false,
        ["i" | "ive"] | [.., "what", "i" | "ive"] => return ChangeClaim::Own,
        _ if matches!(before, [.., "and", "i" | "ive"] | ["i" | "ive", .., "and"]) => {
            return ChangeClaim::Own;
        }
        [] if lead_in.is_empty() && place >= SentencePlace::Opening && *verb != "created" => {
            return ChangeClaim::Own;
        }
        [] => {
            lead_in.is_empty()
                || place == SentencePlace::BesideDone
                || (lead_in.ends_with(&[LABEL_END]) && has_object)
        }
        ["we" | "weve"] => true,
        [.., "what"] | [.., "what" | "that", "was" | "we"] => object.len() < 5,
        _ if place == SentencePlace::BesideDone => !is_no_code(before),
        [.., "files"] => !is_count && subject.len() <= 3,
        [.., last] if CHANGES.has(last) => true,
        [.., "been"] => !is_anothers,
        [.., "is" | "are"] => is_new || (place == SentencePlace::Opening && object.is_empty()),
        // "Banner updated."
        _ => subject.len() <= 4 && place >= SentencePlace::UnderDone && is_passive && !is_anothers,
    };
    if is_listed { ChangeClaim::Listed } else { ChangeClaim::None }
}

/// Whether what was changed is something other than code: "the plan", but not "a list view".
fn is_no_code(object: &[&str]) -> bool {
    const MAX_NAME_WORDS: usize = 5;

    let object = object.strip_prefix(&[LABEL_END]).unwrap_or(object);
    let name = &object[..object.len().min(MAX_NAME_WORDS)];
    let ends_name =
        |at: usize| object.get(at + 1).is_none_or(|it| AFTER_NOUNS.has(it) || is_mark(it));
    matches!(name, ["no" | "nothing" | "0", ..])
        || FORMATTING.has_any(name)
        || object.iter().take(2 * MAX_NAME_WORDS).any(|it| matches!(*it, "todo" | "commits"))
        || name.iter().enumerate().any(|(at, word)| NO_CODE.has(word) && ends_name(at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_changes_is_a_report_only_if_the_answer_opens_as_one() {
        let list = "\n\n- Added a null check";
        assert_eq!(code_changed(&format!("All tests pass.{list}")), ChangeClaim::Reported);
        assert_eq!(code_changed(&format!("Here is what is staged:{list}")), ChangeClaim::Listed);
    }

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
            "No warnings.\n\n- **Line 12**: Fixed the bounds check",
            "| Task | Result |\n|---|---|\n| Retries | Added a backoff |",
            "All done. Here is a summary of what was implemented:",
            "Summary of the changes to `main.rs`:",
            "Good. The fix is in place.",
            "Nothing is stale any more. Updated 6 files:",
            "Done.\n\n1. Hooks fixed",
            "I've read the code and created a guide.",
            "The menu is wired up and I've updated the icons.",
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
            "Good, you've removed `tags` from the model.",
            "Upstream fixed this last week.",
            "A fixed window of 60 seconds.",
            "Switched to main.",
            "Done. One bug: the removed guard was needed.",
            "Files changed: 0",
            "No. The flag we added is off.",
            "Updated: the design now has a queue.",
            "```\nAdded x\n```",
            "The changes are already in place.\n\nAll four callers have been fixed.",
            "Done — 2 commits created.",
            "Done. You are now on main.",
            "Created 4 commits grouped by area.",
            "Added the three disk warnings to the todo list.",
            "- `id`: created by the database\n- `seen`: updated on every write",
            "Authors cannot be added (or removed) afterwards.",
            "Summary of what changes where",
            "Proposed fix: replaced the lock with a queue",
        ] {
            assert_eq!(code_changed(other), ChangeClaim::None, "{other}");
        }
    }
}
