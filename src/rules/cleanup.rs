//! Is the whole job deleting files?
//!
//! A missed note costs little and a wrong one can get files deleted. So a text is a cleanup only if
//! some clause plainly orders files deleted, and no clause asks for anything else.

mod target;
pub(super) mod vocabulary;

use super::phrases::{self, PAUSE, Sentence};
pub use target::Target;
use vocabulary::{
    CLEANUP_COMMANDS, CONDITIONS, DELETE_VERBS, DETERMINERS, HARMLESS_VERBS, JOINS, LEAD_INS,
    NEGATIONS, NOT_NOW, NOTHING, QUESTIONS, SOFTWARE_WORDS, SUBJECTS, WORK_VERBS,
};

/// Longer text is a document or a paste, in which no single order is the whole job.
const MAX_TEXT_LEN: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Cleanup,
    /// It asks for other work.
    Other,
    /// A remark, a question, or anything else that gives no clear order.
    Unclear,
}

pub fn job(text: &str) -> Job {
    if text.len() > MAX_TEXT_LEN {
        return Job::Other;
    }
    let folded = phrases::fold(text);
    let mut reading = Reading::default();
    for sentence in phrases::sentences(&folded) {
        reading.read_sentence(&sentence);
    }
    match reading {
        Reading { other_work: true, .. } => Job::Other,
        Reading { orders_deletion: true, doubt: false, .. } => Job::Cleanup,
        Reading { .. } => Job::Unclear,
    }
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a finding of its own")]
struct Reading {
    orders_deletion: bool,
    other_work: bool,
    doubt: bool,
    /// A list of what to keep has begun, and may go on with anything.
    spares: bool,
    /// What "it" or "them" would mean by now.
    topic: Option<Target>,
}

/// What a clause does, which decides how the next one in its sentence is heard.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Clause {
    Order,
    /// "The job lists the files and deletes them" orders nothing in its second half either.
    Statement,
    /// Likewise "don't stop the server and wipe the logs", and "on exit, remove the files".
    NoOrder,
}

impl Reading {
    fn read_sentence(&mut self, sentence: &Sentence<'_>) {
        let mut previous = None;
        let mut rest = &sentence.words[..];
        while !rest.is_empty() {
            let opening = rest.iter().take_while(|word| is_join(word)).count();
            let (clause, after) = rest.split_at(opening + clause_len(&rest[opening..]));
            rest = after;
            let (joins, clause) = clause.split_at(opening);
            let words = LEAD_INS.strip_all(clause);
            if words.is_empty() {
                continue;
            }
            let is_addressed = clause.iter().any(|word| matches!(*word, "please" | "just" | "you"));
            let carries_on = match previous {
                Some(Clause::Statement) => joins.contains(&"and") || joins.contains(&"then"),
                Some(Clause::NoOrder) => !joins.contains(&"but"),
                Some(Clause::Order) | None => false,
            };
            // A bare "delete the logs?" wonders, where "can you delete the logs?" asks.
            self.doubt |= sentence.is_question && previous.is_none() && words.len() == clause.len();
            if carries_on && !is_addressed {
                self.other_work |= WORK_VERBS.begins(words);
                self.topic = Target::mentioned_in(words).or(self.topic);
            } else {
                let clause = self.read_clause(words);
                // What is tacked on to an order is more to delete, or else more to do.
                let is_tacked_on = previous == Some(Clause::Order)
                    && !joins.iter().all(|it| matches!(*it, PAUSE | "but"));
                self.doubt |= clause == Clause::Statement
                    && is_tacked_on
                    && !self.spares
                    && !is_more_to_delete(words);
                previous = Some(clause);
            }
        }
    }

    fn read_clause(&mut self, words: &[&str]) -> Clause {
        self.spares |=
            vocabulary::SPARING.occurs_in(words) || vocabulary::SPARING_VERBS.begins(words);
        if let Some(arguments) = CLEANUP_COMMANDS.strip(words).or(find_and_delete(words)) {
            self.orders_deletion = true;
            self.doubt |= reads_as_prose(arguments);
            return Clause::Order;
        }
        if let Some(object) = DELETE_VERBS.strip(words) {
            let may_mean_tidy = words[0].starts_with("clean");
            match Target::of(object, self.topic) {
                Some(Target::Files) if may_mean_tidy && !Target::is_junk(object) => {
                    self.doubt = true;
                }
                Some(Target::Files) => self.orders_deletion = true,
                Some(Target::Other) => self.other_work = true,
                None => {}
            }
            self.doubt |= NOT_NOW.occurs_in(object);
            self.topic = Target::mentioned_in(object).or(self.topic);
            return Clause::Order;
        }
        self.topic = Target::mentioned_in(words).or(self.topic);
        if let Some(forbidden) = NEGATIONS.strip(words) {
            let object = DELETE_VERBS.strip(forbidden).unwrap_or(forbidden);
            self.doubt |= NOTHING.strip_all(object).is_empty();
            Clause::NoOrder
        } else if CONDITIONS.begins(words) {
            Clause::NoOrder
        } else if QUESTIONS.begins(words) {
            self.doubt = true;
            Clause::NoOrder
        } else if let Some(object) = HARMLESS_VERBS.strip(words) {
            self.other_work |= (SOFTWARE_WORDS.occurs_in(object) || object.contains(&"why"))
                && !vocabulary::SPARING_VERBS.begins(words);
            Clause::Order
        } else if is_order(words) {
            self.other_work = true;
            Clause::Order
        } else {
            self.doubt |= vocabulary::DOUBTS.occurs_in(words);
            Clause::Statement
        }
    }
}

/// "And" ends a clause, except between two words for one noun: "the npm and yarn caches".
fn clause_len(words: &[&str]) -> usize {
    let shares_noun = |at: usize| match words[at..] {
        ["and", kind, noun, ..] => {
            let is_verb = [&DELETE_VERBS, &HARMLESS_VERBS, &WORK_VERBS]
                .iter()
                .any(|verbs| verbs.begins(&words[at + 1..]));
            !is_verb && !DETERMINERS.has(kind) && vocabulary::FILE_NOUNS.has(noun)
        }
        _ => false,
    };
    (0..words.len()).find(|at| is_join(words[*at]) && !shares_noun(*at)).unwrap_or(words.len())
}

fn is_join(word: &str) -> bool {
    word == PAUSE || JOINS.has(word)
}

fn find_and_delete<'s, 'w>(words: &'s [&'w str]) -> Option<&'s [&'w str]> {
    words.strip_prefix(&["find"])?.strip_suffix(&["-delete"])
}

fn is_more_to_delete(words: &[&str]) -> bool {
    Target::of(words, None) == Some(Target::Files) || words.len() == 1
}

/// "rm -rf is slow on this mount" only speaks of a command.
fn reads_as_prose(words: &[&str]) -> bool {
    let is_plain_word = |word: &&&str| {
        word.bytes().all(|byte| byte.is_ascii_lowercase()) && !vocabulary::FILLERS.has(word)
    };
    let starts_as_prose = words.iter().take_while(is_plain_word).count() >= 2;
    starts_as_prose
        || vocabulary::PREDICATES.occurs_in(words)
        || NOT_NOW.occurs_in(words)
        || words.contains(&"&&")
}

/// A known verb of work, or any word that stands where a verb would: "frobnicate the widget".
fn is_order(words: &[&str]) -> bool {
    match words {
        [verb, next, ..] if DETERMINERS.has(next) => !SUBJECTS.has(verb) && !verb.ends_with("ed"),
        _ => WORK_VERBS.begins(words) && Target::of(words, None) != Some(Target::Files),
    }
}
