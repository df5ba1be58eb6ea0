//! Finds what a proposal puts forward, and how firm a reply it takes to approve each.

use super::ask::{self, is_question};
use super::words::QUESTION_MARK;
use super::{ConfirmationVocabulary, Firmness, Words};
use crate::rules::sentences::{PAUSE, last_clause};

/// How many sentences from the end an offer may stand and still be what a reply answers.
const CLOSING_SENTENCES: usize = 12;

/// How many sentences before an offer a question still bears on it.
pub const NEAR_SENTENCES: usize = 2;

/// How many sentences before an ask a list of options still bears on it.
const OPTION_SENTENCES: usize = 8;

/// How many words before an "or" are searched for what it belongs to.
const MAX_CLAUSE_LEN: usize = 40;

/// One course of action that the assistant puts forward.
#[derive(Debug)]
pub struct Offer<'s> {
    /// The index of its sentence.
    pub at: usize,
    /// Its sentence, or its half of a sentence with an "or".
    pub words: Words<'s>,
    pub kind: OfferKind,
}

/// How an offer is made, which decides what approves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OfferKind {
    /// The assistant asks leave. It takes a reply that is at least so firm.
    Ask(Firmness),
    /// The assistant only says what it would do. It takes a "go ahead".
    Proposal,
}

/// The closing sentences of a proposal.
struct Closing<'s, 'v> {
    sentences: &'s [Words<'s>],
    vocabulary: &'v ConfirmationVocabulary,
    /// The assistant says what it would do, so that "Ok?" has a plan to refer to.
    has_plan: bool,
}

/// The offers from the last to the first, back to the last question. An open choice is no offer.
pub fn find<'s>(proposal: &'s [Words<'s>], vocabulary: &ConfirmationVocabulary) -> Vec<Offer<'s>> {
    let start = proposal.len().saturating_sub(CLOSING_SENTENCES);
    let sentences = &proposal[start..];
    let has_plan = sentences.iter().any(|it| vocabulary.intents.occurs_in(it));
    let closing = Closing { sentences, vocabulary, has_plan };

    let mut offers = Vec::new();
    let mut later = Firmness::Nod;
    for (at, sentence) in sentences.iter().enumerate().rev() {
        let (words, other_half) = closing.offering_half(sentence);
        let asks = is_question(sentence, vocabulary);
        let kind =
            if asks { closing.of_question(at, words) } else { closing.of_statement(at, words) };

        // "Anything you'd add or cut?" only leaves room for remarks, and "Tell me which" asks.
        let needs_answer = (asks && !words.is_empty() && !vocabulary.remark_asks.begins(words))
            || (words.contains(&"which") && vocabulary.open_offers.occurs_in(words));
        if needs_answer || words.is_empty() || matches!(kind, Some(OfferKind::Ask(_))) {
            let Some(other_half) = other_half else { break };
            later = later.max(other_half);
        }

        let kind = match kind.filter(|_| !words.is_empty() && !closing.offers_nothing(at, words)) {
            Some(OfferKind::Ask(takes)) => {
                Some(OfferKind::Ask(takes.max(later).max(closing.rivalry(at, words))))
            }
            other => other,
        };
        offers.extend(kind.map(|kind| Offer { at: start + at, words, kind }));
        if needs_answer {
            break;
        }
    }
    offers
}

impl<'s> Closing<'s, '_> {
    fn of_statement(&self, at: usize, words: &[&str]) -> Option<OfferKind> {
        let Self { sentences, vocabulary, has_plan } = *self;
        if ask::is_standing_offer(words, has_plan, vocabulary) {
            return Some(OfferKind::Ask(Firmness::Nod));
        }

        // After "Which folder?", "so I can proceed" wants the answer, and no leave.
        let is_open = |it: &Words<'_>| is_question(it, vocabulary) && ask::is_open(it, vocabulary);
        let wants_answer =
            sentences[..at].last().is_some_and(is_open) && !vocabulary.picks.occurs_in(words);
        let proposes =
            vocabulary.proposals.occurs_in(words) && !vocabulary.errands.occurs_in(words);
        (proposes && !wants_answer).then_some(OfferKind::Proposal)
    }

    fn of_question(&self, at: usize, words: &[&str]) -> Option<OfferKind> {
        let Self { sentences, vocabulary, has_plan } = *self;
        let after = &sentences[at + 1..];
        let has_findings =
            sentences.len() > 1 && !sentences.iter().any(|it| vocabulary.reports.occurs_in(it));

        // Of a question in another language, nothing is understood but whether a yes can answer it.
        let around = sentences[at.saturating_sub(NEAR_SENTENCES)..].concat();
        let is_foreign =
            after.len() <= NEAR_SENTENCES && ask::is_foreign(words, &around, vocabulary);
        // "Sound good?", or "Does the outline look right? If so, I'll write it."
        let asks_verdict = ask::is_bare(words, &vocabulary.approval_asks, vocabulary);
        let is_gate = vocabulary.approval_asks.occurs_in(words)
            && sentences[at..].iter().any(|it| vocabulary.gates.occurs_in(it));

        if ask::is_open(words, vocabulary) {
            None
        } else if vocabulary.objections.occurs_in(words) {
            (has_plan || vocabulary.offers.occurs_in(words))
                .then_some(OfferKind::Ask(Firmness::Order))
        } else if is_foreign
            || is_gate
            || (asks_verdict && vocabulary.intents.occurs_in(&around))
            || ask::asks_leave(words, has_plan || has_findings, vocabulary)
        {
            Some(OfferKind::Ask(Firmness::Nod))
        } else if asks_verdict {
            Some(OfferKind::Ask(Firmness::Order))
        } else {
            let follows_plan = has_plan && after.is_empty();
            (follows_plan || vocabulary.proposals.occurs_in(words)).then_some(OfferKind::Proposal)
        }
    }

    /// The half of a sentence that may hold an offer, and what it takes to rule out the other half:
    /// `None` if that is a second plan, so that no reply does.
    fn offering_half(&self, words: Words<'s>) -> (Words<'s>, Option<Firmness>) {
        let ConfirmationVocabulary { offers, corrections, deferrals, alternatives, .. } =
            self.vocabulary;
        let Some(at) = (0..words.len()).find(|at| self.is_choice(words, *at)) else {
            return (words, Some(Firmness::Nod));
        };

        let (mut half, mut other) = words.split_at(at);
        // "Shall I fix any of these?" is one offer, which "fix them" takes whole.
        let selection = self.vocabulary.selections.strip(other);
        if selection.is_some_and(|it| !alternatives.occurs_in(it)) && !self.vocabulary.deletes(half)
        {
            return (words, Some(Firmness::Naming));
        }

        let is_own = |half| offers.occurs_in(half) && !deferrals.occurs_in(half);
        if at > 0 && is_own(other) && !is_own(half) {
            (half, other) = (&other[1..], half);
        }
        // "Reply ok to go on, or tell me more" says itself which answer it takes.
        if corrections.occurs_in(other) || self.vocabulary.solicitations.begins(half) {
            return (half, Some(Firmness::Nod));
        }
        // To delete or not is a choice, however gently it is put.
        let takes = if self.vocabulary.deletes(half) { Firmness::Naming } else { Firmness::Order };
        (half, deferrals.occurs_in(other).then_some(takes))
    }

    /// In "check whether it is A or B" the choice is not the human's, unless a pause closes it.
    fn is_choice(&self, words: &[&str], at: usize) -> bool {
        let ConfirmationVocabulary { alternatives, idle_alternatives, embedders, .. } =
            self.vocabulary;
        let clause = || last_clause(&words[at.saturating_sub(MAX_CLAUSE_LEN)..at]);
        let offered =
            || ask::offered(clause(), self.vocabulary).filter(|_| !words[..at].ends_with(&[PAUSE]));
        let is_article = words[at] == "o" && self.vocabulary.portuguese.occurs_in(words);
        alternatives.begins(&words[at..])
            && !is_article
            && !(at.saturating_sub(1)..=at).any(|from| idle_alternatives.begins(&words[from..]))
            && !offered().is_some_and(|it| embedders.occurs_in(it))
    }

    /// What it takes to rule out the questions and the open options that come before an ask.
    fn rivalry(&self, at: usize, words: &[&str]) -> Firmness {
        let Self { sentences, vocabulary, .. } = *self;
        let near = &sentences[at.saturating_sub(NEAR_SENTENCES)..at];
        let questions = || near.iter().filter(|it| it.ends_with(&[QUESTION_MARK]));
        let is_rival = |it: &Words<'_>| {
            ask::asks_leave(it, false, vocabulary) && !ask::is_open(it, vocabulary)
        };
        let points_back =
            vocabulary.things(ask::offered(words, vocabulary).unwrap_or_default()).len() <= 2;
        let stands_alone =
            is_question(sentences[at], vocabulary) || vocabulary.invitations.begins(words);

        let is_one_of_list = matches!(words, ["2" | "3" | "4" | "5", PAUSE, ..]);
        if is_one_of_list || questions().any(is_rival) || (points_back && self.has_open_options(at))
        {
            Firmness::Naming
        } else if questions().next().is_some() && !stands_alone {
            Firmness::Order
        } else {
            Firmness::Nod
        }
    }

    /// Whether options are named before a sentence, and none is recommended after that.
    fn has_open_options(&self, at: usize) -> bool {
        let Self { sentences, vocabulary, .. } = *self;
        let is_choice = |it: &Words<'s>| {
            matches!(it, ["i" | "we", "can" | "could", ..]) && self.offering_half(it).1.is_none()
        };
        let last_first = sentences[at.saturating_sub(OPTION_SENTENCES)..].iter().rev();
        let mut unpicked = last_first.take_while(|it| !vocabulary.picks.occurs_in(it));
        unpicked.any(|it| vocabulary.options.occurs_in(it))
            || sentences[at.saturating_sub(NEAR_SENTENCES)..at].iter().any(is_choice)
    }

    /// Whether the action on offer, or else the nearest one announced, is to stop or to do nothing.
    /// An offer that the assistant advises against is none either.
    fn offers_nothing(&self, at: usize, words: &[&str]) -> bool {
        let Self { sentences, vocabulary, .. } = *self;
        let nearest_first = sentences[..at].iter().rev().chain(&sentences[at..]);
        let announced = nearest_first.filter_map(|it| ask::offered(it, vocabulary));
        // Before "Proceed?", what will be spared is an aside to the work at hand.
        let goes_on = vocabulary.executions.occurs_in(words);
        let mut announced = announced.filter(|it| !(goes_on && vocabulary.sparings.begins(it)));
        let around = &sentences[at.saturating_sub(NEAR_SENTENCES)..];
        ask::offered(words, vocabulary)
            .or(announced.next())
            .is_some_and(|it| vocabulary.is_inaction(it))
            || around.iter().any(|it| vocabulary.misgivings.occurs_in(it))
    }
}
