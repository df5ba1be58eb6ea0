//! Takes apart the words after a verb of deleting.

use super::noun::{self, NounKind};
use crate::rules::cleanup::CleanupVocabulary;

/// The object of a verb of deleting, split into its name and the rest: "the old logs | in /var/log".
pub struct ObjectPhrase<'s> {
    pub name: &'s [&'s str],
    pub rest: &'s [&'s str],
    /// The word that says what it is: "logs".
    pub head: Option<&'s str>,
}

impl<'s> ObjectPhrase<'s> {
    pub fn parse(words: &'s [&'s str], vocabulary: &CleanupVocabulary) -> Self {
        // What the user spares is often source, and says nothing of the target.
        let words = vocabulary.exceptions.before(words);
        let words = vocabulary.portions.strip_all(words);
        let (name, rest) = words.split_at(name_len(words, vocabulary));
        Self { name, rest, head: head(name, vocabulary) }
    }

    /// Whether any word of the name is of a kind.
    pub fn names(&self, is_kind: fn(NounKind) -> bool, vocabulary: &CleanupVocabulary) -> bool {
        self.name.iter().any(|word| is_kind(NounKind::of(word, vocabulary)))
    }
}

fn name_len(words: &[&str], vocabulary: &CleanupVocabulary) -> usize {
    if let [first, next, ..] = words
        && vocabulary.contents.has(first)
        && !NounKind::of(next, vocabulary).is_software()
    {
        return 1;
    }

    // Before any noun, "that" is a determiner and "older" an adjective.
    let is_modifier =
        |word: &&&str| vocabulary.determiners.has(word) || vocabulary.adjectives.has(word);
    let start = words.iter().take_while(is_modifier).count();
    vocabulary.object_ends.position(&words[start..]).map_or(words.len(), |end| start + end)
}

fn head<'s>(name: &[&'s str], vocabulary: &CleanupVocabulary) -> Option<&'s str> {
    let is_filler = |word: &str| vocabulary.fillers.has(word) || word.parse::<u32>().is_ok();
    let last = name.iter().copied().rfind(|word| !is_filler(word))?;
    let names_a_tool = ["er", "or", "tion"].iter().any(|ending| last.ends_with(ending));
    if names_a_tool || NounKind::of(last, vocabulary) != NounKind::Unknown {
        return Some(last);
    }

    // A plural seldom describes what follows, short of "the logs viewer": "the files npm made".
    let is_plural = |word: &&str| {
        word.ends_with('s')
            && matches!(NounKind::of(word, vocabulary), NounKind::Files | NounKind::Store)
    };
    name.iter().copied().find(is_plural).or(Some(last))
}

/// Where an object is, according to the words after its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectPlace {
    /// "In /tmp".
    Disk,
    /// "From the navbar".
    Elsewhere,
    /// "From getUser".
    Unrecognised,
    Unspecified,
}

impl ObjectPlace {
    /// Reads what follows the name of an object.
    pub fn of(rest: &[&str], vocabulary: &CleanupVocabulary) -> Self {
        if vocabulary.destinations.begins(rest) && !vocabulary.purposes.occurs_in(rest) {
            return Self::Elsewhere;
        }

        let Some(at) = vocabulary.place_words.position(rest) else { return Self::Unspecified };
        let place = ObjectPhrase::parse(vocabulary.place_words.strip_all(&rest[at..]), vocabulary);

        // In "the files it left in the test", the place belongs to another verb.
        let is_own = (at == 0 || vocabulary.sources.begins(&rest[at..]))
            && !vocabulary.origins.occurs_in(&rest[..at]);
        let named = place.head.map(|head| Self::named(head, place.name, vocabulary));
        named.filter(|place| is_own || *place == Self::Disk).unwrap_or(Self::Unspecified)
    }

    fn named(head: &str, name: &[&str], vocabulary: &CleanupVocabulary) -> Self {
        let is_folder = |word: &&str| {
            word.contains('/')
                || noun::points_to_disk(word, vocabulary)
                || vocabulary.junk_names.has(word)
        };

        if vocabulary.drives.occurs_in(name) {
            Self::Disk
        } else if name.ends_with(&["git", head]) && vocabulary.neutral_places.has(head) {
            // To remove files from "the git repo" is mostly to stop tracking them.
            Self::Elsewhere
        } else if vocabulary.neutral_places.has(head) || vocabulary.machines.has(head) {
            Self::Unspecified
        } else if noun::has_contents(head, vocabulary) {
            Self::Elsewhere
        } else if vocabulary.folder_names.has(head) || name.iter().any(is_folder) {
            Self::Disk
        } else {
            Self::Unrecognised
        }
    }
}
