//! Splits a sentence into clauses.

use super::Vocabulary;
use super::noun::Noun;
use crate::rules::sentences::PAUSE;

/// How a clause hangs on the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClauseLink {
    /// It opens its sentence.
    Start,
    /// A comma, "but" or "so".
    Loose,
    /// "And" or "then".
    Tight,
}

#[derive(Clone, Copy, Debug)]
pub struct Clause<'s> {
    pub link: ClauseLink,
    /// Politeness and filler in front of the verb.
    pub lead_in: &'s [&'s str],
    /// Without the lead-in, so that the verb of an order comes first.
    pub words: &'s [&'s str],
    /// "Please" or "can you" makes it an order, whatever came before.
    pub is_addressed: bool,
    /// A pause follows, as after the label in "Scope: /tmp".
    pub ends_in_pause: bool,
}

pub fn clauses<'s>(mut rest: &'s [&'s str], vocabulary: &Vocabulary) -> Vec<Clause<'s>> {
    let mut clauses = Vec::new();
    let (mut is_addressed, mut is_tight) = (false, false);
    while !rest.is_empty() {
        let opening = rest.iter().take_while(|word| is_join(word, vocabulary)).count();
        let (joins, body) = rest.split_at(opening);
        let (whole, after) = body.split_at(clause_len(body, vocabulary));
        rest = after;
        let words = without_lead_in(whole, vocabulary);
        let lead_in = &whole[..whole.len() - words.len()];
        is_addressed |=
            vocabulary.requests.occurs_in(lead_in) || vocabulary.openers.occurs_in(lead_in);
        is_tight |= vocabulary.tight_joins.occurs_in(joins);
        if words.is_empty() {
            continue;
        }
        let link = match (clauses.is_empty(), is_tight) {
            (true, _) => ClauseLink::Start,
            (false, true) => ClauseLink::Tight,
            (false, false) => ClauseLink::Loose,
        };
        let ends_in_pause = after.first() == Some(&PAUSE);
        clauses.push(Clause { link, lead_in, words, is_addressed, ends_in_pause });
        (is_addressed, is_tight) = (false, false);
    }
    clauses
}

fn without_lead_in<'s>(mut words: &'s [&'s str], vocabulary: &Vocabulary) -> &'s [&'s str] {
    let lists = [&vocabulary.requests, &vocabulary.openers, &vocabulary.lead_ins];
    while let Some(rest) = lists.iter().filter_map(|it| it.strip(words)).min_by_key(|it| it.len()) {
        words = rest;
    }
    words
}

fn clause_len(words: &[&str], vocabulary: &Vocabulary) -> usize {
    let lead_in_len = words.len() - without_lead_in(words, vocabulary).len();
    let ends_at = |at: &usize| {
        let rest = &words[*at..];
        is_join(words[*at], vocabulary) && !joins_names(rest, vocabulary)
            || *at > lead_in_len && opens_request(rest, vocabulary)
    };
    (0..words.len()).find(ends_at).unwrap_or(words.len())
}

/// Hasty writers leave out the stop in "it is full can you clear it".
fn opens_request(words: &[&str], vocabulary: &Vocabulary) -> bool {
    let Vocabulary { openers, delete_verbs, work_verbs, .. } = vocabulary;
    openers.strip(words).is_some_and(|order| delete_verbs.begins(order) || work_verbs.begins(order))
}

pub fn is_join(word: &str, vocabulary: &Vocabulary) -> bool {
    // A tag such as "[chore]" and an emoji set off what follows as a comma would.
    let is_tag = word.starts_with('[') && word.ends_with(']');
    let is_emoji = word.chars().all(|c| !c.is_ascii() && !c.is_alphanumeric());
    word == PAUSE
        || is_tag
        || is_emoji
        || vocabulary.tight_joins.has(word)
        || vocabulary.loose_joins.has(word)
}

/// Whether an "and" stands between two words for one noun: "the npm and yarn caches".
fn joins_names(words: &[&str], vocabulary: &Vocabulary) -> bool {
    const MAX_NAME_LEN: usize = 3;

    let ["and" | "n" | "&" | "+", name @ ..] = words else { return false };
    let Vocabulary { delete_verbs, harmless_verbs, sparing_verbs, work_verbs, .. } = vocabulary;
    let Vocabulary { determiners, subjects, lead_ins, object_ends, negations, .. } = vocabulary;
    let is_verb = [delete_verbs, harmless_verbs, sparing_verbs, work_verbs, lead_ins, negations]
        .iter()
        .any(|list| list.begins(name));
    let is_plain = |word: &&&str| {
        !is_join(word, vocabulary)
            && ![determiners, subjects, object_ends].iter().any(|list| list.has(word))
    };
    let mut name = name.iter().take(MAX_NAME_LEN).take_while(is_plain);
    !is_verb && name.any(|word| Noun::of(word, vocabulary).may_be_files())
}
