//! Splits a sentence into clauses.

use super::noun::NounKind;
use crate::rules::cleanup::CleanupVocabulary;
use crate::rules::phrases::Phrases;
use crate::rules::sentences::PAUSE;

/// How a clause is joined to the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClauseLink {
    /// It opens its sentence.
    Start,
    /// A comma, "but" or "so".
    Loose,
    /// "And" or "then".
    Tight,
}

/// One clause of a sentence, split into its lead-in and the rest.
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

pub fn clauses<'s>(mut rest: &'s [&'s str], vocabulary: &CleanupVocabulary) -> Vec<Clause<'s>> {
    let mut clauses = Vec::new();
    let mut is_addressed = false;
    let mut is_tight = false;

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

        let link = if clauses.is_empty() {
            ClauseLink::Start
        } else if is_tight {
            ClauseLink::Tight
        } else {
            ClauseLink::Loose
        };
        let ends_in_pause = after.first() == Some(&PAUSE);
        clauses.push(Clause { link, lead_in, words, is_addressed, ends_in_pause });
        is_addressed = false;
        is_tight = false;
    }
    clauses
}

fn without_lead_in<'s>(words: &'s [&'s str], vocabulary: &CleanupVocabulary) -> &'s [&'s str] {
    Phrases::strip_any(&[&vocabulary.requests, &vocabulary.openers, &vocabulary.lead_ins], words)
}

fn clause_len(words: &[&str], vocabulary: &CleanupVocabulary) -> usize {
    let lead_in_len = words.len() - without_lead_in(words, vocabulary).len();
    let ends_at = |at: &usize| {
        let rest = &words[*at..];
        is_join(words[*at], vocabulary) && !joins_names(rest, vocabulary)
            || *at > lead_in_len && opens_request(rest, vocabulary)
    };
    (0..words.len()).find(ends_at).unwrap_or(words.len())
}

/// Whether a request begins here with no punctuation before it: "it is full can you clear it".
fn opens_request(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let CleanupVocabulary { openers, delete_verbs, work_verbs, .. } = vocabulary;
    openers.strip(words).is_some_and(|order| delete_verbs.begins(order) || work_verbs.begins(order))
}

/// Whether a word separates two clauses.
pub fn is_join(word: &str, vocabulary: &CleanupVocabulary) -> bool {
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
fn joins_names(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    const MAX_NAME_LEN: usize = 3;

    let ["and" | "n" | "&" | "+", name @ ..] = words else { return false };
    let CleanupVocabulary { delete_verbs, harmless_verbs, sparing_verbs, work_verbs, .. } =
        vocabulary;
    let CleanupVocabulary { determiners, subjects, lead_ins, object_ends, negations, .. } =
        vocabulary;

    let is_verb = [delete_verbs, harmless_verbs, sparing_verbs, work_verbs, lead_ins, negations]
        .iter()
        .any(|list| list.begins(name));

    let is_plain = |word: &&&str| {
        !is_join(word, vocabulary)
            && ![determiners, subjects, object_ends].iter().any(|list| list.has(word))
    };
    let mut name = name.iter().take(MAX_NAME_LEN).take_while(is_plain);
    !is_verb && name.any(|word| NounKind::of(word, vocabulary).may_be_files())
}

/// Rewrites a task that is worded as in a manual, "finds the logs and removes them", as an order.
pub fn to_imperative(words: &mut [&str], vocabulary: &CleanupVocabulary) {
    let CleanupVocabulary { delete_verbs, harmless_verbs, work_verbs, lead_ins, .. } = vocabulary;
    let start = words.len() - lead_ins.strip_all(words).len();
    if !matches!(words.get(start), Some(&("deletes" | "removes" | "erases" | "finds" | "searches")))
    {
        return;
    }

    let is_verb =
        |word: &&str| [delete_verbs, harmless_verbs, work_verbs].iter().any(|it| it.has(word));
    for at in start..words.len() {
        if at == start || is_join(words[at - 1], vocabulary) {
            let mut stems =
                ["s", "es"].into_iter().filter_map(|ending| words[at].strip_suffix(ending));
            words[at] = stems.find(is_verb).unwrap_or(words[at]);
        }
    }
}
