//! Does the assistant ask leave for one action of its own?

use super::search::phrase_in;
use super::{Vocabulary, action, question, reason, standing_offer};
use crate::rules::phrases::Reason;
use crate::rules::sentences::{PAUSE, Sentence};

/// An ask that more sentences follow is not what the reply answers.
const CLOSING_SENTENCES: usize = 8;

/// What the proposal holds for a short ask, such as "Ok?", to refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// The assistant says what it would do.
    Plan,
    /// Other statements, which may imply a plan.
    Findings,
    Nothing,
}

pub fn for_leave(proposal: &[Sentence<'_>], vocabulary: &Vocabulary) -> Result<Reason, Reason> {
    let mut sentences = proposal.iter();
    if let Some(words) = sentences.find_map(|it| phrase_in(&it.words, &vocabulary.misgivings)) {
        return Err(reason(words, "offers a choice or advises against the plan"));
    }
    let at = find_ask(proposal, vocabulary)?;
    let ask = &proposal[at].words;
    if offers_choice(&proposal[at], vocabulary) || offers_more(proposal, at, vocabulary) {
        return Err(reason(ask, "offers a choice"));
    }
    if action::proposed(proposal, at, vocabulary)
        .is_some_and(|it| action::is_no_act(it, vocabulary))
    {
        return Err(reason(ask, "offers to stop, or no action"));
    }
    Ok(reason(ask, "asks leave to act"))
}

/// A yes answers the last question, or failing that a standing offer.
fn find_ask(proposal: &[Sentence<'_>], vocabulary: &Vocabulary) -> Result<usize, Reason> {
    let context = context(proposal, vocabulary);
    let closing = || proposal.iter().enumerate().rev().take(CLOSING_SENTENCES);
    match closing().find(|(_, it)| question::is_open(it, vocabulary)) {
        Some((at, it)) if question::asks_leave(&it.words, context, vocabulary) => Ok(at),
        Some((_, it)) => Err(reason(&it.words, "asks something other than leave to act")),
        None => closing()
            .find(|(_, it)| standing_offer::asks_leave(&it.words, context, vocabulary))
            .map(|(at, _)| at)
            .ok_or_else(|| reason(&[], "follows no request for leave to act")),
    }
}

fn context(proposal: &[Sentence<'_>], vocabulary: &Vocabulary) -> Context {
    let reports = || proposal.iter().any(|it| vocabulary.reports.occurs_in(&it.words));
    if proposal.iter().any(|it| action::announced(it, vocabulary).is_some()) {
        Context::Plan
    } else if proposal.len() > 1 && !reports() {
        Context::Findings
    } else {
        Context::Nothing
    }
}

fn offers_choice(ask: &Sentence<'_>, vocabulary: &Vocabulary) -> bool {
    let words = &ask.words;
    let is_idle = |at: usize| {
        let around = words[at.saturating_sub(2)..].iter().copied().filter(|it| *it != PAUSE);
        vocabulary.idle_alternatives.occurs_in(&around.take(4).collect::<Vec<_>>())
    };
    (0..words.len()).any(|at| vocabulary.alternatives.begins(&words[at..]) && !is_idle(at))
}

/// Whether another question or offer nearby competes for the yes.
fn offers_more(proposal: &[Sentence<'_>], at: usize, vocabulary: &Vocabulary) -> bool {
    let earlier = &proposal[at.saturating_sub(CLOSING_SENTENCES)..at];
    let offers_twice = earlier.windows(2).any(|pair| {
        vocabulary.possibilities.begins(&pair[0].words)
            && vocabulary.further_offers.begins(&pair[1].words)
    });
    offers_twice
        || earlier.iter().any(|it| question::is_open(it, vocabulary))
        || proposal.iter().any(|it| states_alternative(it, vocabulary))
}

/// "Or I could wait", or "I can delete or move them".
fn states_alternative(sentence: &Sentence<'_>, vocabulary: &Vocabulary) -> bool {
    vocabulary.alternatives.begins(&sentence.words)
        || (vocabulary.possibilities.begins(&sentence.words) && offers_choice(sentence, vocabulary))
}
