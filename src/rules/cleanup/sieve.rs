//! A quick way to see that a text orders no deletion, which is true of most.
//!
//! Every way in which [`super::act`] finds one needs some phrase. This looks for those phrases alone,
//! wherever they stand and without regard to punctuation, so it errs only towards "may be".

use super::{Vocabulary, wish};
use crate::rules::phrases::Phrases;

#[derive(Debug)]
pub struct Prefilter {
    enough: Phrases,
    /// With one of [`wish::PARTICLES`] somewhere after them.
    taking: Phrases,
    /// With "go" right after them.
    modals: Phrases,
}

impl Prefilter {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let join = |lists: &[&Phrases]| {
            let mut joined = Phrases::default();
            for phrase in lists.iter().flat_map(|list| list.iter()) {
                let phrase = bare(&phrase.join(" "));
                joined.add(&words(&phrase, vocabulary).join(" "));
            }
            joined
        };
        let Vocabulary {
            delete_verbs,
            gone,
            cleanup_commands,
            cleaning_subcommands,
            deleting_arguments,
            ..
        } = vocabulary;
        Self {
            enough: join(&[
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

    pub fn may_be_cleanup(&self, text: &str, vocabulary: &Vocabulary) -> bool {
        let text = bare(text);
        let words = words(&text, vocabulary);
        let has_gone = |at: usize| {
            (at.saturating_sub(4)..at).any(|from| self.modals.strip(&words[from..at]).is_some())
        };
        let last_particle = words.iter().rposition(|word| wish::PARTICLES.contains(word));
        last_particle.is_some_and(|at| self.taking.occurs_in(&words[..at]))
            || words.iter().enumerate().any(|(at, word)| {
                self.enough.begins(&words[at..])
                    || word.strip_suffix('s').is_some_and(|verb| self.enough.has(verb))
                    || word.starts_with("vacuum")
                    || (*word == "go" && has_gone(at))
            })
    }
}

/// In lower case, and without ASCII's punctuation or typographic quotes.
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

fn words<'t>(bare: &'t str, vocabulary: &'t Vocabulary) -> Vec<&'t str> {
    let mut words = Vec::with_capacity(bare.len() / 4);
    words.extend(bare.split_ascii_whitespace().map(|word| vocabulary.corrected(word)));
    words
}
