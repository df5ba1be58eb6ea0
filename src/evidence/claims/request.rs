//! Tells what a request or a step asks for, which decides what its answer may claim.

use super::checks::names_check;
use super::objects::{FORMATTING, names_no_code};
use super::prose::{fold, words};
use super::verbs::{orders_change, tells_of_change};
use crate::evidence::table::PhraseTable;
use crate::text::start_of;

/// How many bytes of a request are read to tell what it asks for.
const MAX_REQUEST_LEN: usize = 120;

/// How many are searched for an order that follows a complaint or a question.
const MAX_ORDERS_LEN: usize = 1000;

static CHANGING: PhraseTable = PhraseTable::of_words(
    "fix implement add update change refactor modify patch rewrite rename replace edit correct \
    apply resolve remove address",
);

static REPORTING: PhraseTable = PhraseTable::of_words(
    "what which did summarise summarize summary explain recap describe thanks thank \
    review commits message changelog status notes progress issue issues",
);

static DELIVERING: PhraseTable = PhraseTable::of_words("commit push pr merge merged branch");

/// These open a request for an explanation.
static ASKING: PhraseTable =
    PhraseTable::of_words("why how who where whats is are does show list compare draft git");

/// The other openings of a clause that asks for no change of a file.
static OTHER_ASKS: PhraseTable =
    PhraseTable::of_words("tell was were doesnt isnt remember wait stop exit close mark");

/// These open an order to look at something. So does a bare "done", said of the human's own work.
static INSPECTING: PhraseTable = PhraseTable::of_words(
    "look check read find search investigate explore analyse analyze audit review verify validate \
    see run test take done",
);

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

/// What a request asks for anywhere in it, by how its clauses begin. The later kind prevails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    /// "Yes", or "The menu is too narrow".
    None,
    /// "Review the branch", or word of the human's own work: "I moved it".
    Inspect,
    /// A question, or "Summarise it".
    Tell,
    /// "Why is the menu so narrow? Can you widen it?"
    Change,
}

impl Order {
    pub fn in_request(text: &str) -> Self {
        let text = fold(start_of(text, MAX_ORDERS_LEN));
        let least = if text.trim_end().ends_with('?') { Self::Tell } else { Self::None };
        text.split(['\n', ',', ';', ':', '?', '!'])
            .flat_map(|it| it.split(". "))
            .flat_map(|it| it.split(" and "))
            .flat_map(|it| it.split(" then "))
            .map(Self::in_clause)
            .fold(least, Self::max)
    }

    fn in_clause(clause: &str) -> Self {
        let opening = opening_words(clause);
        let [verb, object @ ..] = &opening[..] else { return Self::None };
        // "Make sure", "the fix works" and "write a commit message" order no change of a file.
        let is_idiom = matches!(object, ["me" | "sure" | "works" | "worked", ..]);
        let is_code = !names_no_code(object) && !object.contains(&"message");

        if orders_change(verb) && is_code && !is_idiom {
            Self::Change
        } else if INSPECTING.has(verb) || tells_of_change(verb) {
            Self::Inspect
        } else if ASKING.has(verb) || REPORTING.has(verb) || OTHER_ASKS.has(verb) {
            Self::Tell
        } else {
            Self::None
        }
    }
}

/// The first few words, from the verb on.
fn opening_words(folded: &str) -> Vec<&str> {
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
