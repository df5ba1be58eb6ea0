//! What a deletion is aimed at: "the old logs", or "the log calls in the handler"?

use super::Vocabulary;
use super::noun::{self, Noun};
use super::object::{Object, ObjectPlace};
use crate::rules::sentences::{fold, sentences};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeletionTarget {
    Files,
    Other,
    #[default]
    Unknown,
}

impl DeletionTarget {
    /// Reads the words after a verb of deleting.
    pub fn of(words: &[&str], setting: TextContext, vocabulary: &Vocabulary) -> Self {
        let object = Object::parse(words, vocabulary);
        let place = ObjectPlace::of(object.rest, vocabulary);
        if place == ObjectPlace::Elsewhere || vocabulary.false_friends.occurs_in(object.name) {
            return Self::Other;
        }
        let last_two = &object.name[object.name.len().saturating_sub(2)..];
        match object.head {
            _ if matches!(
                (last_two, vocabulary.file_nouns.strip(last_two)),
                ([_, _], Some([]))
            ) =>
            {
                Self::Files
            }
            None if setting.has_disk => Self::Files,
            Some(head) if vocabulary.contents.has(head) && place == ObjectPlace::Disk => {
                Self::Files
            }
            Some(head) if !vocabulary.pronouns.has(head) => {
                Self::of_noun(head, &object, place, setting, vocabulary)
            }
            _ if object.names(Noun::is_software, vocabulary) => Self::Other,
            _ if place == ObjectPlace::Strange && !setting.has_disk => Self::Unknown,
            _ if setting.topic == Self::Unknown => setting.topic_of(words, vocabulary),
            _ => setting.topic,
        }
    }

    fn of_noun(
        head: &str,
        object: &Object<'_>,
        place: ObjectPlace,
        setting: TextContext,
        vocabulary: &Vocabulary,
    ) -> Self {
        let is_junk = object.name.iter().any(|it| *it != head && noun::marks_junk(it, vocabulary));
        let has_maker = vocabulary.file_makers.occurs_in(object.name)
            || vocabulary.file_makers.occurs_in(object.rest);
        let is_near_files = setting.has_files || has_maker;
        let is_files = match (Noun::of(head, vocabulary), place) {
            (Noun::Other, _) => return Self::Other,
            (Noun::Unknown, _) => {
                return Self::of_unknown(head, object, place, setting, vocabulary);
            }
            (Noun::Files, _) | (Noun::Store, ObjectPlace::Unsaid) | (_, ObjectPlace::Disk) => true,
            (Noun::Source, _) => is_junk,
            (Noun::Store, _) | (Noun::Media, ObjectPlace::Strange) => is_near_files,
            (Noun::Media, _) => {
                is_near_files || is_junk || setting.topic != Self::Other && may_name_files(head)
            }
            (Noun::Vague, ObjectPlace::Strange) => setting.has_disk,
            (Noun::Vague, _) => {
                is_near_files
                    || object.names(|it| matches!(it, Noun::Store | Noun::Media), vocabulary)
            }
        };
        if is_files { Self::Files } else { Self::Unknown }
    }

    /// A word that no list knows has only its place and the setting to speak for it.
    fn of_unknown(
        head: &str,
        object: &Object<'_>,
        place: ObjectPlace,
        setting: TextContext,
        vocabulary: &Vocabulary,
    ) -> Self {
        let is_on_disk = match place {
            _ if object.names(Noun::is_software, vocabulary) => return Self::Other,
            ObjectPlace::Strange if !setting.has_disk => return Self::Other,
            ObjectPlace::Disk => !noun::is_in_source(object.rest, vocabulary),
            _ => setting.has_disk && setting.topic == Self::Files,
        };
        if is_on_disk && may_name_files(head) { Self::Files } else { Self::Unknown }
    }
}

/// Files come in numbers, or else have a name that is no plain word.
fn may_name_files(word: &str) -> bool {
    word.ends_with('s') || !word.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// What the rest of a text lends to an object that does not speak for itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextContext {
    /// What "it" or "them" would mean by now.
    pub topic: DeletionTarget,
    /// The text names a disk, a size or a path somewhere.
    pub has_disk: bool,
    /// The text names a disk, or at least a machine or files.
    pub has_files: bool,
}

impl TextContext {
    /// Pasted output counts here: a listing of a full disk sets the scene as well as words do.
    pub fn of(text: &str, vocabulary: &Vocabulary) -> Self {
        let folded = fold(&text.replace("```", "\n").replace('>', " "));
        let words: Vec<&str> = sentences(&folded).into_iter().flat_map(|it| it.words).collect();
        let has_disk = words.iter().any(|word| noun::points_to_disk(word, vocabulary));
        let has_files = has_disk
            || vocabulary.machines.occurs_in(&words)
            || words.iter().any(|it| Noun::of(it, vocabulary) == Noun::Files);
        Self {
            topic: if has_disk { DeletionTarget::Files } else { DeletionTarget::Unknown },
            has_disk,
            has_files,
        }
    }

    /// Takes what `words` speak of as the new topic.
    pub fn follow(&mut self, words: &[&str], vocabulary: &Vocabulary) {
        // "I checked the config" is an aside in a text about a disk.
        let is_aside = self.has_disk && vocabulary.actors.begins(words);
        match self.topic_of(words, vocabulary) {
            DeletionTarget::Unknown => {}
            DeletionTarget::Other if is_aside => {}
            topic => self.topic = topic,
        }
    }

    pub fn topic_of(self, words: &[&str], vocabulary: &Vocabulary) -> DeletionTarget {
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
            DeletionTarget::Other
        } else if has_disk || has_files {
            DeletionTarget::Files
        } else if has(words, Noun::is_software) {
            DeletionTarget::Other
        } else {
            DeletionTarget::Unknown
        }
    }
}
