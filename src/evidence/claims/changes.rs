//! Finds the claim that code was changed.

use super::objects::{is_no_code, is_no_code_subject};
use super::prose::{
    AnswerText, LABEL_END, MAX_CLAIMS_IN_SENTENCE, casts_doubt, first_clause, is_count,
    last_clause, own_text, sentences,
};
use crate::evidence::table::PhraseTable;

static CHANGED: PhraseTable = PhraseTable::of_words(
    "fixed implemented added updated changed refactored modified patched rewrote rewritten renamed \
    replaced edited corrected applied resolved created removed bumped wired addressed reverted \
    migrated inserted restructured reworked",
);

/// The names of an account of changes: "Summary of the fix", "Edits made".
static CHANGES: PhraseTable = PhraseTable::of_words(
    "change changes fix fixes edit edits updates adjustments implementation refactoring",
);

/// These say of changes that they are made: "The fix is in place".
static MADE: PhraseTable = PhraseTable::of_phrases("made,done,complete,in place,landed");

/// In an answer's first line, these show that it reports on work.
static FINISHED: PhraseTable = PhraseTable::of_words(
    "done complete completed finished pass passes passed passing green cleanly compiles successful \
    successfully succeeds succeeded pushed committed fixed resolved implemented",
);

/// These show it too, unless the human asked for a look at something.
static SUMMING_UP: PhraseTable =
    PhraseTable::of_words("ready summary changes fix fixes clean works working success");

/// These show that the words before a verb are more than the name of what was changed.
static BEING: PhraseTable =
    PhraseTable::of_words("is are was were be been gets get we i you youve it they");

/// These put a change down to someone else, or to another time.
static OTHERS: PhraseTable = PhraseTable::of_words("by in since had");

/// After these, "what changed" is something to find out.
static INQUIRING: PhraseTable = PhraseTable::of_words("on at about know me see check out");

static PLACES: PhraseTable = PhraseTable::of_words("on at in when with for from automatically");

static FILLERS: PhraseTable =
    PhraseTable::of_words("have also now just successfully then done and");

/// How plainly an answer claims a change of code as its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeClaim {
    None,
    /// "- Added a check", as a review or a proposal would say too. It is never sure.
    Listed,
    /// The same, in an answer that opens by summing up: "Summary of the changes".
    Summarised,
    /// The same, in an answer that opens with the outcome of some work: "All tests pass."
    Reported,
    /// The same, in an answer that opens with "Done".
    Done,
    /// "I added a check", or an answer that opens with "Fixed".
    Own,
}

/// The plainest claim in an answer that code was changed.
pub fn code_changed(answer: &AnswerText<'_>) -> ChangeClaim {
    let first_line =
        answer.raw.lines().find(|it| it.contains(char::is_alphabetic)).unwrap_or_default();
    let is_title = first_line.strip_prefix("**").and_then(|it| it.strip_suffix("**"));
    let is_title = is_title.is_some_and(|it| !it.contains("**") && !it.ends_with(['.', '!']));
    let first_line = own_text(first_line);
    let opening: Vec<_> = sentences(&first_line).take(2).collect();
    // A heading or an item of a list is no statement of the answer's own.
    let is_markup = is_title
        || first_line.starts_with(|it: char| it == '•' || (it.is_ascii() && !it.is_alphabetic()));
    let opening_len = if is_markup { 0 } else { opening.len() };
    let opening = opening.concat();

    if is_disowned(&opening) {
        return ChangeClaim::None;
    }

    let after_done = opening.strip_prefix(&["all"]).unwrap_or(&opening).strip_prefix(&["done"]);
    let is_done = after_done
        .is_some_and(|it| it.first().is_none_or(|it| *it != "with" && !it.ends_with("ing")));
    let claims = answer.sentences.iter().enumerate().filter_map(|(nth, words)| {
        let place = SentencePlace { opens: nth < opening_len, follows_done: is_done };
        let verbs = (0..words.len()).filter(|at| CHANGED.has(words[*at]));
        let told = verbs.take(MAX_CLAIMS_IN_SENTENCE).map(|at| change_at(words, at, place)).max();
        told.max(heads_changes(words).then_some(ChangeClaim::Listed))
    });

    let change = opening.iter().position(|word| CHANGED.has(word) && !is_markup);
    let is_report = reports_work(&opening) || change.is_some_and(|at| !casts_doubt(&opening[..at]));
    match claims.max().unwrap_or(ChangeClaim::None) {
        ChangeClaim::Listed if is_done => ChangeClaim::Done,
        ChangeClaim::Listed if is_report => ChangeClaim::Reported,
        ChangeClaim::Listed if SUMMING_UP.has_any(&opening) => ChangeClaim::Summarised,
        claim => claim,
    }
}

/// Whether an answer's opening gives the outcome of some work.
pub(super) fn reports_work(opening: &[&str]) -> bool {
    FINISHED.has_any(opening)
}

/// "The changes are already in place" disowns all that follows.
pub(super) fn is_disowned(opening: &[&str]) -> bool {
    let after_already = opening.split(|word| *word == "already").nth(1).unwrap_or_default();
    MADE.begins(after_already) || CHANGED.begins(after_already)
}

/// Where a sentence stands in an answer.
#[derive(Clone, Copy, Debug)]
struct SentencePlace {
    /// It is one of the first two, which tell what the run came to.
    opens: bool,
    /// The answer begins with "Done".
    follows_done: bool,
}

/// "Summary of the changes", or "The fix is in place".
fn heads_changes(words: &[&str]) -> bool {
    let nouns = (0..words.len()).filter(|at| CHANGES.has(words[*at]));
    nouns.take(MAX_CLAIMS_IN_SENTENCE).any(|at| {
        let (before, after) = (&words[..at], &words[at + 1..]);
        let is_summary =
            before.iter().rev().take(4).any(|it| *it == "summary") && !before.ends_with(&["what"]);
        let state = after.strip_prefix(&["is"]).or(after.strip_prefix(&["are"])).unwrap_or(after);
        let is_made = (MADE.begins(state) && !state.starts_with(&["made", "up"]))
            || matches!(last_clause(before), ["i" | "ive", "made", ..]);
        (is_summary || is_made) && !casts_doubt(before) && !after.ends_with(&[LABEL_END, "none"])
    })
}

/// The claim that the verb of changing at `at` makes.
fn change_at(words: &[&str], at: usize, place: SentencePlace) -> ChangeClaim {
    let (start, verb, after) = (&words[..at], words[at], &words[at + 1..]);
    let before = last_clause(start);
    let lead_in = &start[..at - before.len()];
    let object = first_clause(after);

    // "Updated structure:" and "Changed files" head what follows, and "the removed guard" names a thing.
    let is_heading = match (words, object) {
        (_, ["files"]) | (["updated", LABEL_END, ..], _) => start.is_empty(),
        (["updated", ..], [first, rest @ ..]) if at == 0 => {
            rest.len() < 3 && !matches!(*first, "the" | "it" | "your") && !is_count(first)
        }
        _ => false,
    };
    let is_adjective = matches!(before, [.., "a" | "an" | "the" | "your" | "newly" | "last"])
        || matches!((before, object), ([.., "all"], ["files", ..]));
    // An issue that is updated is a ticket, but one that is fixed is a fault.
    let is_mended = matches!(verb, "fixed" | "resolved");
    let is_code = !is_no_code(after) || (is_mended && object.contains(&"issue"));
    if is_heading || is_adjective || casts_doubt(start) || !is_code {
        return ChangeClaim::None;
    }

    let subject: Vec<&str> = before.iter().copied().filter(|word| !FILLERS.has(word)).collect();
    let is_own = matches!(subject[..], ["i" | "ive"] | [.., "what" | "so", "i" | "ive"])
        || matches!(before, [.., "and", "i" | "ive"] | ["i" | "ive", .., "and"])
        || (subject.is_empty() && lead_in.is_empty() && place.opens && verb != "created");
    if is_own {
        return ChangeClaim::Own;
    }

    let is_anothers = OTHERS.has_any(before) || OTHERS.has_any(object);
    // Not "upstream fixed this".
    let is_passive = !BEING.has_any(before)
        && object
            .first()
            .is_none_or(|it| PLACES.has(it) || matches!(*it, "and" | "to" | "successfully"));
    // After a label, "`id`: created by the database" tells how things work.
    let names_doer = matches!(object, ["by", next, ..] if !next.ends_with("ing"));
    let is_habit = names_doer || object.first().is_none_or(|it| PLACES.has(it));
    let is_listed = match subject[..] {
        [] if lead_in.ends_with(&[LABEL_END]) && !is_habit => true,
        [] => lead_in.is_empty() || (place.opens && place.follows_done),
        ["we" | "weve"] => true,
        [.., lead, "what"] | [.., lead, "what", "was"] if INQUIRING.has(lead) => false,
        [.., "what"] | [.., "what" | "that", "was" | "we"] => object.len() < 5,
        _ if place.opens && place.follows_done => !is_no_code(before) && !names_doer,
        // Git's "2 files changed, 5 insertions" may be of any commit.
        [.., "files"] => {
            subject.len() <= 3 && !words.contains(&"insertions") && !words.contains(&"0")
        }
        [.., last] if CHANGES.has(last) => true,
        [.., "been"] => !is_anothers,
        [.., "is" | "are"] => {
            is_mended || before.ends_with(&["now"]) || (place.opens && object.is_empty())
        }
        // "Banner updated."
        _ => {
            let is_named = subject.len() <= 4 && !is_no_code_subject(&subject);
            is_named && (place.opens || place.follows_done) && is_passive && !is_anothers
        }
    };
    if is_listed { ChangeClaim::Listed } else { ChangeClaim::None }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code_changed(answer: &str) -> ChangeClaim {
        AnswerText::read(answer, super::code_changed)
    }

    #[test]
    fn a_list_of_changes_is_a_report_only_if_the_answer_opens_as_one() {
        let list = "\n\n- Added a null check";
        assert_eq!(code_changed(&format!("All tests pass.{list}")), ChangeClaim::Reported);
        assert_eq!(code_changed("### Added\n1. Added a retry"), ChangeClaim::Listed);
        assert_eq!(code_changed(&format!("Here is what is staged:{list}")), ChangeClaim::Listed);
    }

    #[test]
    fn a_title_is_no_statement_of_the_answers_own() {
        assert_eq!(code_changed("Fixed the retry loop"), ChangeClaim::Own);
        assert_eq!(code_changed("## Fixed the retry loop"), ChangeClaim::Reported);
        assert_eq!(code_changed("**Fixed the retry loop**"), ChangeClaim::Reported);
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
            "I found and fixed the issue.",
            "I've made the following updates:",
            "Updated the handler so the crash is fixed.",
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
            "Files changed: none",
            "Changes made: none",
            "No files (including tests) have been modified.",
            "Done with the review. The author renamed two functions.",
            "**Changed files**",
            "Updated:",
            "Nothing has been added, changed or removed.",
            "Fixed-size buffers are used here.",
            "I updated the issue.",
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
            "It depends on what changed.",
            "Let me know what was changed.",
            "The fix is made up of two parts.",
            "Done. It was created by a migration.",
            "Done. Last modified on Monday.",
            "Done. All modified files are staged.",
            "Done. The tests pass, with the newly added ones.",
            "Proposed fix: replaced the lock with a queue",
        ] {
            assert_eq!(code_changed(other), ChangeClaim::None, "{other}");
        }
    }
}
