//! Finds what the assistant would do after a yes, and whether that is an action at all.

use super::ConfirmationVocabulary;
use crate::rules::sentences::{Sentence, last_clause};

/// How far after its verb the thing that is stopped may stand.
const OBJECT_WORDS: usize = 4;

/// The proposed action, from its verb on: in the ask if it has one, or else in the nearest
/// announcement.
pub fn proposed<'s, 'w>(
    proposal: &'s [Sentence<'w>],
    ask_at: usize,
    vocabulary: &ConfirmationVocabulary,
) -> Option<&'s [&'w str]> {
    let (before, from_ask) = proposal.split_at_checked(ask_at)?;
    let (ask, later) = from_ask.split_first()?;
    let nearest_first = [ask].into_iter().chain(before.iter().rev()).chain(later);

    // Before "Proceed?", what will be spared is an aside to the work at hand.
    let goes_on = vocabulary.resumptions.begins(&ask.words);
    let is_aside = |action: &[&str]| goes_on && vocabulary.sparings.begins(action);
    let mut announcements = nearest_first.filter_map(|it| announced(it, vocabulary));
    offered(ask, vocabulary).or_else(|| announcements.find(|action| !is_aside(action)))
}

/// "Shall I leave them?" or only "Leave them?"
fn offered<'s, 'w>(
    ask: &'s Sentence<'w>,
    vocabulary: &ConfirmationVocabulary,
) -> Option<&'s [&'w str]> {
    let from_verb =
        |words| vocabulary.adverbs.strip_all(vocabulary.elliptic_offers.strip_all(words));
    let elliptic = || {
        let mut clauses = [&ask.words[..], last_clause(&ask.words)].into_iter().map(from_verb);
        clauses.find(|words| ask.is_question && is_inaction(words, vocabulary))
    };
    vocabulary.offers.after(&ask.words).map(from_verb).filter(|it| !it.is_empty()).or_else(elliptic)
}

/// What follows "I'll" or "my plan is to".
pub fn announced<'s, 'w>(
    sentence: &'s Sentence<'w>,
    vocabulary: &ConfirmationVocabulary,
) -> Option<&'s [&'w str]> {
    let action = vocabulary.adverbs.strip_all(vocabulary.intents.after(&sentence.words)?);
    (!vocabulary.waits.begins(action)).then_some(action)
}

/// Whether the proposed action is to stop, or to do nothing.
pub fn is_inaction(action: &[&str], vocabulary: &ConfirmationVocabulary) -> bool {
    let stops_own_work = vocabulary.halts.strip(action).is_some_and(|object| {
        !vocabulary.running_things.occurs_in(&object[..object.len().min(OBJECT_WORDS)])
    });
    stops_own_work
        || (vocabulary.inactions.begins(action) && !vocabulary.look_like_inactions.begins(action))
}
