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
mod reply;

use super::phrases::{Reason, vocabulary};
use super::sentences::{fold, sentences};
use crate::text::end_of;
use plan::Plan;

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
    general_verbs,
}

/// No plain yes is longer.
const MAX_REPLY_LEN: usize = 600;

/// Of a longer proposal, only this much of its end is read.
const MAX_PROPOSAL_LEN: usize = 16_000;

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
    // Japanese says yes with the question's own verb.
    let verb = reply
        .trim_start_matches(['は', 'い', '。', '、'])
        .trim_end_matches('。')
        .strip_suffix("してください")
        .filter(|verb| !verb.is_empty());
    if let (Err(obstacle), None) = (&consent, verb) {
        return Err(obstacle.clone());
    }

    let proposal = proposal().ok_or_else(|| Reason::new(&[], "answers no proposal"))?;
    let ask = pasted::ask_in_block(&proposal, vocabulary).unwrap_or_default();
    let proposal = fold(&format!("{proposal}\n{ask}")).replace(['*', '¿'], "");
    // The dots of "e.g." would end a sentence, and those of other scripts would not.
    let proposal = proposal
        .replace("e.g.", "eg")
        .replace("i.e.", "ie")
        .replace('。', ". ")
        .replace(['？', '؟'], "? ");
    let proposal = end_of(&proposal, MAX_PROPOSAL_LEN);
    let mut sentences = sentences(proposal);
    if let Some(ask) = question::foreign(&sentences, vocabulary) {
        let is_accented = |word: &&str| word.contains(|c: char| c.is_alphabetic() && !c.is_ascii());
        let is_foreign = vocabulary.foreign_yeses.occurs_in(&words) || ask.iter().any(is_accented);
        let echoes = verb.is_some_and(|verb| ask.iter().any(|word| word.contains(verb)));
        if echoes || (is_foreign && consent.as_ref().is_ok_and(|it| it.is_plain)) {
            return Ok(vec![Reason::new(&words, "answers a question in another language")]);
        }
    }
    let consent = consent?;
    let ask = ask::for_leave(&mut sentences, &consent, vocabulary)?.to_vec();
    Plan::new(proposal, &sentences, &ask, vocabulary).check(&consent)?;
    Ok(vec![consent.yes, Reason::new(&ask, "asks leave to act")])
}
