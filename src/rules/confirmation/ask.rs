//! Finds the ask: the sentence in which the assistant asks permission for one action of its own.

use super::question::{self, AskContext};
use super::reply::Consent;
use super::{ConfirmationVocabulary, action};
use crate::rules::phrases::Reason;
use crate::rules::sentences::{PAUSE, Sentence};

/// How many sentences from the end an ask may stand and still be what the reply answers, and how
/// many before an ask a choice may stand and still bear on it.
const CLOSING_SENTENCES: usize = 8;

/// An "or" or a question competes with an ask that follows within so many sentences.
const NEAR_SENTENCES: usize = 2;

/// Returns the words of the ask that the reply approves, or the reason why there is none.
///
/// A reply that `is_directive` picks the action in "Shall I go on, or do you want to look first?",
/// where a mere yes may mean either half.
pub fn find_approved<'s, 'w>(
    proposal: &'s mut Vec<Sentence<'w>>,
    reply: &[&str],
    consent: &Consent<'_>,
    vocabulary: &ConfirmationVocabulary,
) -> Result<&'s [&'w str], Reason> {
    let closing = &proposal[proposal.len().saturating_sub(CLOSING_SENTENCES)..];
    if let Some(words) = closing.iter().find_map(|it| vocabulary.misgivings.find_in(&it.words)) {
        return Err(Reason::new(words, "advises against the plan"));
    }
    if let Some(at) = find_prompt(proposal, reply, vocabulary) {
        return Ok(&proposal[at].words);
    }

    // "Looks good" judges the plan, where a mere yes may say that there are remarks.
    let is_firm = consent.is_directive || vocabulary.verdicts.occurs_in(reply);
    // "If so, I'll write it up" waits for any yes.
    let is_waiting = |it: &Sentence<'_>| {
        vocabulary
            .waiting
            .position(&it.words)
            .is_some_and(|at| if at == 0 { consent.orders.is_empty() } else { is_firm })
    };

    let was_waiting = consent.has_no_remark && proposal.last().is_some_and(is_waiting);
    if !was_waiting {
        drop_invitations_to_comment(proposal, consent, vocabulary);
    }
    let at = if was_waiting {
        proposal.len() - 1
    } else {
        find_ask(proposal, reply, consent, vocabulary)?
    };
    let ask = &proposal[at].words;

    // To say the ask's own verb again is to answer it, and nothing before it.
    let verbs = consent.orders.iter().filter_map(|order| order.words.first());
    let mut verbs = verbs.chain(vocabulary.resumptions.find_in(reply).and_then(<[_]>::first));
    let is_named = verbs.any(|verb| ask.contains(verb)) && !was_waiting;
    let has_rival =
        has_open_options(proposal, at, vocabulary) || offers_more(proposal, at, vocabulary);
    if (!was_waiting && offers_choice(&proposal[at], vocabulary)) || (has_rival && !is_named) {
        return Err(Reason::new(ask, "offers a choice"));
    }

    let action = action::proposed(proposal, at, vocabulary).filter(|_| !was_waiting);
    if action.is_some_and(|it| action::is_inaction(it, vocabulary)) {
        return Err(Reason::new(ask, "offers to stop, or no action"));
    }
    Ok(ask)
}

/// The sentence in which the assistant names the very words that it then got: "Reply `ok` to go on".
fn find_prompt(
    proposal: &[Sentence<'_>],
    reply: &[&str],
    vocabulary: &ConfirmationVocabulary,
) -> Option<usize> {
    let reply = reply.strip_suffix(&[PAUSE]).unwrap_or(reply);
    let names_reply = |it: &Sentence<'_>| {
        let rest = vocabulary.prompts.after(&it.words).and_then(|rest| rest.strip_prefix(reply));
        let is_prompted = rest.is_some_and(|rest| {
            vocabulary.verb_marks.begins(rest) || vocabulary.joiners.begins(rest)
        });
        is_prompted
            && !vocabulary.errands.occurs_in(&it.words)
            && !vocabulary.hearsay.occurs_in(&it.words)
    };
    (0..proposal.len()).rev().take(NEAR_SENTENCES).find(|at| names_reply(&proposal[*at]))
}

/// Removes invitations to comment, such as "or would you adjust it?", which offer no second plan.
fn drop_invitations_to_comment(
    proposal: &mut Vec<Sentence<'_>>,
    consent: &Consent<'_>,
    vocabulary: &ConfirmationVocabulary,
) {
    for sentence in proposal.iter_mut().rev().take(NEAR_SENTENCES) {
        let first_half = vocabulary.alternatives.before(&sentence.words).len();
        let rest = &sentence.words[first_half..];
        if vocabulary.corrections.occurs_in(rest)
            || (consent.is_directive && vocabulary.deferrals.occurs_in(rest))
        {
            sentence.words.truncate(first_half);
        } else if consent.is_directive
            && vocabulary.own_turns.occurs_in(&sentence.words[..first_half])
            && vocabulary.offers.occurs_in(rest)
        {
            sentence.words.drain(..=first_half);
        } else if sentence.is_question
            && vocabulary.remark_asks.begins(&sentence.words)
            && rest.is_empty()
        {
            sentence.words.clear();
        }
    }
    proposal.retain(|sentence| !sentence.words.is_empty());
}

/// The index of the sentence that a yes answers: the last question, or failing that a standing offer.
fn find_ask(
    proposal: &[Sentence<'_>],
    reply: &[&str],
    consent: &Consent<'_>,
    vocabulary: &ConfirmationVocabulary,
) -> Result<usize, Reason> {
    let context =
        context(&proposal[proposal.len().saturating_sub(CLOSING_SENTENCES)..], vocabulary);
    let closing = || proposal.iter().enumerate().rev().take(CLOSING_SENTENCES);
    let question = closing().find(|(_, it)| question::is_open(it, vocabulary));

    // "Proceed" needs no more than a plan to proceed with.
    let is_go =
        consent.is_directive && consent.has_no_remark && vocabulary.go_orders.occurs_in(reply);
    let offer = closing().find(|(_, it)| {
        question::is_standing_offer(&it.words, context, vocabulary)
            || (is_go
                && question.is_none()
                && vocabulary.proposals.occurs_in(&it.words)
                && !vocabulary.errands.occurs_in(&it.words))
    });

    match (question, offer) {
        (Some((at, it)), _) if question::asks_permission(&it.words, context, vocabulary) => Ok(at),
        (Some((question, _)), Some((at, _))) if question < at && consent.is_directive => Ok(at),
        (Some((_, it)), _) => Err(Reason::new(&it.words, "asks something other than leave to act")),
        (None, Some((at, _))) => Ok(at),
        (None, None) => Err(Reason::new(&[], "follows no request for leave to act")),
    }
}

fn context(proposal: &[Sentence<'_>], vocabulary: &ConfirmationVocabulary) -> AskContext {
    let reports = || proposal.iter().any(|it| vocabulary.reports.occurs_in(&it.words));
    if proposal.iter().any(|it| action::announced(it, vocabulary).is_some()) {
        AskContext::Plan
    } else if proposal.len() > 1 && !reports() {
        AskContext::Findings
    } else {
        AskContext::Nothing
    }
}

fn offers_choice(ask: &Sentence<'_>, vocabulary: &ConfirmationVocabulary) -> bool {
    let words = &ask.words;
    let offer = vocabulary.offers.position(words).unwrap_or(words.len());

    // "Or" after a pause is back at the top of the sentence.
    let is_embedded = |at: usize| {
        let since_offer = words.get(offer..at).unwrap_or_default();
        since_offer
            .rsplit(|it| *it == PAUSE)
            .next()
            .is_some_and(|it| vocabulary.embedders.occurs_in(it))
    };
    let is_idle = |at: usize| {
        let around = words[at.saturating_sub(2)..].iter().copied().filter(|it| *it != PAUSE);
        vocabulary.idle_alternatives.occurs_in(&around.take(4).collect::<Vec<_>>())
    };

    (0..words.len())
        .any(|at| vocabulary.alternatives.begins(&words[at..]) && !is_idle(at) && !is_embedded(at))
}

/// Whether an ask says what it offers, and does not merely point back at it.
fn has_own_object(ask: &[&str], vocabulary: &ConfirmationVocabulary) -> bool {
    let offered =
        vocabulary.offers.after(ask).or(vocabulary.intents.after(ask)).unwrap_or_default();
    offered.iter().filter(|it| !vocabulary.references.has(it)).count() > 2
}

/// Whether options are named, and none is picked after that or by the ask itself.
fn has_open_options(
    proposal: &[Sentence<'_>],
    at: usize,
    vocabulary: &ConfirmationVocabulary,
) -> bool {
    let closing = proposal[at.saturating_sub(CLOSING_SENTENCES)..].iter().rev();
    let mut after_pick = closing.take_while(|it| !vocabulary.picks.occurs_in(&it.words));
    !has_own_object(&proposal[at].words, vocabulary)
        && after_pick.any(|it| vocabulary.options.occurs_in(&it.words))
}

/// Whether another offer nearby competes for the yes: "Or I could wait", "I can delete or move them".
fn offers_more(proposal: &[Sentence<'_>], at: usize, vocabulary: &ConfirmationVocabulary) -> bool {
    let from = at.saturating_sub(NEAR_SENTENCES);
    let ask = &proposal[at].words;
    let is_offer = |it: &Sentence<'_>| vocabulary.possibilities.begins(&it.words);

    // A yes answers a closing offer, and no question of fact before it.
    let stands_alone = vocabulary.offers.begins(ask) || vocabulary.invitations.begins(ask);
    let is_rival = |it: &Sentence<'_>| {
        question::is_open(it, vocabulary)
            && !vocabulary.checks.occurs_in(&it.words)
            && (!stands_alone
                || question::asks_permission(&it.words, AskContext::Nothing, vocabulary))
    };
    let is_second_offer = |pair: &[Sentence<'_>]| {
        is_offer(&pair[0]) && vocabulary.further_offers.begins(&pair[1].words)
    };
    let is_alternative = |it: &Sentence<'_>| {
        vocabulary.alternatives.begins(&it.words) || (is_offer(it) && offers_choice(it, vocabulary))
    };
    let alternatives_from = if has_own_object(ask, vocabulary) { at } else { from };

    proposal[from..at].iter().any(is_rival)
        || proposal[from..at].windows(2).any(is_second_offer)
        || proposal[alternatives_from..].iter().any(is_alternative)
}
