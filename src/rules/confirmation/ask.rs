//! Does the assistant ask leave for one action of its own?

use super::reply::Consent;
use super::{Vocabulary, action, question};
use crate::rules::phrases::Reason;
use crate::rules::sentences::{PAUSE, Sentence};

/// An ask that more sentences follow is not what the reply answers, nor does it take up a choice that
/// more sentences part it from.
const CLOSING_SENTENCES: usize = 8;

/// An "or" or a question competes with an ask that follows within so many sentences.
const NEAR_SENTENCES: usize = 2;

/// What the proposal holds for a short ask, such as "Ok?", to refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// The assistant says what it would do.
    Plan,
    /// Other statements, which may imply a plan.
    Findings,
    Nothing,
}

/// Gives the ask's words. A reply that `is_directive` takes the action of "Shall I go on, or do you
/// want to look first?", where a mere yes may take either half.
pub fn for_leave<'s, 'w>(
    proposal: &'s mut Vec<Sentence<'w>>,
    consent: &Consent<'_>,
    vocabulary: &Vocabulary,
) -> Result<&'s [&'w str], Reason> {
    // "If so, I'll write it up" waits for any yes.
    let is_waiting = |it: &Sentence<'_>| {
        vocabulary.waiting.position(&it.words).is_some_and(|at| at == 0 || consent.is_directive)
    };
    let was_waiting = consent.is_plain && proposal.last().is_some_and(is_waiting);
    for sentence in proposal.iter_mut().rev().take(NEAR_SENTENCES) {
        let first_half = vocabulary.alternatives.before(&sentence.words).len();
        let rest = &sentence.words[first_half..];
        if vocabulary.corrections.occurs_in(rest)
            || (consent.is_directive && vocabulary.deferrals.occurs_in(rest))
        {
            sentence.words.truncate(first_half);
        }
    }
    proposal.retain(|sentence| !sentence.words.is_empty());
    let last = proposal.len().checked_sub(1).filter(|_| was_waiting);
    let at = last.map_or_else(|| find_ask(proposal, vocabulary), Ok)?;
    let (ask, closing) = (&proposal[at].words, &proposal[at.saturating_sub(CLOSING_SENTENCES)..]);
    if let Some(words) = closing.iter().find_map(|it| vocabulary.misgivings.find_in(&it.words)) {
        return Err(Reason::new(words, "advises against the plan"));
    }
    // To say the ask's own verb again is to answer it, and nothing before it.
    let is_named = consent
        .orders
        .iter()
        .any(|order| order.words.first().is_some_and(|verb| ask.contains(verb)));
    let has_rival = has_open_options(closing, vocabulary) || offers_more(proposal, at, vocabulary);
    if offers_choice(&proposal[at], vocabulary) || (has_rival && !is_named) {
        return Err(Reason::new(ask, "offers a choice"));
    }
    let action = action::proposed(proposal, at, vocabulary).filter(|_| !was_waiting);
    if action.is_some_and(|it| action::is_no_act(it, vocabulary)) {
        return Err(Reason::new(ask, "offers to stop, or no action"));
    }
    Ok(ask)
}

/// A yes answers the last question, or failing that a standing offer.
fn find_ask(proposal: &[Sentence<'_>], vocabulary: &Vocabulary) -> Result<usize, Reason> {
    let context =
        context(&proposal[proposal.len().saturating_sub(2 * CLOSING_SENTENCES)..], vocabulary);
    let closing = || proposal.iter().enumerate().rev().take(CLOSING_SENTENCES);
    match closing().find(|(_, it)| question::is_open(it, vocabulary)) {
        Some((at, it)) if question::asks_leave(&it.words, context, vocabulary) => Ok(at),
        Some((_, it)) => Err(Reason::new(&it.words, "asks something other than leave to act")),
        None => closing()
            .find(|(_, it)| question::stands_on_offer(&it.words, context, vocabulary))
            .map(|(at, _)| at)
            .ok_or_else(|| Reason::new(&[], "follows no request for leave to act")),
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

/// Whether options are named, and none is picked after that.
fn has_open_options(closing: &[Sentence<'_>], vocabulary: &Vocabulary) -> bool {
    let mut after_pick =
        closing.iter().rev().take_while(|it| !vocabulary.picks.occurs_in(&it.words));
    after_pick.any(|it| vocabulary.options.occurs_in(&it.words))
}

/// Whether another offer nearby competes for the yes: "Or I could wait", "I can delete or move them".
fn offers_more(proposal: &[Sentence<'_>], at: usize, vocabulary: &Vocabulary) -> bool {
    let (from, ask) = (at.saturating_sub(NEAR_SENTENCES), &proposal[at].words);
    let is_offer = |it: &Sentence<'_>| vocabulary.possibilities.begins(&it.words);
    // Before "Proceed?" or "If so", a question may only check the plan.
    let goes_on = vocabulary.resumptions.occurs_in(ask) || vocabulary.waiting.occurs_in(ask);
    let is_check = |it: &Sentence<'_>| goes_on && vocabulary.checks.occurs_in(&it.words);
    let is_second_offer = |pair: &[Sentence<'_>]| {
        is_offer(&pair[0]) && vocabulary.further_offers.begins(&pair[1].words)
    };
    let is_alternative = |it: &Sentence<'_>| {
        vocabulary.alternatives.begins(&it.words) || (is_offer(it) && offers_choice(it, vocabulary))
    };
    proposal[from..at].iter().any(|it| question::is_open(it, vocabulary) && !is_check(it))
        || proposal[from..at].windows(2).any(is_second_offer)
        || proposal[from..].iter().any(is_alternative)
}
