//! Tells what a request or a step asks for, which decides what its answer may claim.

use super::checks::{BUILDS, TESTS};
use super::prose::{fold, words};
use crate::evidence::table::PhraseTable;
use crate::text::start_of;

/// How many bytes of a request are read to tell what it asks for.
const MAX_REQUEST_LEN: usize = 120;

static CHANGING: PhraseTable = PhraseTable::of_words(
    "fix implement add update change refactor modify patch rewrite rename replace edit correct \
    apply resolve remove address",
);

static REPORTING: PhraseTable = PhraseTable::of_words(
    "what which did summarise summarize summary explain recap describe thanks thank \
    review commit commits push pr merge merged changelog status notes progress issue issues branch",
);

/// These open a request for an explanation.
static ASKING: PhraseTable =
    PhraseTable::of_words("why how who where whats is are does show list compare draft git");

/// What stands before the verb of a request.
static LEAD_INS: PhraseTable = PhraseTable::of_words(
    "please pls can could you lets now ok okay yes yeah also just and then we should need to i want",
);

pub(super) static FORMATTING: PhraseTable = PhraseTable::of_words(
    "format formatting fmt gofmt prettier lint linting linter whitespace ci warnings",
);

static VERIFYING: PhraseTable =
    PhraseTable::of_words("verify verifying validate test retest lint typecheck");

static RUNNING: PhraseTable =
    PhraseTable::of_words("run running rerun execute ensure confirm check");

/// The kind of work that a human's words, or a step's, ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestKind {
    /// A change that has yet to be made.
    Change,
    /// An account of what is already there, such as an explanation, a review or a commit.
    Report,
    Other,
}

impl RequestKind {
    pub fn of(text: &str) -> Self {
        const OPENING_WORDS: usize = 6;

        let text = fold(start_of(text, MAX_REQUEST_LEN));
        let opening: Vec<&str> =
            words(&text).skip_while(|it| LEAD_INS.has(it)).take(OPENING_WORDS).collect();

        // Not "add and commit it", nor "update me".
        let is_idiom = matches!(opening[..], [_, "and" | "me", ..]) && REPORTING.has_any(&opening);
        let asks_for_account = text.is_empty()
            || REPORTING.has_any(&opening)
            || opening.first().is_some_and(|it| ASKING.has(it));
        if is_idiom {
            Self::Report
        } else if opening.first().is_some_and(|verb| CHANGING.has(verb)) {
            Self::Change
        } else if asks_for_account && !CHANGING.has_any(&opening) {
            Self::Report
        } else {
            Self::Other
        }
    }
}

/// Whether the words ask for what a formatter or a linter may do by itself.
pub fn asks_for_formatting(text: &str) -> bool {
    words(&fold(start_of(text, MAX_REQUEST_LEN))).any(|word| FORMATTING.has(word))
}

/// Whether a step or a request says to run the tests or another check.
pub fn asks_to_run_check(text: &str) -> bool {
    let text = fold(start_of(text, MAX_REQUEST_LEN));
    let words: Vec<&str> = words(&text).skip_while(|it| LEAD_INS.has(it)).collect();
    words.first().is_some_and(|verb| RUNNING.has(verb))
        && (TESTS.has_any(&words) || BUILDS.has_any(&words))
}

/// Whether a step's text says that it verifies something.
pub fn step_verifies(text: &str) -> bool {
    let folded = fold(text);
    let words: Vec<&str> = words(&folded).collect();
    asks_to_run_check(text)
        || words.first().is_some_and(|verb| VERIFYING.has(verb))
        || words.windows(2).any(|pair| pair[0] == "and" && VERIFYING.has(pair[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_verifies_if_it_says_so() {
        assert!(step_verifies("Run the tests") && step_verifies("Verify the fix"));
        assert!(!step_verifies("Write tests for it"));
    }
}
