//! A yes to a question in another language, of which nothing is understood but that it is a question.

use super::ConfirmationVocabulary;
use super::reply::Consent;
use crate::rules::phrases::Phrases;
use crate::rules::sentences::{PAUSE, Sentence};

/// The closing question, if it is not in English and offers no choice.
pub fn question<'s, 'w>(
    proposal: &'s [Sentence<'w>],
    vocabulary: &ConfirmationVocabulary,
) -> Option<&'s [&'w str]> {
    let ask = &proposal.iter().rev().take(2).find(|it| it.is_question)?.words;
    let is_open = contains_phrase(ask, &vocabulary.foreign_choices)
        || vocabulary.foreign_question_words.begins(ask);
    (!vocabulary.english.occurs_in(ask) && !is_open).then_some(ask)
}

/// The reply's word that may be the question's own verb, which is how Chinese and Japanese say yes.
pub fn verb<'w>(words: &[&'w str], vocabulary: &ConfirmationVocabulary) -> Option<&'w str> {
    let is_own = |word: &&&str| is_unspaced(word) && !vocabulary.foreign_yeses.has(word);
    let mut own = words.iter().filter(|it| **it != PAUSE && **it != "。");
    let word = own.find(|it| !vocabulary.foreign_yeses.has(it)).filter(is_own)?;

    let endings = vocabulary.foreign_endings.iter();
    let verb = endings.filter_map(|it| word.strip_suffix(first_word(it))).min_by_key(|it| it.len());
    let is_alone = own.next().is_none() && !contains_phrase(words, &vocabulary.foreign_negations);
    verb.or(Some(word)).filter(|verb| is_alone && !verb.is_empty())
}

/// Whether a reply is a set phrase, or an order as general as "fix it", in an exchange that is surely
/// not English.
pub fn is_yes(
    reply: &[&str],
    consent: &Consent<'_>,
    ask: &[&str],
    vocabulary: &ConfirmationVocabulary,
) -> bool {
    let is_accented = |word: &&str| word.contains(|c: char| c.is_alphabetic() && !c.is_ascii());
    let is_said = |word: &&str| vocabulary.references.has(word) || is_in(word, ask);
    let is_general = |words: &[&str]| {
        let object = vocabulary.general_verbs.strip(words).or(vocabulary.executions.strip(words));
        object.is_some_and(|object| object.iter().all(is_said))
    };

    (vocabulary.foreign_yeses.occurs_in(reply) || ask.iter().any(is_accented))
        && consent.has_no_remark
        && consent.orders.iter().all(|order| is_general(&order.words))
}

pub fn is_in(part: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.contains(part))
}

/// Whether `words` contain a phrase. In a script without spaces, it is found inside words too.
fn contains_phrase(words: &[&str], phrases: &Phrases) -> bool {
    phrases.occurs_in(words)
        || phrases.iter().map(first_word).any(|it| is_unspaced(it) && is_in(it, words))
}

fn first_word(phrase: &str) -> &str {
    phrase.split_once(' ').map_or(phrase, |(first, _)| first)
}

fn is_unspaced(word: &str) -> bool {
    word.starts_with(|c| c >= '\u{3000}')
}
