//! Does what the reply names and orders only say the plan again?

use std::collections::HashSet;

use super::reply::{Consent, Order};
use super::{Vocabulary, reason};
use crate::rules::phrases::Reason;
use crate::rules::sentences::{PAUSE, Sentence};

#[derive(Debug)]
pub struct Plan<'p> {
    vocabulary: &'p Vocabulary,
    /// Of the words of the proposal, without those about what it spares.
    stems: HashSet<&'p str>,
    /// The same without the nouns, because "the tests pass" proposes no testing.
    verb_stems: HashSet<&'p str>,
    deletes: bool,
    /// If so, to name one thing may be to leave out the others.
    has_parts: bool,
}

impl<'p> Plan<'p> {
    pub fn new(text: &str, sentences: &[Sentence<'p>], vocabulary: &'p Vocabulary) -> Self {
        let clauses: Vec<&[&str]> = sentences
            .iter()
            .flat_map(|sentence| sentence.words.split(|word| *word == PAUSE))
            .map(|words| &words[..vocabulary.sparings.position(words).unwrap_or(words.len())])
            .collect();
        let words = clauses.iter().copied().flatten().copied();
        Self {
            vocabulary,
            stems: stems(words),
            verb_stems: stems(clauses.iter().flat_map(|words| without_nouns(words, vocabulary))),
            deletes: clauses.iter().any(|words| {
                vocabulary.deletions.occurs_in(words) || vocabulary.deletion_forms.occurs_in(words)
            }),
            has_parts: text.lines().any(is_item)
                || clauses.iter().any(|words| vocabulary.enumerations.occurs_in(words)),
        }
    }

    pub fn check(&self, consent: &Consent<'_>) -> Result<(), Reason> {
        if let Some(order) = consent.orders.iter().find(|order| !self.covers(order)) {
            return Err(reason(&order.words, "asks for something other than the plan"));
        }
        let mut topics = consent.topics_before.iter().chain(&consent.topics_after);
        if let Some(topic) = topics.find(|topic| self.has_parts && self.mentions(topic)) {
            return Err(reason(&[topic], "singles out a part of the plan"));
        }
        match consent.topics_after.iter().find(|topic| !self.mentions(topic)) {
            Some(topic) => Err(reason(&[topic], "brings up something else")),
            None => Ok(()),
        }
    }

    /// "Run it" fits any plan, but "and run it" is a further step unless the plan has that verb.
    fn covers(&self, order: &Order<'_>) -> bool {
        let vocabulary = self.vocabulary;
        let Some((verb, object)) = order.words.split_first() else {
            return false;
        };
        let things = named_things(object, vocabulary);
        let is_generic = vocabulary.executions.begins(&order.words)
            && things.is_empty()
            && !vocabulary.sequels.begins(order.lead_in);
        let is_proposed = self.verb_stems.contains(stem(verb))
            || (self.deletes && vocabulary.deletions.begins(&order.words));
        let picks = !things.is_empty() || vocabulary.narrowers.begins(order.lead_in);
        let counts = object.first().is_some_and(|word| word.parse::<u64>().is_ok());
        let leaves_out =
            (counts || (picks && self.has_parts)) && !vocabulary.wholes.occurs_in(object);
        is_generic || (is_proposed && !leaves_out && things.iter().all(|it| self.mentions(it)))
    }

    fn mentions(&self, word: &str) -> bool {
        self.stems.contains(stem(word))
    }
}

fn without_nouns<'w>(words: &[&'w str], vocabulary: &Vocabulary) -> impl Iterator<Item = &'w str> {
    let unmarked = words.windows(2).filter(|pair| !vocabulary.articles.has(pair[0]));
    words.first().copied().into_iter().chain(unmarked.map(|pair| pair[1]))
}

/// Of each word, and of each part of a path or a compound.
fn stems<'w>(words: impl Iterator<Item = &'w str>) -> HashSet<&'w str> {
    words.flat_map(|word| word.split(['-', '/']).chain([word])).map(stem).collect()
}

/// The words that do more than point at the plan.
fn named_things<'w>(mut words: &[&'w str], vocabulary: &Vocabulary) -> Vec<&'w str> {
    let mut things = Vec::new();
    while let [thing, rest @ ..] = vocabulary.references.strip_all(words) {
        things.push(*thing);
        words = rest;
    }
    things
}

/// Whether a line is part of a list or a table.
fn is_item(line: &str) -> bool {
    line.starts_with(['-', '|', '•', ' ']) || line.starts_with("2.") || line.starts_with("2)")
}

/// Rough, but the same for "drop", "drops", "dropped" and "dropping".
fn stem(word: &str) -> &str {
    const MIN_LEN: usize = 3;
    let endings = ["ing", "ed", "es", "s", "e"].into_iter();
    let mut stems = endings.filter_map(|ending| word.strip_suffix(ending));
    let stem = stems.find(|stem| stem.len() >= MIN_LEN).unwrap_or(word);
    match stem.as_bytes() {
        [.., before, last] if before == last && last.is_ascii() => &stem[..stem.len() - 1],
        _ => stem,
    }
}
