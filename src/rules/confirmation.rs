//! Is the reply an unconditional yes to one concrete plan?

mod vocabulary;

use super::cleanup::Target;
use super::cleanup::vocabulary::{DELETE_VERBS, WORK_VERBS};
use super::phrases::{self, PAUSE, Sentence};
use vocabulary::{
    ACKNOWLEDGEMENTS, BARE_ASKS, CONSENT, FILLERS, INTENTS, MISGIVINGS, OFFERS, OPEN_QUESTIONS,
    PRONOUNS, STOPPING, THANKS, YESES,
};

/// No plain yes is longer.
const MAX_REPLY_LEN: usize = 200;

/// Of a longer proposal, only this much of its end is read.
const MAX_PROPOSAL_LEN: usize = 16_000;

/// A plan is asked about in its closing sentences.
const CLOSING_SENTENCES: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub deletes_files: bool,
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

    let proposal = phrases::fold(&proposal()?);
    let start = proposal.ceil_char_boundary(proposal.len().saturating_sub(MAX_PROPOSAL_LEN));
    let proposal = phrases::sentences(&proposal[start..]);
    let closing = &proposal[proposal.len().saturating_sub(CLOSING_SENTENCES)..];
    let says = |wanted: &dyn Fn(&[&str]) -> bool| proposal.iter().any(|it| wanted(&it.words));
    let deletes = says(&|words| DELETE_VERBS.occurs_in(words));
    let is_proposed =
        |verb: &&str| says(&|words| words.contains(verb)) || (deletes && DELETE_VERBS.has(verb));
    (has_sole_ask(closing, &proposal) && repeated_verbs.iter().all(is_proposed)).then(|| Plan {
        deletes_files: deletes && says(&|words| Target::mentioned_in(words) == Some(Target::Files)),
        offers_other_work: closing.iter().any(|sentence| speaks_of_other_work(&sentence.words)),
    })
}

/// `Some` if every word says yes or is filler. "Delete them" is a yes too, if deleting is what was
/// proposed, so such verbs are handed back to be checked.
fn plain_yes<'w>(all: &[&'w str]) -> Option<Vec<&'w str>> {
    let (mut words, mut verbs) = (all, Vec::new());
    let (mut says_yes, mut acknowledges) = (false, false);
    while let [first, after_first @ ..] = words {
        words = if let Some(rest) = YESES.strip(words) {
            says_yes = true;
            rest
        } else if let Some(rest) = ACKNOWLEDGEMENTS.strip(words) {
            acknowledges = true;
            rest
        } else if let Some(rest) = THANKS.strip(words).or(FILLERS.strip(words)) {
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
    // "Ok, thanks" closes a conversation more often than it approves what was left on offer.
    (says_yes || !verbs.is_empty() || (acknowledges && !THANKS.occurs_in(all))).then_some(verbs)
}

/// Whether a closing sentence asks for leave to act, so that a yes can mean nothing else.
fn has_sole_ask(closing: &[Sentence<'_>], proposal: &[Sentence<'_>]) -> bool {
    let Some(at) = closing.iter().position(|sentence| asks_leave(sentence, proposal)) else {
        return false;
    };
    let ask = &closing[at].words;
    let asks_more = closing[at + 1..].iter().any(|it| it.is_question && it.words != ["y/n"])
        || closing[..at].iter().any(|it| it.is_question && OFFERS.occurs_in(&it.words));
    let is_unsettled =
        ask.contains(&"or") || proposal.iter().any(|it| MISGIVINGS.occurs_in(&it.words));
    let offered = OFFERS.position(ask).and_then(|at| OFFERS.strip(&ask[at..]));
    let offers_no_act = offered.is_some_and(|action| STOPPING.begins(FILLERS.strip_all(action)));
    !asks_more && !is_unsettled && !offers_no_act
}

fn asks_leave(sentence: &Sentence<'_>, proposal: &[Sentence<'_>]) -> bool {
    let words = &sentence.words[..];
    let offer = OFFERS.position(words);
    if OPEN_QUESTIONS.occurs_in(&words[..offer.unwrap_or(words.len())])
        || words.contains(&"anything")
    {
        return false;
    }
    let states_intent = || proposal.iter().any(|it| INTENTS.occurs_in(&it.words));
    if sentence.is_question {
        offer.is_some()
            || DELETE_VERBS.begins(words)
            || (BARE_ASKS.strip_all(words).is_empty() && proposal.len() > 1)
            || (CONSENT.occurs_in(words) && states_intent())
    } else {
        CONSENT.occurs_in(words) && (states_intent() || offer.is_some())
    }
}

/// Whether a sentence offers, or points at, work that is no cleanup. What it spares does not count.
fn speaks_of_other_work(words: &[&str]) -> bool {
    let words = &words[..STOPPING.position(words).unwrap_or(words.len())];
    let offers_work = words.windows(2).any(|pair| {
        matches!(pair[0], "i" | "id" | "ill" | "to" | "and" | "also" | "can")
            && WORK_VERBS.has(pair[1])
            && !matches!(pair[1], "run" | "start" | "get")
    });
    offers_work || Target::mentioned_in(words) == Some(Target::Other)
}
