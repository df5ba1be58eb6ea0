//! Does a sentence ask leave to act, rather than for a fact or an opinion?

use super::words::QUESTION_MARK;
use super::{ConfirmationVocabulary, Words};
use crate::rules::phrases::Phrases;
use crate::rules::sentences::{PAUSE, last_clause};

/// A sentence with more words has a subject matter of its own.
const MAX_BARE_LEN: usize = 8;

/// Whether a sentence waits for an answer, with or without its question mark.
pub fn is_question(words: &[&str], vocabulary: &ConfirmationVocabulary) -> bool {
    words.ends_with(&[QUESTION_MARK]) || vocabulary.offers.begins(words)
}

/// Whether no yes answers a question: "Which shall I delete?", "Anything else?"
pub fn is_open(words: &[&str], vocabulary: &ConfirmationVocabulary) -> bool {
    let lead_in = vocabulary
        .elliptic_offers
        .before(vocabulary.offers.before(words))
        .rsplit(|word| *word == PAUSE)
        .next();
    let is_open = vocabulary.open_offers.occurs_in(vocabulary.embedders.before(words))
        || vocabulary.foreign_question_words.begins(words)
        || matches!(words, ["which", ..] | ["what", "would", ..])
        || lead_in.is_some_and(|it| {
            !it.starts_with(&["does"]) && vocabulary.question_words.occurs_in(it)
        });
    is_open && !is_bare(words, &vocabulary.approval_asks, vocabulary)
}

/// "Shall I delete them?", "Delete them?" or "Do you want them deleted?" A bare "Proceed?" needs
/// some context to refer to.
pub fn asks_leave(words: &[&str], has_context: bool, vocabulary: &ConfirmationVocabulary) -> bool {
    let is_participle = |word: &&str| word.ends_with("ed") || vocabulary.participles.has(word);
    let passive = vocabulary.passive_offers.after(words).filter(|it| it.iter().any(is_participle));
    let action = passive.or(elliptic(words, vocabulary));
    let is_short = vocabulary.requests_for_leave.begins(words)
        || is_bare(words, &vocabulary.bare_asks, vocabulary);

    vocabulary.offers.occurs_in(words)
        || action.is_some_and(|it| !vocabulary.second_person.occurs_in(it))
        || (is_short && has_context)
}

/// Whether a statement waits for a yes: "Say the word and I'll delete them."
pub fn is_standing_offer(
    words: &[&str],
    has_plan: bool,
    vocabulary: &ConfirmationVocabulary,
) -> bool {
    let ConfirmationVocabulary { open_offers, errands, reports, .. } = vocabulary;
    // "Run it when you are ready" is the human's to do.
    let is_bare = words.len() <= MAX_BARE_LEN && !words.starts_with(&["run"]);
    let is_own = is_bare || vocabulary.first_person.occurs_in(words);
    let invites = has_plan && is_own && vocabulary.invitations.occurs_in(words);
    let has_action = has_plan
        || words.iter().any(|it| *it == "to" || vocabulary.is_verb(it))
        || vocabulary.deletes(words);
    let solicits = has_action && vocabulary.solicitations.occurs_in(words);

    // What follows "if you want, I can" is the work itself, and may hold any words.
    let frame = words.get(..MAX_BARE_LEN).filter(|it| it[0] == "if").unwrap_or(words);
    (invites || solicits || vocabulary.requests_for_leave.occurs_in(words))
        && ![open_offers, errands, reports].iter().any(|list| list.occurs_in(frame))
}

/// The action in a sentence, from its verb on: "Shall I leave them?", "Leave them?", "I'll leave them."
pub fn offered<'s>(words: Words<'s>, vocabulary: &ConfirmationVocabulary) -> Option<Words<'s>> {
    let after = |list: &Phrases| list.after(words).map(|it| vocabulary.adverbs.strip_all(it));
    let elliptic = || elliptic(words, vocabulary).filter(|_| is_question(words, vocabulary));
    let is_named =
        |it: &Words<'_>| !matches!(it, [] | [QUESTION_MARK]) && !vocabulary.bare_asks.begins(it);
    [after(&vocabulary.offers).or_else(elliptic), after(&vocabulary.intents)]
        .into_iter()
        .flatten()
        .find(is_named)
}

/// The action in a question that begins with its verb: "Merge it?", "Ready to merge?"
fn elliptic<'s>(words: Words<'s>, vocabulary: &ConfirmationVocabulary) -> Option<Words<'s>> {
    let lead_ins = [&vocabulary.adverbs, &vocabulary.elliptic_offers];
    let is_framed = vocabulary.elliptic_offers.occurs_in(words);
    let actions = [words, last_clause(words)].map(|it| Phrases::strip_any(&lead_ins, it));
    actions.into_iter().find(|action| {
        let follows_frame = is_framed && !words.starts_with(action);
        match action {
            ["do", ..] => follows_frame,
            _ if vocabulary.auxiliaries.begins(action) => false,
            _ => {
                follows_frame
                    || vocabulary.starts_with_verb(action)
                    || vocabulary.is_inaction(action)
            }
        }
    })
}

/// Whether a question and the text around it have next to none of the words that English needs.
pub fn is_foreign(words: &[&str], around: &[&str], vocabulary: &ConfirmationVocabulary) -> bool {
    let english = |it: &[&str]| it.iter().filter(|word| vocabulary.english.has(word)).count();
    let is_telling = words.iter().filter(|it| it.len() > 1).count() > 2;
    (is_telling || !around.concat().is_ascii())
        && [words, around].iter().all(|it| english(it) * 10 < it.len())
}

/// Whether a question ends in a clause with one of `asks` and no matter of its own.
pub fn is_bare(words: &[&str], asks: &Phrases, vocabulary: &ConfirmationVocabulary) -> bool {
    let clause = last_clause(words.strip_suffix(&[QUESTION_MARK]).unwrap_or(words));
    let lists = [asks, &vocabulary.ask_fillers, &vocabulary.references];
    asks.occurs_in(clause) && Phrases::strip_any(&lists, clause).is_empty()
}
