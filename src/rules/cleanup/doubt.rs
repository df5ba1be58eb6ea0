//! Reasons to distrust an order to delete.

use super::Vocabulary;
use super::act::Act;
use super::clause::{Clause, Link};
use super::noun::Noun;

pub const QUESTION: &str = "asks a question";
const MORE: &str = "may ask for more";

/// Why a clause, following `previous` in its sentence, casts doubt wherever it stands.
pub fn anywhere(
    clause: &Clause<'_>,
    act: Act<'_>,
    previous: Option<Act<'_>>,
    vocabulary: &Vocabulary,
) -> Option<&'static str> {
    let follows_deletion = previous.is_some_and(Act::deletes);
    match act {
        Act::Question => Some(QUESTION),
        Act::Forbid(what) if is_whole_job(what, vocabulary) => Some("forbids it"),
        Act::Statement if follows_deletion && is_second_job(clause, vocabulary) => Some(MORE),
        _ if !act.deletes() => None,
        _ if previous == Some(Act::Event) => Some("deletes on some event"),
        _ => is_for_later(clause.words, vocabulary).then_some("deletes later or repeatedly"),
    }
}

/// Why a clause casts doubt when a deletion has been ordered before it.
pub fn after_order(
    clause: &Clause<'_>,
    act: Act<'_>,
    vocabulary: &Vocabulary,
) -> Option<&'static str> {
    if vocabulary.retractions.strip_all(clause.words).is_empty() {
        Some("takes it back")
    } else if vocabulary.troubles.occurs_in(clause.words) {
        Some(MORE)
    } else {
        (act == Act::Musing && clause.link == Link::Start).then_some(QUESTION)
    }
}

/// "Don't delete anything" forbids the whole job, and "don't delete src/" a part of it.
fn is_whole_job(forbidden: &[&str], vocabulary: &Vocabulary) -> bool {
    let forbidden = vocabulary.lead_ins.strip_all(forbidden);
    let object = vocabulary.delete_verbs.strip(forbidden).unwrap_or(forbidden);
    !forbidden.is_empty() && vocabulary.everything.strip_all(object).is_empty()
}

/// What is tacked on to an order is more to delete, a remark, or else more to do.
fn is_second_job(clause: &Clause<'_>, vocabulary: &Vocabulary) -> bool {
    let Vocabulary { determiners, subjects, junk_words, predicates, .. } = vocabulary;
    let words = clause.words;
    let Some(second) = words.get(1) else { return false };
    let is_noun = [determiners, subjects, junk_words].iter().any(|list| list.begins(words))
        || words.iter().take(2).any(|word| Noun::of(word, vocabulary).may_be_files());
    let is_command = second.starts_with('-');
    is_command || clause.link == Link::Tight && !is_noun && !predicates.occurs_in(words)
}

/// "On exit" and "after 30 days" make a rule of a deletion.
fn is_for_later(words: &[&str], vocabulary: &Vocabulary) -> bool {
    let is_delay = |words: &[&str]| match words {
        ["after" | "every", count, _unit] => count.parse::<u8>().is_ok(),
        _ => false,
    };
    vocabulary.later.occurs_in(words) || words.windows(3).any(is_delay)
}
