//! Checks that what a reply names and orders only repeats the plan.

use std::collections::HashSet;

use super::ConfirmationVocabulary;
use super::reply::{Consent, ReplyOrder};
use crate::rules::phrases::Reason;
use crate::rules::sentences::{PAUSE, Sentence};
use crate::text::start_of;

const CLOSING_CLAUSES: usize = 12;

/// The assistant's plan, reduced to what a reply's orders and topics are checked against.
#[derive(Debug)]
pub struct ProposedPlan<'p> {
    vocabulary: &'p ConfirmationVocabulary,
    /// The sentence that asks permission.
    ask: &'p [&'p str],
    /// The stems of the proposal's words, without those about what it spares.
    stems: HashSet<&'p str>,
    /// The same without the nouns, because "the tests pass" proposes no testing.
    verb_stems: HashSet<&'p str>,
    deletes: bool,
    /// Files may go, so whatever the reply names may be all that it allows.
    is_risky: bool,
    /// The plan lists several things, so to name one may be to leave out the others.
    has_parts: bool,
}

impl<'p> ProposedPlan<'p> {
    pub fn new(
        text: &str,
        sentences: &[Sentence<'p>],
        ask: &'p [&'p str],
        vocabulary: &'p ConfirmationVocabulary,
    ) -> Self {
        let clauses: Vec<&[&str]> = sentences
            .iter()
            .flat_map(|sentence| sentence.words.split(|word| *word == PAUSE))
            .map(|words| vocabulary.sparings.before(words))
            .collect();

        // A long answer has many verbs, of which only the closing ones are on offer.
        let closing = clauses
            .iter()
            .rev()
            .take(CLOSING_CLAUSES)
            .copied()
            .chain([vocabulary.sparings.before(ask)]);
        let deletes = clauses.iter().any(|words| {
            vocabulary.deletions.occurs_in(words) || vocabulary.deletion_forms.occurs_in(words)
        });

        Self {
            vocabulary,
            ask,
            stems: stems(clauses.iter().copied().flatten().copied()),
            verb_stems: stems(closing.flat_map(|words| without_nouns(words, vocabulary))),
            deletes,
            is_risky: vocabulary.deletions.occurs_in(ask)
                || (deletes && !vocabulary.actions.occurs_in(ask)),
            has_parts: text.lines().any(is_item)
                || clauses.iter().any(|words| vocabulary.enumerations.occurs_in(words)),
        }
    }

    pub fn check(&self, consent: &Consent<'_>) -> Result<(), Reason> {
        if let Some(order) = consent.orders.iter().find(|order| !self.covers(order)) {
            return Err(Reason::new(&order.words, "asks for something other than the plan"));
        }
        if let Some(step) = self.step_left_out(&consent.orders) {
            return Err(Reason::new(&[step], "is a step that the reply leaves out"));
        }
        if !self.is_echoed(&named_things(&consent.echoes, self.vocabulary), self.ask) {
            return Err(Reason::new(&consent.echoes, "may qualify the yes"));
        }

        let mut topics = consent.topics_before.iter().chain(&consent.topics_after);
        if let Some(topic) = topics.find(|topic| self.has_parts && self.mentions(topic)) {
            return Err(Reason::new(&[topic], "singles out a part of the plan"));
        }
        match consent.topics_after.iter().find(|topic| !self.mentions(topic)) {
            Some(topic) => Err(Reason::new(&[topic], "brings up something else")),
            None => Ok(()),
        }
    }

    /// Whether the plan includes an order. "Run it" fits any plan, but "and run it" is a further step
    /// unless the plan has that verb.
    fn covers(&self, order: &ReplyOrder<'_>) -> bool {
        let vocabulary = self.vocabulary;
        let Some((verb, object)) = order.words.split_first() else {
            return false;
        };

        let things = named_things(object, vocabulary);
        let is_sequel = vocabulary.sequels.begins(order.lead_in);
        if vocabulary.executions.begins(&order.words) && things.is_empty() && !is_sequel {
            return true;
        }

        let in_ask = self.ask.iter().position(|word| stem(word) == stem(verb));
        // After a yes, "fix" or "add" stands for the plan's own verb.
        let is_general = vocabulary.general_verbs.has(verb) && order.follows_yes && !self.is_risky;
        let repeats_ask = !is_sequel && (is_general || (order.follows_yes && in_ask.is_some()));
        let repeats_plan = self.verb_stems.contains(stem(verb))
            && (order.follows_yes || in_ask.is_some() || !vocabulary.actions.occurs_in(self.ask));
        let repeats_deletion = self.deletes && vocabulary.deletions.begins(&order.words);
        let is_proposed = repeats_ask || repeats_plan || repeats_deletion;

        // People add a word of their own to a plan that they say again.
        let unknown = things.iter().filter(|it| !self.mentions(it)).count();
        let may_add_word =
            order.follows_yes && in_ask.is_some() && !self.is_risky && things.len() > 2;
        is_proposed
            && unknown <= usize::from(may_add_word)
            && !self.leaves_out(order, &things, in_ask, is_general)
    }

    /// Whether an order picks only a part of the plan.
    fn leaves_out(
        &self,
        order: &ReplyOrder<'_>,
        things: &[&str],
        in_ask: Option<usize>,
        is_general: bool,
    ) -> bool {
        let vocabulary = self.vocabulary;
        let object = &order.words[1..];
        let asked = &self.ask[in_ask.unwrap_or(0)..];

        let is_narrowed = vocabulary.narrowers.begins(order.lead_in);
        let picks = is_narrowed
            || ((self.is_risky || !order.follows_yes) && !self.is_echoed(things, asked));

        // An ask with a single object of its own has no parts, whatever was said before it.
        let is_single = (in_ask.is_some() || is_general)
            && !self.is_risky
            && !vocabulary.enumerations.occurs_in(asked)
            && !vocabulary.plurals.occurs_in(asked);

        let counts = object.first().is_some_and(|word| word.parse::<u64>().is_ok());
        let is_whole = vocabulary.wholes.occurs_in(object) && (things.is_empty() || !self.is_risky);
        (counts || (picks && self.has_parts && !is_single)) && !is_whole
    }

    /// A step of the ask that the orders skip. With no yes, "commit" may take only the first step of
    /// "commit and push". So may a list of steps.
    fn step_left_out(&self, orders: &[ReplyOrder<'_>]) -> Option<&'p str> {
        let vocabulary = self.vocabulary;
        let said = stems(orders.iter().flat_map(|order| &order.words).copied());
        let first = orders.first().filter(|order| !order.follows_yes || orders.len() > 1)?;
        let from_verb = self.ask.iter().position(|word| first.words.first() == Some(word))?;

        let is_step = |pair: &&[&str]| {
            (pair[0] == PAUSE || vocabulary.enumerations.has(pair[0]))
                && vocabulary.is_verb(pair[1])
        };
        let mut steps = self.ask[from_verb..].windows(2).filter(is_step).map(|pair| pair[1]);
        steps.find(|step| !said.contains(stem(step)))
    }

    fn is_echoed(&self, things: &[&str], asked: &[&str]) -> bool {
        let stems = stems(asked.iter().copied());
        let has_parts = self.vocabulary.enumerations.occurs_in(asked);
        things.iter().all(|thing| !has_parts && stems.contains(stem(thing)))
    }

    fn mentions(&self, word: &str) -> bool {
        self.stems.contains(stem(word))
    }
}

fn without_nouns<'w>(
    words: &[&'w str],
    vocabulary: &ConfirmationVocabulary,
) -> impl Iterator<Item = &'w str> {
    let unmarked = words.windows(2).filter(|pair| !vocabulary.articles.has(pair[0]));
    words.first().copied().into_iter().chain(unmarked.map(|pair| pair[1]))
}

/// The stem of each word, and of each part of a path or a compound.
fn stems<'w>(words: impl Iterator<Item = &'w str>) -> HashSet<&'w str> {
    words.flat_map(|word| word.split(['-', '/', '.']).chain([word])).map(stem).collect()
}

/// The words that do more than point at the plan.
fn named_things<'w>(mut words: &[&'w str], vocabulary: &ConfirmationVocabulary) -> Vec<&'w str> {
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

/// A rough stem, which is the same for "drop", "drops", "dropped" and "dropping".
fn stem(word: &str) -> &str {
    const MIN_LEN: usize = 3;
    const MAX_LEN: usize = 6;

    let endings = ["ing", "ed", "es", "s", "e"].into_iter();
    let mut stems = endings.filter_map(|ending| word.strip_suffix(ending));
    let stem = stems.find(|stem| stem.len() >= MIN_LEN).unwrap_or(word);
    match stem.as_bytes() {
        [.., before, last] if before == last && last.is_ascii() => &stem[..stem.len() - 1],
        _ if stem.bytes().all(|it| it.is_ascii_alphabetic()) => start_of(stem, MAX_LEN),
        _ => stem,
    }
}
