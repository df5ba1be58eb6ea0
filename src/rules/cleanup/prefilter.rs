//! A quick way to see that a text orders no deletion, which is true of most.
//!
//! Every way in which [`super::act`] finds one needs some phrase. This looks for those phrases alone,
//! wherever they stand and without regard to punctuation, so it errs only towards "may be".

use super::CleanupVocabulary;
use super::act::indirect;
use crate::rules::phrases::Phrases;

/// A fast test that rules out most texts as cleanups, and never rules out a real one.
#[derive(Debug)]
pub struct Prefilter {
    /// Phrases that may order a deletion by themselves.
    sufficient: Phrases,
    /// Phrases that may if one of [`indirect::PARTICLES`] comes somewhere after them.
    taking: Phrases,
    /// Phrases that may if "go" comes right after them.
    modals: Phrases,
}

impl Prefilter {
    pub fn new(vocabulary: &CleanupVocabulary) -> Self {
        let join = |lists: &[&Phrases]| {
            let mut joined = Phrases::default();
            for phrase in lists.iter().flat_map(|list| list.iter()) {
                let phrase = bare(phrase);
                joined.add(&words(&phrase, vocabulary).join(" "));
            }
            joined
        };

        let CleanupVocabulary {
            delete_verbs,
            gone,
            cleanup_commands,
            cleaning_subcommands,
            deleting_arguments,
            ..
        } = vocabulary;
        Self {
            sufficient: join(&[
                delete_verbs,
                gone,
                cleanup_commands,
                cleaning_subcommands,
                deleting_arguments,
            ]),
            taking: join(&[&vocabulary.taking_verbs, &vocabulary.wants]),
            modals: join(&[&vocabulary.modals]),
        }
    }

    pub fn may_be_cleanup(&self, text: &str, vocabulary: &CleanupVocabulary) -> bool {
        let text = bare(text);
        let words = words(&text, vocabulary);

        let has_gone = |at: usize| {
            (at.saturating_sub(4)..at).any(|from| self.modals.strip(&words[from..at]).is_some())
        };
        let last_particle = words.iter().rposition(|word| indirect::PARTICLES.contains(word));

        last_particle.is_some_and(|at| self.taking.occurs_in(&words[..at]))
            || words.iter().enumerate().any(|(at, word)| {
                self.sufficient.begins(&words[at..])
                    || word.strip_suffix('s').is_some_and(|verb| self.sufficient.has(verb))
                    || word.starts_with("vacuum")
                    || (*word == "go" && has_gone(at))
            })
    }
}

/// The text in lower case, and without ASCII's punctuation or typographic quotes.
fn bare(text: &str) -> String {
    let mut bare = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        match letter {
            'a'..='z' | ' ' | '0'..='9' => bare.push(letter),
            '`' if text[at..].starts_with("```") => bare.push(' '),
            'A'..='Z' => bare.push(letter.to_ascii_lowercase()),
            _ if letter.is_whitespace() => bare.push(' '),
            _ if letter.is_ascii() || "“”‘’…–—\u{fe0f}".contains(letter) => {}
            _ => bare.extend(letter.to_lowercase()),
        }
    }
    bare
}

fn words<'t>(bare: &'t str, vocabulary: &'t CleanupVocabulary) -> Vec<&'t str> {
    let mut words = Vec::with_capacity(bare.len() / 4);
    words.extend(bare.split_ascii_whitespace().map(|word| vocabulary.corrected(word)));
    words
}
