//! Is the reply an unconditional yes to one concrete plan?
//!
//! Both texts must pass. In the reply, every clause has to be a yes, a harmless remark or the plan
//! said again. In the proposal, the assistant has to ask leave for one action of its own. Whatever
//! is not understood counts against, because a wrong note costs more than a missing one.

mod action;
mod ask;
mod clause;
mod pasted;
mod pieces;
mod plan;
mod question;
mod remark;
mod reply;
mod search;
mod spelling;
mod standing_offer;
mod vocabulary;

use super::phrases::Reason;
use super::sentences::{PAUSE, fold, sentences};
use crate::text::end_of;
use plan::Plan;
pub use vocabulary::Vocabulary;

/// No plain yes is longer.
const MAX_REPLY_LEN: usize = 600;

/// Of a longer proposal, only this much of its end is read.
const MAX_PROPOSAL_LEN: usize = 16_000;

/// A reason quotes no more words than this.
const MAX_QUOTED_WORDS: usize = 12;

/// `proposal` fetches the assistant's last text, and is called only if the reply could be a yes.
pub fn read(
    reply: &str,
    proposal: impl FnOnce() -> Option<String>,
    vocabulary: &Vocabulary,
) -> (bool, Vec<Reason>) {
    match confirm(reply, proposal, vocabulary) {
        Ok(reasons) => (true, reasons),
        Err(obstacle) => (false, vec![obstacle]),
    }
}

fn confirm(
    reply: &str,
    proposal: impl FnOnce() -> Option<String>,
    vocabulary: &Vocabulary,
) -> Result<Vec<Reason>, Reason> {
    if reply.len() > MAX_REPLY_LEN {
        return Err(reason(&[], "says more than a yes would"));
    }
    let reply =
        pasted::own_words(reply, vocabulary).ok_or_else(|| reason(&[], "ends in pasted text"))?;
    if reply.contains(['?', '？', '❓', '❔']) {
        return Err(reason(&["?"], "asks a question"));
    }
    let words = spelling::words(&reply, vocabulary);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let consent = reply::consent(&words, vocabulary)?;

    let proposal = proposal().ok_or_else(|| reason(&[], "answers no proposal"))?;
    // The dots of "e.g." would end a sentence.
    let proposal = fold(&proposal).replace('*', "").replace("e.g.", "eg").replace("i.e.", "ie");
    let proposal = end_of(&proposal, MAX_PROPOSAL_LEN);
    let sentences = sentences(proposal);
    let ask = ask::for_leave(&sentences, vocabulary)?;

    Plan::new(proposal, &sentences, vocabulary).check(&consent)?;
    Ok(vec![consent.yes, ask])
}

fn reason(words: &[&str], meaning: &'static str) -> Reason {
    let quoted = words.iter().copied().filter(|word| *word != PAUSE).take(MAX_QUOTED_WORDS);
    Reason { words: quoted.collect::<Vec<_>>().join(" "), meaning }
}
