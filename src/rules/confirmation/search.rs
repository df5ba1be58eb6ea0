//! Ways to find one's place in a sentence.

use crate::rules::phrases::Phrases;
use crate::rules::sentences::PAUSE;

pub fn last_clause<'s, 'w>(words: &'s [&'w str]) -> &'s [&'w str] {
    words.rsplit(|word| *word == PAUSE).find(|clause| !clause.is_empty()).unwrap_or_default()
}

/// What follows the first of `phrases` in `words`.
pub fn after<'s, 'w>(words: &'s [&'w str], phrases: &Phrases) -> Option<&'s [&'w str]> {
    phrases.strip(&words[phrases.position(words)?..])
}

/// The first of `phrases` in `words`.
pub fn phrase_in<'s, 'w>(words: &'s [&'w str], phrases: &Phrases) -> Option<&'s [&'w str]> {
    let words = &words[phrases.position(words)?..];
    Some(&words[..words.len() - phrases.strip(words)?.len()])
}
