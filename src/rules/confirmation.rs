//! The confirmation trigger: is the reply an unconditional yes to one concrete plan?
//!
//! Both texts must pass. In the reply, every clause has to be a yes, a harmless remark or the plan
//! said again. In the proposal, the assistant has to ask permission for one action of its own. Whatever
//! is not understood counts against, because a wrong note costs more than a missing one.

mod action;
mod ask;
mod clause;
mod foreign;
mod pasted;
mod plan;
mod question;
mod reply;
mod tokenizer;
mod vocabulary;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::phrases::Reason;
use super::sentences::{fold, sentences};
use crate::text::end_of;
use plan::ProposedPlan;
pub use vocabulary::ConfirmationVocabulary;

/// No plain yes is longer.
const MAX_REPLY_LEN: usize = 600;

/// Of a longer proposal, only this much of its end is read.
const MAX_PROPOSAL_LEN: usize = 16_000;

/// Three words or more in brackets. An "or" or a question in there offers no choice.
static ASIDE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\s\((?:[^()\s]+ ){2}[^()\n]*\)").ok());

/// The reasons for a yes, or the one against it. `proposal` fetches the assistant's last text, and is
/// called only if the reply could be a yes.
pub fn read(
    reply: &str,
    proposal: impl FnOnce() -> Option<String>,
    vocabulary: &ConfirmationVocabulary,
) -> Result<Vec<Reason>, Reason> {
    if reply.len() > MAX_REPLY_LEN {
        return Err(Reason::new(&[], "says more than a yes would"));
    }

    let reply = pasted::own_words(reply, vocabulary)
        .ok_or_else(|| Reason::new(&[], "ends in pasted text"))?;
    if reply.contains(['?', '？', '❓', '❔']) {
        return Err(Reason::new(&["?"], "asks a question"));
    }

    let spaced = tokenizer::space_out(&reply, vocabulary);
    let words = tokenizer::words(&spaced, vocabulary);
    let consent = reply::consent(&words, vocabulary);
    let verb = foreign::verb(&words, vocabulary);
    if let (Err(obstacle), None) = (&consent, verb) {
        return Err(obstacle.clone());
    }

    let proposal = proposal().ok_or_else(|| Reason::new(&[], "answers no proposal"))?;
    let proposal = folded_end(&proposal, vocabulary);
    let without_asides =
        ASIDE.as_ref().map_or(Cow::from(&proposal), |it| it.replace_all(&proposal, ""));
    let mut said = sentences(&without_asides);

    if let Some(ask) = foreign::question(&said, vocabulary)
        && (verb.is_some_and(|verb| foreign::is_in(verb, ask))
            || consent.as_ref().is_ok_and(|it| foreign::is_yes(&words, it, ask, vocabulary)))
    {
        return Ok(vec![Reason::new(&words, "answers a question in another language")]);
    }

    let consent = consent?;
    let ask = ask::find_approved(&mut said, &words, &consent, vocabulary)?.to_vec();
    ProposedPlan::new(&proposal, &said, &ask, vocabulary).check(&consent)?;
    Ok(vec![consent.yes, Reason::new(&ask, "asks leave to act")])
}

/// The end of a proposal, folded and with its punctuation normalised.
fn folded_end(proposal: &str, vocabulary: &ConfirmationVocabulary) -> String {
    let ask = pasted::ask_in_block(proposal, vocabulary).unwrap_or_default();
    let end = format!("{}\n{ask}", end_of(&fold(proposal), MAX_PROPOSAL_LEN)).to_lowercase();
    // The dots of "e.g." would end a sentence, and those of other scripts would not.
    let end = end.replace("e.g.", "eg").replace("i.e.", "ie").replace('。', ". ");
    end.replace(['？', '؟'], "? ").replace(['*', '¿'], "")
}
