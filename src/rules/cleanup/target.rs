//! What a deletion is aimed at: "the old logs", or "the log calls in the handler"?

use super::vocabulary::{
    CONTAINER_WORDS, CONTENTS, DISK_WORDS, FILE_NOUNS, FILLERS, FOLDER_NOUNS, IMAGE_NOUNS,
    JUNK_EXTENSIONS, JUNK_NAMES, JUNK_WORDS, LOCATIONS, OBJECT_ENDS, PREDICATES, PRONOUNS,
    PURPOSES, SOFTWARE_WORDS, SOURCE_EXTENSIONS, SOURCE_NAMES, SPARING,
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
        let head = object.iter().rev().find(|word| !FILLERS.has(word));
        // "The old test artifacts" are junk, where "the test files" are source.
        let is_source = names_software(object) && !JUNK_WORDS.occurs_in(object);
        let is_clause = PREDICATES.occurs_in(object) || object.first() == Some(&"or");
        if is_source || is_clause || names_software(place) || !is_on_disk(place) {
            return Some(Self::Other);
        }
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

    /// Whether cleaning these up can only mean deleting them, and not tidying them.
    pub fn is_junk(words: &[&str]) -> bool {
        let is_junk = |word: &&str| {
            [&JUNK_WORDS, &JUNK_NAMES, &DISK_WORDS, &PRONOUNS].iter().any(|list| list.has(word))
                || has_extension(word, &JUNK_EXTENSIONS)
                || word.split('/').any(|part| JUNK_WORDS.has(part) || JUNK_NAMES.has(part))
        };
        words.iter().any(is_junk)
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

/// Whether the words after an object leave it on a disk: "from the navbar" and "into Slack" do not.
fn is_on_disk(place: &[&str]) -> bool {
    let is_location = |word: &&str| {
        word.contains('/')
            || names_files(word, place)
            || [&LOCATIONS, &DISK_WORDS].iter().any(|list| list.has(word))
    };
    match place {
        ["into", ..] => false,
        ["to", purpose @ ..] => PURPOSES.begins(purpose),
        ["from" | "in" | "on" | "inside" | "at", rest @ ..] => rest.iter().any(is_location),
        _ => true,
    }
}

fn names_files(word: &str, context: &[&str]) -> bool {
    let is_qualified = match word {
        "space" | "room" | "storage" => {
            DISK_WORDS.occurs_in(context) || context.iter().any(|word| is_path(word))
        }
        _ => {
            IMAGE_NOUNS.has(word)
                && (CONTAINER_WORDS.occurs_in(context) || context.iter().any(|word| is_path(word)))
        }
    };
    let is_junk_file = has_extension(word, &JUNK_EXTENSIONS) && !SOURCE_NAMES.has(word);
    is_qualified || is_junk_file || FILE_NOUNS.has(word) || JUNK_NAMES.has(word) || is_path(word)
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
