//! What the rest of a text lends to an object that does not speak for itself.

use super::Vocabulary;
use super::noun::{self, Noun};
use super::target::Target;
use crate::rules::sentences::{fold, sentences};

#[derive(Clone, Copy, Debug, Default)]
pub struct Setting {
    /// What "it" or "them" would mean by now.
    pub topic: Target,
    /// The text names a disk, a size or a path somewhere.
    pub has_disk: bool,
    /// The text names a disk, or at least a machine or files.
    pub has_files: bool,
}

impl Setting {
    /// Pasted output counts here: a listing of a full disk sets the scene as well as words do.
    pub fn of(text: &str, vocabulary: &Vocabulary) -> Self {
        let folded = fold(&text.replace("```", "\n").replace('>', " "));
        let words: Vec<&str> = sentences(&folded).into_iter().flat_map(|it| it.words).collect();
        let has_disk = words.iter().any(|word| noun::points_to_disk(word, vocabulary));
        let has_files = has_disk
            || vocabulary.machines.occurs_in(&words)
            || words.iter().any(|it| Noun::of(it, vocabulary) == Noun::Files);
        Self { topic: if has_disk { Target::Files } else { Target::Unknown }, has_disk, has_files }
    }

    /// Takes what `words` speak of as the new topic.
    pub fn follow(&mut self, words: &[&str], vocabulary: &Vocabulary) {
        // "I checked the config" is an aside in a text about a disk.
        let is_aside = self.has_disk && vocabulary.actors.begins(words);
        match self.topic_of(words, vocabulary) {
            Target::Unknown => {}
            Target::Other if is_aside => {}
            topic => self.topic = topic,
        }
    }

    pub fn topic_of(self, words: &[&str], vocabulary: &Vocabulary) -> Target {
        let has = |words: &[&str], is: fn(Noun) -> bool| {
            words.iter().any(|word| is(Noun::of(word, vocabulary)))
        };
        let has_disk = words.iter().any(|word| noun::points_to_disk(word, vocabulary));
        let media_are_files = self.has_files || vocabulary.file_makers.occurs_in(words);
        let has_files = has(words, |noun| matches!(noun, Noun::Files | Noun::Store))
            || has(words, |noun| noun == Noun::Media) && !has(words, Noun::is_software)
            || media_are_files && has(words, Noun::may_be_files);
        // In "these files are full of old comments", the comments are the topic.
        let contents = vocabulary.containing.position(words).map_or(&[][..], |at| &words[at..]);
        let is_about_contents =
            has(contents, Noun::is_software) && !has(contents, Noun::may_be_files);
        if is_about_contents || vocabulary.false_friends.occurs_in(words) {
            Target::Other
        } else if has_disk || has_files {
            Target::Files
        } else if has(words, Noun::is_software) {
            Target::Other
        } else {
            Target::Unknown
        }
    }
}
