//! What a deletion is aimed at: "the old logs", or "the log calls in the handler"?

use super::vocabulary::{
    CONTAINER_WORDS, CONTENTS, DISK_WORDS, FILE_NOUNS, FILLERS, FOLDER_NOUNS, IMAGE_NOUNS,
    JUNK_EXTENSIONS, JUNK_NAMES, OBJECT_ENDS, PREDICATES, PRONOUNS, SOFTWARE_WORDS,
    SOURCE_EXTENSIONS, SOURCE_NAMES, SPARING,
};
use crate::rules::phrases::Phrases;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Files,
    Other,
}

impl Target {
    /// Reads the words after a verb of deleting. `topic` is what a pronoun stands for.
    pub fn of(words: &[&str], topic: Option<Self>) -> Option<Self> {
        // What the user spares is often source, and says nothing of the target.
        let words = &words[..SPARING.position(words).unwrap_or(words.len())];
        let object = &words[..OBJECT_ENDS.position(words).unwrap_or(words.len())];
        let place = &words[object.len()..];
        if names_software(words) || PREDICATES.occurs_in(object) {
            return Some(Self::Other);
        }
        let head = object.iter().rev().find(|word| !FILLERS.has(word));
        let is_folder =
            |word: &&str| is_path(word) || FOLDER_NOUNS.has(word) || JUNK_NAMES.has(word);
        match head {
            Some(head) if CONTENTS.has(head) && place.iter().any(is_folder) => Some(Self::Files),
            Some(head) if !PRONOUNS.has(head) => {
                Some(if names_files(head, words) { Self::Files } else { Self::Other })
            }
            _ if place.iter().any(|word| is_path(word)) => Some(Self::Files),
            Some(_) => topic,
            None => None,
        }
    }

    pub fn mentioned_in(words: &[&str]) -> Option<Self> {
        if names_software(words) {
            Some(Self::Other)
        } else {
            let is_topic = |word: &&str| DISK_WORDS.has(word) || names_files(word, words);
            words.iter().any(is_topic).then_some(Self::Files)
        }
    }
}

fn names_files(word: &str, context: &[&str]) -> bool {
    let is_qualified = match word {
        "space" | "room" | "storage" => {
            DISK_WORDS.occurs_in(context) || context.iter().any(|word| is_path(word))
        }
        _ => IMAGE_NOUNS.has(word) && CONTAINER_WORDS.occurs_in(context),
    };
    is_qualified
        || FILE_NOUNS.has(word)
        || JUNK_NAMES.has(word)
        || is_path(word)
        || has_extension(word, &JUNK_EXTENSIONS)
}

fn names_software(words: &[&str]) -> bool {
    SOFTWARE_WORDS.occurs_in(words)
        || words.iter().any(|word| {
            SOURCE_NAMES.has(word) || word.contains("()") || has_extension(word, &SOURCE_EXTENSIONS)
        })
}

/// A folder by its form. A bare `/users` may as well be a route, so a root must be a known one.
fn is_path(word: &str) -> bool {
    const ROOTS: [&str; 10] =
        ["~/", "./", "/tmp", "/var/", "/home/", "/srv/", "/mnt/", "/opt/", "/data", "%temp%"];
    word.len() > 1 && (word.ends_with('/') || ROOTS.iter().any(|root| word.starts_with(root)))
}

fn has_extension(word: &str, extensions: &Phrases) -> bool {
    word.rsplit_once('.').is_some_and(|(_, extension)| extensions.has(extension))
}
