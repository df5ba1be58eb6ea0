//! Does a sentence ask permission to act, rather than for a fact or an opinion?

use super::ConfirmationVocabulary;
use crate::rules::phrases::Phrases;
use crate::rules::sentences::{PAUSE, Sentence, last_clause};

/// How many words may separate "reply" from "yes", or "need" from "approval".
const MAX_GAP: usize = 2;

/// A sentence with more words has a subject matter of its own.
const MAX_BARE_LEN: usize = 8;

/// What the proposal holds for a short ask, such as "Ok?", to refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AskContext {
    /// The assistant says what it would do.
    Plan,
    /// Other statements, which may imply a plan.
    Findings,
    Nothing,
}

/// Whether a sentence waits for an answer, with or without its question mark.
pub fn is_open(sentence: &Sentence<'_>, vocabulary: &ConfirmationVocabulary) -> bool {
    (sentence.is_question || vocabulary.offers.begins(&sentence.words))
        && !vocabulary.rhetorical.begins(&sentence.words)
}

pub fn asks_permission(
    words: &[&str],
    context: AskContext,
    vocabulary: &ConfirmationVocabulary,
) -> bool {
    offers_action(words, vocabulary)
        || (vocabulary.requests_for_leave.begins(words) && context != AskContext::Nothing)
        || (context != AskContext::Nothing && is_bare(words, &vocabulary.bare_asks, vocabulary))
        || (context == AskContext::Plan
            && asks_approval(words, vocabulary)
            && !vocabulary.open_offers.occurs_in(words))
}

/// "Shall I delete them?", "Delete them?" or "Do you want them deleted?"
fn offers_action(words: &[&str], vocabulary: &ConfirmationVocabulary) -> bool {
    let offer = vocabulary.offers.position(words);
    let before_offer = &words[..offer.unwrap_or(words.len())];
    let lead_in = before_offer.rsplit(|word| *word == PAUSE).next().unwrap_or_default();
    if vocabulary.question_words.occurs_in(lead_in) {
        return false;
    }

    let main_clause_len =
        offer.map_or(words.len(), |at| at + vocabulary.embedders.before(&words[at..]).len());
    if vocabulary.open_offers.occurs_in(&words[..main_clause_len]) {
        return false;
    }

    offer.is_some()
        || is_elliptic(words, vocabulary)
        || is_elliptic(last_clause(words), vocabulary)
        || is_passive(words, vocabulary)
}

fn is_elliptic(words: &[&str], vocabulary: &ConfirmationVocabulary) -> bool {
    let words = vocabulary.elliptic_offers.strip_all(vocabulary.adverbs.strip_all(words));
    let words = vocabulary.adverbs.strip_all(words);
    (vocabulary.starts_with_verb(words) || vocabulary.resumptions.begins(words))
        && !vocabulary.auxiliaries.begins(words)
        && !vocabulary.question_words.begins(words)
        && !vocabulary.second_person.occurs_in(words)
}

fn is_passive(words: &[&str], vocabulary: &ConfirmationVocabulary) -> bool {
    vocabulary.passive_offers.after(words).is_some_and(|rest| {
        !vocabulary.verb_marks.begins(rest)
            && rest.iter().any(|word| word.ends_with("ed") || vocabulary.participles.has(word))
            && !vocabulary.second_person.occurs_in(rest)
    })
}

/// "Sound good?" or "Does that work for you?"
fn asks_approval(words: &[&str], vocabulary: &ConfirmationVocabulary) -> bool {
    let is_about_plan =
        vocabulary.plan_names.occurs_in(words) && !vocabulary.question_words.begins(words);
    is_bare(words, &vocabulary.approval_asks, vocabulary)
        || vocabulary.wishes.begins(words)
        || (is_about_plan && vocabulary.approval_asks.occurs_in(words))
}

/// Whether a question ends in a clause with one of `asks` and no matter of its own.
fn is_bare(words: &[&str], asks: &Phrases, vocabulary: &ConfirmationVocabulary) -> bool {
    let mut rest = last_clause(words);
    let has_ask = asks.occurs_in(rest);
    let lists = [asks, &vocabulary.ask_fillers, &vocabulary.references];
    while let Some(shorter) = lists.iter().filter_map(|it| it.strip(rest)).min_by_key(|it| it.len())
    {
        rest = shorter;
    }
    has_ask && rest.is_empty()
}

/// Whether a statement makes an offer that waits for a yes: "Say the word and I'll delete them."
pub fn is_standing_offer(
    words: &[&str],
    context: AskContext,
    vocabulary: &ConfirmationVocabulary,
) -> bool {
    let has_plan = context == AskContext::Plan;
    let invites = has_plan
        && vocabulary.invitations.occurs_in(words)
        && (words.len() <= MAX_BARE_LEN || vocabulary.first_person.occurs_in(words));
    let solicits = solicits_yes(words, vocabulary) && (has_plan || names_action(words, vocabulary));

    // What follows "if you want, I can" is the work itself, and may hold any words.
    let frame = if vocabulary.invitations.begins(words) {
        &words[..words.len().min(MAX_BARE_LEN)]
    } else {
        words
    };
    (invites || solicits || vocabulary.requests_for_leave.occurs_in(words))
        && !vocabulary.open_offers.occurs_in(frame)
        && !vocabulary.errands.occurs_in(frame)
        && !vocabulary.reports.occurs_in(frame)
}

fn solicits_yes(words: &[&str], vocabulary: &ConfirmationVocabulary) -> bool {
    let names_yes = |rest: &[&str]| {
        (0..=MAX_GAP).filter_map(|gap| rest.get(gap..)).any(|it| vocabulary.leave_names.begins(it))
    };
    (0..words.len()).filter_map(|at| vocabulary.solicitations.strip(&words[at..])).any(names_yes)
        && !vocabulary.hearsay.occurs_in(words)
}

fn names_action(words: &[&str], vocabulary: &ConfirmationVocabulary) -> bool {
    vocabulary.deletion_forms.occurs_in(words)
        || vocabulary.deletions.occurs_in(words)
        || words
            .windows(2)
            .any(|pair| vocabulary.verb_marks.has(pair[0]) && vocabulary.is_verb(pair[1]))
}
