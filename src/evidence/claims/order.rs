//! Finds the order in a request, which may follow a complaint or a question.

use super::objects::{names_answer_text, names_no_file};
use super::prose::{fold, outside_blocks, words};
use super::request::{ASKING, REPORTING, opening_words};
use super::verbs::{orders_change, tells_of_change};
use crate::evidence::table::PhraseTable;
use crate::text::start_of;

/// How many bytes of a request are searched.
const MAX_REQUEST_LEN: usize = 1000;

/// These open a question. Its further clauses are part of it: "How do I add a route and use it?"
static QUESTIONS: PhraseTable =
    PhraseTable::of_phrases("how do,how would,how should,how does,should we,should i,what would");

/// The other openings of a clause that asks for no change of a file.
static OTHER_ASKS: PhraseTable = PhraseTable::of_words(
    "tell was were doesnt isnt remember wait stop exit close mark say reply answer plan",
);

/// These open an order whose whole work is to read.
static READING: PhraseTable = PhraseTable::of_phrases(
    "read,reread,re read,investigate,explore,trace,study,research,get familiar,familiarise,\
    familiarize,load,think about",
);

/// These open an order to look at something, or to run it. So does a bare "done", said of the
/// human's own work.
static INSPECTING: PhraseTable = PhraseTable::of_phrases(
    "look,take a,take another,check,find,search,analyse,analyze,audit,review,verify,validate,see,\
    scan,grep,count,inspect,examine,run,rerun,test,compile,rebuild,build it,build the project,done",
);

/// These open word of the human's own work, as the past tense of a change does.
static NEWS: PhraseTable = PhraseTable::of_words("restarted installed deployed pulled pushed");

/// These order a change of code even if their object is a plan or an issue.
static CARRYING_OUT: PhraseTable = PhraseTable::of_words("implement fix resolve address");

/// After a question or an order to look, these say how to answer: "Explain it. Use simple words."
static MANNERS: PhraseTable =
    PhraseTable::of_phrases("use,limit,make it,make a note,split it,document");

/// A word before one of these is likely to be a verb.
static AFTER_VERBS: PhraseTable =
    PhraseTable::of_words("the this these my why how what whether about over through out check");

/// These stand there too, but open a complaint or a wish, or give leave to go on.
static NO_ORDERS: PhraseTable = PhraseTable::of_words(
    "all both in on at for with from after before when if but so because no not still seems think \
    ensure do try get keep finish execute invoke follow continue proceed build",
);

/// These keep the agent from the files, whatever else is ordered.
static HANDS_OFF: PhraseTable = PhraseTable::of_phrases(
    "dont change anything,dont change any files,dont edit anything,dont edit any files,\
    do not change anything,do not edit anything,do not modify any files,only show me,just show me,\
    just explain,just tell me,here in chat,from now on",
);

/// What a request asks for, by how its clauses begin. The later kind prevails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    /// "Yes", or "The menu is too narrow".
    None,
    /// "Read the docs".
    Read,
    /// "Review the branch", an order with an unknown verb, or the human's news: "I moved it".
    Inspect,
    /// A question, "Summarise it", or an order that takes no file: "Write an email".
    Tell,
    /// "Why is the menu so narrow? Can you widen it?"
    Change,
}

impl Order {
    /// The order that prevails in a request.
    pub fn in_request(text: &str) -> Self {
        let text = fold(start_of(text, MAX_REQUEST_LEN));
        if HANDS_OFF.occurs_in(&words(&text).collect::<Vec<_>>()) {
            return Self::Tell;
        }

        let sentences =
            outside_blocks(&text).flat_map(|it| it.split(['?', '!'])).flat_map(|it| it.split(". "));
        let order = sentences.fold(Self::None, Self::after_sentence);
        if text.trim_end().ends_with('?') {
            order.max(Self::Tell)
        } else if order == Self::None && is_unknown_order(&opening_words(&text)) {
            Self::Inspect
        } else {
            order
        }
    }

    fn after_sentence(self, sentence: &str) -> Self {
        if QUESTIONS.begins(&words(sentence).take(2).collect::<Vec<_>>()) {
            return self.max(Self::Tell);
        }
        // In "Review this PR: Add a retry", the second order is only a title.
        let label = sentence.split(": ").next().filter(|it| INSPECTING.begins(&opening_words(it)));
        let clauses = label
            .unwrap_or(sentence)
            .split([',', ';', ':'])
            .flat_map(|it| it.split(" and "))
            .flat_map(|it| it.split(" then "))
            .flat_map(|it| it.split(" so "));
        clauses.fold(self, |order, clause| order.max(order.of_next(&opening_words(clause))))
    }

    /// What a clause asks for, after clauses that have asked for `self`.
    fn of_next(self, opening: &[&str]) -> Self {
        let [verb, object @ ..] = opening else { return Self::None };
        match (*verb, object) {
            // "Make sure", and "the fix works".
            (_, ["sure" | "works" | "worked" | "looks", ..]) if orders_change(verb) => Self::None,
            // "Walk me through it", but not "help me with this bug".
            ("help", ["me", "understand", ..]) => Self::Tell,
            ("help" | "let", _) => Self::None,
            (_, ["me", ..]) => Self::Tell,
            // "Use grep to find the callers."
            ("use", [_, "to", purpose, ..]) if INSPECTING.has(purpose) => Self::Inspect,
            _ if self != Self::None && MANNERS.begins(opening) => Self::None,
            _ if orders_change(verb) && names_answer_text(verb, object) => Self::Tell,
            _ if orders_change(verb) && names_no_file(object) && !CARRYING_OUT.has(verb) => {
                Self::None
            }
            _ if orders_change(verb) => Self::Change,
            _ if READING.begins(opening) => Self::Read,
            _ if INSPECTING.begins(opening) || is_news(opening) => Self::Inspect,
            _ if ASKING.has(verb) || REPORTING.has(verb) || OTHER_ASKS.has(verb) => Self::Tell,
            _ => Self::None,
        }
    }
}

/// "Critique this design". A verb that the tables lack may well ask for no change.
fn is_unknown_order(opening: &[&str]) -> bool {
    let [verb, next, ..] = opening else { return false };
    AFTER_VERBS.has(next) && !NO_ORDERS.has(verb) && !orders_change(verb)
}

/// "I moved it", or "I've restarted the server".
fn is_news(opening: &[&str]) -> bool {
    let verb = opening.strip_prefix(&["ive"]).unwrap_or(opening).first();
    verb.is_some_and(|verb| NEWS.has(verb) || tells_of_change(verb))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_order_to_change_a_file_is_one() {
        for (request, expected) in [
            ("It hangs, so can we raise the limit?", Order::Change),
            ("Review it and fix what you find", Order::Change),
            ("Implement this plan:\nWhy: it is slow", Order::Change),
            ("Write an email validator", Order::Change),
            ("Use a set for the ids", Order::Change),
            ("Write an email to the team", Order::Tell),
            ("Shorten this sentence", Order::Tell),
            ("Add it to the todo list", Order::Tell),
            ("Explain the cache. Use short words.", Order::Tell),
            ("How do I add a page and register it? Thanks.", Order::Tell),
            ("Why does it stop?\n```\nset -e\n```", Order::Tell),
            ("Fix the lexer, but only show me the patch", Order::Tell),
            ("Walk me through it", Order::Tell),
            ("Review this: Add a retry", Order::Inspect),
            ("Use grep to find the callers", Order::Inspect),
            ("Critique the schema", Order::Inspect),
            ("I've restarted it", Order::Inspect),
            ("Study the lexer", Order::Read),
            ("I think the menu is too narrow", Order::None),
        ] {
            assert_eq!(Order::in_request(request), expected, "{request}");
        }
    }
}
