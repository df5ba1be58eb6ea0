//! Is the reply an unconditional yes to one concrete plan?
//!
//! Both texts must pass. In the reply, every clause has to be a yes, a harmless remark or the plan
//! said again. In the proposal, the assistant has to ask leave for one action of its own. Whatever
//! is not understood counts against, because a wrong note costs more than a missing one.

mod action;
mod ask;
mod clause;
mod foreign;
mod pasted;
mod pieces;
mod plan;
mod question;
mod reply;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::phrases::{Reason, vocabulary};
use super::sentences::{fold, sentences};
use crate::text::end_of;
use plan::ProposedPlan;

vocabulary! {
    include_str!("confirmation/vocabulary.toml");
    yeses, foreign_yeses, directives, nods, verdicts, thanks, sign_offs, fillers, emoticons,
    joiners, sequels, narrowers, references, wholes, supports, commentaries, recollections, units,
    subjects, scopes, negations, hedges, cautions, refusals, conditions, limits, delays, doubts,
    additions, sarcasms, often_mistyped, lookalikes, output_labels, executions, deletions,
    deletion_forms, actions, auxiliaries, object_openers, verb_marks, articles, offers,
    elliptic_offers, passive_offers, participles, resumptions, wishes, bare_asks, approval_asks,
    ask_fillers, plan_names, second_person, question_words, rhetorical, open_offers, intents,
    reports, requests_for_leave, invitations, solicitations, leave_names, hearsay, errands,
    alternatives, idle_alternatives, possibilities, further_offers, misgivings, adverbs, waits,
    inactions, look_like_inactions, halts, running_things, sparings, enumerations, english,
    foreign_choices, foreign_question_words, options, picks, deferrals, corrections, checks, waiting, plurals, first_person,
    general_verbs, foreign_endings, foreign_negations, prompts, embedders, remark_asks, own_turns, go_orders, proposals,
}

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
    vocabulary: &Vocabulary,
) -> Result<Vec<Reason>, Reason> {
    if reply.len() > MAX_REPLY_LEN {
        return Err(Reason::new(&[], "says more than a yes would"));
    }
    let reply = pasted::own_words(reply, vocabulary)
        .ok_or_else(|| Reason::new(&[], "ends in pasted text"))?;
    if reply.contains(['?', '？', '❓', '❔']) {
        return Err(Reason::new(&["?"], "asks a question"));
    }
    let spaced = pieces::space_out(&reply, vocabulary);
    let words = pieces::words(&spaced, vocabulary);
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
    let ask = ask::for_leave(&mut said, &words, &consent, vocabulary)?.to_vec();
    ProposedPlan::new(&proposal, &said, &ask, vocabulary).check(&consent)?;
    Ok(vec![consent.yes, Reason::new(&ask, "asks leave to act")])
}

fn folded_end(proposal: &str, vocabulary: &Vocabulary) -> String {
    let ask = pasted::ask_in_block(proposal, vocabulary).unwrap_or_default();
    let end = format!("{}\n{ask}", end_of(&fold(proposal), MAX_PROPOSAL_LEN)).to_lowercase();
    // The dots of "e.g." would end a sentence, and those of other scripts would not.
    let end = end.replace("e.g.", "eg").replace("i.e.", "ie").replace('。', ". ");
    end.replace(['？', '؟'], "? ").replace(['*', '¿'], "")
}
