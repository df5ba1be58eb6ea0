//! Where the words after an object put it.

use super::object::Object;
use super::{Vocabulary, noun};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// "In /tmp".
    Disk,
    /// "From the navbar".
    Elsewhere,
    /// "From getUser".
    Strange,
    Unsaid,
}

impl Place {
    /// Reads what follows the name of an object.
    pub fn of(rest: &[&str], vocabulary: &Vocabulary) -> Self {
        if vocabulary.destinations.begins(rest) && !vocabulary.purposes.occurs_in(rest) {
            return Self::Elsewhere;
        }
        let Some(at) = vocabulary.place_words.position(rest) else { return Self::Unsaid };
        let place = Object::parse(vocabulary.place_words.strip_all(&rest[at..]), vocabulary);
        // In "the files it left in the test", the place belongs to another verb.
        let is_own = (at == 0 || vocabulary.sources.begins(&rest[at..]))
            && !vocabulary.origins.occurs_in(&rest[..at]);
        let named = place.head.map(|head| Self::named(head, place.name, vocabulary));
        named.filter(|place| is_own || *place == Self::Disk).unwrap_or(Self::Unsaid)
    }

    fn named(head: &str, name: &[&str], vocabulary: &Vocabulary) -> Self {
        let is_folder = |word: &&str| {
            word.contains('/')
                || noun::points_to_disk(word, vocabulary)
                || vocabulary.junk_names.has(word)
        };
        if vocabulary.drives.occurs_in(name) {
            Self::Disk
        } else if vocabulary.neutral_places.has(head) || vocabulary.machines.has(head) {
            Self::Unsaid
        } else if noun::has_contents(head, vocabulary) {
            Self::Elsewhere
        } else if vocabulary.folder_names.has(head) || name.iter().any(is_folder) {
            Self::Disk
        } else {
            Self::Strange
        }
    }
}
