//! The confirmation trigger: is the reply an unconditional yes to one concrete plan?
//!
//! [`reply`] says how firmly the human agrees, and what else they order. [`offer`] finds what the
//! assistant put forward, and how firm a reply it takes to single that out. [`plan`] checks that the
//! orders only say the offer again. Whatever is not understood counts against, because a wrong note
//! costs more than a missing one.

mod ask;
mod offer;
mod plan;
mod reply;
mod vocabulary;
mod words;

use super::phrases::Reason;
use super::sentences::Words;
use plan::ProposedPlan;
use reply::HumanReply;
pub use vocabulary::ConfirmationVocabulary;

/// No plain yes is longer.
const MAX_REPLY_LEN: usize = 600;

/// How firmly a reply agrees. The less plainly a plan was offered, the more it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Firmness {
    /// "Ok" or "nice", which may only acknowledge.
    Nod,
    /// "Yes", which may only agree with a fact.
    Yes,
    /// "Go ahead", which may mean either half of a choice.
    Order,
    /// Words of the offer itself: "push it", "phase 3".
    Naming,
}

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

    let spaced = words::of_reply(reply, vocabulary)?;
    let words = words::corrected(&spaced, vocabulary);
    let reply = HumanReply::read(&words, vocabulary)?;

    let proposal = proposal().ok_or_else(|| Reason::new(&[], "answers no proposal"))?;
    let spaced = words::of_proposal(&proposal);
    let proposal: Vec<&str> = spaced.split(' ').collect();
    let sentences = words::sentences(&proposal);

    let mut obstacle = None;
    for offer in offer::find(&sentences, vocabulary) {
        if let Err(reason) = ProposedPlan::new(&sentences, &offer, vocabulary).check(&reply) {
            obstacle.get_or_insert(reason);
        } else {
            let offer = Reason::new(offer.words, "puts one plan forward");
            return Ok(vec![Reason::new(&words, "says yes"), offer]);
        }
    }
    Err(obstacle.unwrap_or_else(|| Reason::new(&[], "follows no request for leave to act")))
}

/// The actions that a proposal closes by offering or announcing, as orders, one to a line.
pub fn offered_actions(proposal: &str, vocabulary: &ConfirmationVocabulary) -> String {
    let spaced = words::of_proposal(proposal);
    let proposal: Vec<&str> = spaced.split(' ').collect();
    let closing = words::sentences(&proposal).into_iter().rev().take(offer::NEAR_SENTENCES + 1);
    let actions = closing.filter_map(|sentence| ask::offered(sentence, vocabulary));
    actions.map(|action| action.join(" ")).collect::<Vec<_>>().join("\n")
}
