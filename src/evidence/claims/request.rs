//! Tells what a request or a step asks for, which decides what its answer may claim.

use super::checks::names_check;
use super::objects::FORMATTING;
use super::prose::{fold, words};
use crate::evidence::table::PhraseTable;
use crate::text::start_of;

/// How many bytes of a request are read to tell what it asks for.
const MAX_REQUEST_LEN: usize = 120;

static CHANGING: PhraseTable = PhraseTable::of_words(
    "fix implement add update change refactor modify patch rewrite rename replace edit correct \
    apply resolve remove address",
);

pub(super) static REPORTING: PhraseTable = PhraseTable::of_words(
    "what which did summarise summarize summary explain recap describe thanks thank \
    review commits message changelog status notes progress issue issues",
);

static DELIVERING: PhraseTable = PhraseTable::of_words("commit push pr merge merged branch");

/// These open a request for an explanation.
pub(super) static ASKING: PhraseTable =
    PhraseTable::of_words("why how who where whats is are does show list compare draft git");

/// What stands before the verb of a request.
static LEAD_INS: PhraseTable = PhraseTable::of_words(
    "please pls can could you lets now ok okay yes yeah also just and then we should need to i want \
    first only",
);

/// The other verbs of a step that thinking alone cannot do.
static ACTING: PhraseTable = PhraseTable::of_words(
    "run rerun install delete move build commit push deploy migrate configure",
);

static VERIFYING: PhraseTable = PhraseTable::of_words("verify verifying validate ensure confirm");

static RUNNING: PhraseTable = PhraseTable::of_words("run running rerun execute");

/// The kind of work that a human's words, or a step's, ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestKind {
    /// A change that has yet to be made.
    Change,
    /// An account of what is already there, such as an explanation or a review.
    Report,
    /// A commit or the like, whose message tells of changes that are already there.
    Delivery,
    Other,
}

impl RequestKind {
    pub fn of(text: &str) -> Self {
        let text = fold(start_of(text, MAX_REQUEST_LEN));
        let opening = opening_words(&text);

        let asks_for_report =
            text.is_empty() || REPORTING.has_any(&opening) || ASKING.begins(&opening);
        let account = if asks_for_report {
            Self::Report
        } else if DELIVERING.has_any(&opening) {
            Self::Delivery
        } else {
            Self::Other
        };

        // Not "add and commit it", "update me" or "the fix works".
        let is_idiom = (matches!(opening[..], [_, "and" | "me", ..]) && account != Self::Other)
            || matches!(opening[..], ["add", "everything" | "all", "and", "commit", ..])
            || matches!(opening[..], [_, "works" | "worked", ..]);
        if is_idiom || !CHANGING.has_any(&opening) {
            account
        } else if opening.first().is_some_and(|verb| CHANGING.has(verb)) {
            Self::Change
        } else {
            Self::Other
        }
    }
}

/// The first few words, from the verb on.
pub(super) fn opening_words(folded: &str) -> Vec<&str> {
    const OPENING_WORDS: usize = 6;

    words(folded).skip_while(|it| LEAD_INS.has(it)).take(OPENING_WORDS).collect()
}

/// Whether the words ask for what a formatter or a linter may do by itself.
pub fn asks_for_formatting(text: &str) -> bool {
    words(&fold(start_of(text, MAX_REQUEST_LEN))).any(|word| FORMATTING.has(word))
}

/// Whether a request says to run the tests or another check.
pub fn asks_to_run_check(text: &str) -> bool {
    let text = fold(start_of(text, MAX_REQUEST_LEN));
    let words: Vec<&str> = words(&text).skip_while(|it| LEAD_INS.has(it)).collect();
    matches!(&words[..], [verb, object @ ..] if RUNNING.has(verb) && names_check(object))
}

/// Whether a step's text says that it runs a check. Anything else may be verified by a look.
pub fn step_verifies(text: &str) -> bool {
    let folded = fold(text);
    let words: Vec<&str> = words(&folded).collect();
    let mut orders = words.split(|word| *word == "and").filter_map(<[_]>::split_first);
    matches!(words[..], ["lint" | "typecheck", ..])
        || orders
            .any(|(verb, object)| (RUNNING.has(verb) || VERIFYING.has(verb)) && names_check(object))
}

/// Whether a step's text says to do what takes a tool, and not to analyse, design or sum up.
pub fn step_takes_tool(text: &str) -> bool {
    let folded = fold(start_of(text, MAX_REQUEST_LEN));
    words(&folded).next().is_some_and(|verb| CHANGING.has(verb) || ACTING.has(verb))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_verifies_if_it_says_so() {
        assert!(step_verifies("Run the tests") && step_verifies("Fix it and verify the build"));
        assert!(
            !step_verifies("Check the test files")
                && !step_verifies("Find the build and lint commands")
        );
        assert!(
            !step_verifies("Write tests for it") && !step_verifies("Verify the files are there")
        );
    }
}
