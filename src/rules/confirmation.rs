//! Is the reply an unconditional yes to one concrete plan?

mod vocabulary;

use super::cleanup::vocabulary::{DELETE_VERBS, WORK_VERBS};
use super::phrases::{self, PAUSE, Sentence};
use vocabulary::{
    ALTERNATIVES, BARE_ASKS, CONSENT, FILLERS, INTENTS, OFFERS, PRONOUNS, STOPPING, YESES,
};

/// No plain yes is longer.
const MAX_REPLY_LEN: usize = 200;

/// Of a longer proposal, only this much of its end is read.
const MAX_PROPOSAL_LEN: usize = 16_000;

/// A plan is asked about in its closing sentences.
const CLOSING_SENTENCES: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub deletes: bool,
    pub offers_other_work: bool,
}

/// `proposal` is only fetched for a reply that could be a yes.
pub fn approved_plan(reply: &str, proposal: impl FnOnce() -> Option<String>) -> Option<Plan> {
    if reply.len() > MAX_REPLY_LEN || reply.contains('?') {
        return None;
    }
    let reply = phrases::fold(reply);
    let reply: Vec<&str> = phrases::sentences(&reply).into_iter().flat_map(|it| it.words).collect();
    let repeated_verbs = plain_yes(&reply)?;

    let proposal = proposal()?;
    let closing = proposal.ceil_char_boundary(proposal.len().saturating_sub(MAX_PROPOSAL_LEN));
    let proposal = phrases::fold(&proposal[closing..]);
    let proposal = phrases::sentences(&proposal);
    let ask = sole_ask(&proposal)?;
    let says = |wanted: &dyn Fn(&[&str]) -> bool| proposal.iter().any(|it| wanted(&it.words));
    let deletes = says(&|words| DELETE_VERBS.occurs_in(words));
    let is_proposed =
        |verb: &&str| says(&|words| words.contains(verb)) || (deletes && DELETE_VERBS.has(verb));
    let offered = OFFERS.position(ask).or(INTENTS.position(ask)).map_or(&[][..], |at| &ask[at..]);
    let offers_other_work = offered.windows(2).any(|pair| {
        matches!(pair[0], "i" | "ill" | "to" | "and" | "also" | "can")
            && WORK_VERBS.has(pair[1])
            && !matches!(pair[1], "run" | "start" | "get")
    });
    repeated_verbs.iter().all(is_proposed).then_some(Plan { deletes, offers_other_work })
}

/// `Some` if every word says yes or is filler. "Delete them" is a yes too, if deleting is what was
/// proposed, so such verbs are handed back to be checked.
fn plain_yes<'w>(mut words: &[&'w str]) -> Option<Vec<&'w str>> {
    let mut says_yes = false;
    let mut verbs = Vec::new();
    while let [first, after_first @ ..] = words {
        words = if let Some(rest) = YESES.strip(words) {
            says_yes = true;
            rest
        } else if let Some(rest) = FILLERS.strip(words) {
            rest
        } else if *first == PAUSE {
            after_first
        } else if (DELETE_VERBS.has(first) || WORK_VERBS.has(first)) && !STOPPING.has(first) {
            verbs.push(*first);
            PRONOUNS.strip(after_first)?
        } else {
            return None;
        };
    }
    (says_yes || !verbs.is_empty()).then_some(verbs)
}

/// The sentence that asks for leave to act, if a yes can mean nothing else.
fn sole_ask<'s, 'w>(proposal: &'s [Sentence<'w>]) -> Option<&'s [&'w str]> {
    let closing = &proposal[proposal.len().saturating_sub(CLOSING_SENTENCES)..];
    let at = closing.iter().position(|sentence| asks_leave(sentence, proposal))?;
    let ask = &closing[at].words;
    let asks_more = closing[at + 1..].iter().any(|it| it.is_question && it.words != ["y/n"])
        || closing[..at].iter().any(|it| it.is_question && OFFERS.occurs_in(&it.words));
    let offers_choice =
        ask.contains(&"or") || proposal.iter().any(|it| ALTERNATIVES.occurs_in(&it.words));
    let offered = OFFERS.position(ask).and_then(|at| OFFERS.strip(&ask[at..]));
    let offers_to_stop = offered.is_some_and(|action| STOPPING.begins(FILLERS.strip_all(action)));
    (!asks_more && !offers_choice && !offers_to_stop).then_some(ask)
}

fn asks_leave(sentence: &Sentence<'_>, proposal: &[Sentence<'_>]) -> bool {
    let words = &sentence.words[..];
    if vocabulary::OPEN_QUESTIONS.occurs_in(words) {
        return false;
    }
    let states_intent = || proposal.iter().any(|it| INTENTS.occurs_in(&it.words));
    if sentence.is_question {
        OFFERS.occurs_in(words)
            || DELETE_VERBS.begins(words)
            || (BARE_ASKS.strip_all(words).is_empty() && proposal.len() > 1)
            || (CONSENT.occurs_in(words) && states_intent())
    } else {
        CONSENT.occurs_in(words) && states_intent()
    }
}
