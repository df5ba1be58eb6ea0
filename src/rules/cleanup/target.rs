//! What a deletion is aimed at: "the old logs", or "the log calls in the handler"?

use super::CleanupVocabulary;
use super::pasted::QUOTATION;
use super::syntax::noun::{self, NounKind};
use super::syntax::object::{ObjectPhrase, ObjectPlace};
use crate::rules::sentences::{fold, sentences};

/// What a deletion is aimed at: files, or something else, such as code or rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeletionTarget {
    Files,
    Other,
    #[default]
    Unknown,
}

impl DeletionTarget {
    /// Reads the words after a verb of deleting.
    pub fn of(words: &[&str], context: TextContext, vocabulary: &CleanupVocabulary) -> Self {
        let object = ObjectPhrase::parse(words, vocabulary);
        let place = ObjectPlace::of(object.rest, vocabulary);
        if place == ObjectPlace::Elsewhere || vocabulary.false_friends.occurs_in(object.name) {
            return Self::Other;
        }

        let last_two = &object.name[object.name.len().saturating_sub(2)..];
        let ends_in_two_word_noun = last_two.len() == 2
            && vocabulary.file_nouns.strip(last_two).is_some_and(<[_]>::is_empty);
        if ends_in_two_word_noun {
            return Self::Files;
        }

        match object.head {
            None if context.has_disk => Self::Files,
            Some(head) if vocabulary.contents.has(head) && place == ObjectPlace::Disk => {
                Self::Files
            }
            Some(head) if !vocabulary.pronouns.has(head) => {
                Self::of_noun(head, &object, place, context, vocabulary)
            }
            _ if object.names(NounKind::is_software, vocabulary) => Self::Other,
            _ if place == ObjectPlace::Unrecognised && !context.has_disk => Self::Unknown,
            _ if context.topic == Self::Unknown => context.topic_of(words, vocabulary),
            _ => context.topic,
        }
    }

    fn of_noun(
        head: &str,
        object: &ObjectPhrase<'_>,
        place: ObjectPlace,
        context: TextContext,
        vocabulary: &CleanupVocabulary,
    ) -> Self {
        let is_junk = object.name.iter().any(|it| *it != head && noun::marks_junk(it, vocabulary));
        let has_maker = vocabulary.file_makers.occurs_in(object.name)
            || vocabulary.file_makers.occurs_in(object.rest);
        let is_near_files = context.has_files || has_maker;

        let is_files = match (NounKind::of(head, vocabulary), place) {
            (NounKind::Other, _) => return Self::Other,
            (NounKind::Unknown, _) => {
                return Self::of_unknown(head, object, place, context, vocabulary);
            }
            (NounKind::Files, _)
            | (NounKind::Store, ObjectPlace::Unspecified)
            | (_, ObjectPlace::Disk) => true,
            (NounKind::Source, _) => is_junk,
            (NounKind::Store, _) | (NounKind::Media, ObjectPlace::Unrecognised) => is_near_files,
            (NounKind::Media, _) => {
                is_near_files || is_junk || context.topic != Self::Other && may_name_files(head)
            }
            (NounKind::Vague, ObjectPlace::Unrecognised) => context.has_disk,
            (NounKind::Vague, _) => {
                is_near_files
                    || object
                        .names(|it| matches!(it, NounKind::Store | NounKind::Media), vocabulary)
            }
        };
        if is_files { Self::Files } else { Self::Unknown }
    }

    /// Judges a noun that is in no list, by its place and the context alone.
    fn of_unknown(
        head: &str,
        object: &ObjectPhrase<'_>,
        place: ObjectPlace,
        context: TextContext,
        vocabulary: &CleanupVocabulary,
    ) -> Self {
        let is_on_disk = match place {
            _ if object.names(NounKind::is_software, vocabulary) => return Self::Other,
            ObjectPlace::Unrecognised if !context.has_disk => return Self::Other,
            ObjectPlace::Disk => !noun::is_in_source(object.rest, vocabulary),
            _ => context.has_disk && context.topic == Self::Files,
        };
        if is_on_disk && may_name_files(head) { Self::Files } else { Self::Unknown }
    }
}

/// Files come in numbers, or else have a name that is no plain word.
fn may_name_files(word: &str) -> bool {
    let is_plain = word == QUOTATION || word.bytes().all(|byte| byte.is_ascii_lowercase());
    word.ends_with('s') || !is_plain
}

/// What the rest of a text is about, used to judge an object that is ambiguous by itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextContext {
    /// What "it" or "them" would mean at this point.
    pub topic: DeletionTarget,
    /// The text names a disk, a size or a path somewhere.
    pub has_disk: bool,
    /// The text names a disk, or at least a machine or files.
    pub has_files: bool,
}

impl TextContext {
    /// Pasted output counts here: a listing of a full disk gives as much context as words do.
    pub fn of(text: &str, vocabulary: &CleanupVocabulary) -> Self {
        let folded = fold(&text.replace("```", "\n").replace('>', " "));
        let words: Vec<&str> = sentences(&folded).into_iter().flat_map(|it| it.words).collect();

        // A relative path into the source is cited as often for what its code does.
        let is_disk = |word: &&str| {
            let is_source =
                !word.starts_with(['/', '~']) && noun::is_in_source(&[word], vocabulary);
            noun::points_to_disk(word, vocabulary) && !is_source
        };
        let has_disk = words.iter().any(is_disk);
        let has_files = has_disk
            || vocabulary.machines.occurs_in(&words)
            || words.iter().any(|it| NounKind::of(it, vocabulary) == NounKind::Files);

        Self {
            topic: if has_disk { DeletionTarget::Files } else { DeletionTarget::Unknown },
            has_disk,
            has_files,
        }
    }

    /// Takes what `words` speak of as the new topic.
    pub fn follow(&mut self, words: &[&str], vocabulary: &CleanupVocabulary) {
        // "I checked the config" is an aside in a text about a disk.
        let is_aside = self.has_disk && vocabulary.actors.begins(words);
        match self.topic_of(words, vocabulary) {
            DeletionTarget::Unknown => {}
            DeletionTarget::Other if is_aside => {}
            topic => self.topic = topic,
        }
    }

    pub fn topic_of(self, words: &[&str], vocabulary: &CleanupVocabulary) -> DeletionTarget {
        let has = |words: &[&str], is: fn(NounKind) -> bool| {
            words.iter().any(|word| is(NounKind::of(word, vocabulary)))
        };

        let has_disk = words.iter().any(|word| noun::points_to_disk(word, vocabulary));
        let has_software = has(words, NounKind::is_software);
        let media_are_files =
            (self.has_files && !has_software) || vocabulary.file_makers.occurs_in(words);
        let has_files = has(words, |noun| matches!(noun, NounKind::Files | NounKind::Store))
            || has(words, |noun| noun == NounKind::Media) && !has_software
            || media_are_files && has(words, NounKind::may_be_files);

        // In "these files are full of old comments", the comments are the topic.
        let contents = vocabulary.containing.position(words).map_or(&[][..], |at| &words[at..]);
        let is_about_contents =
            has(contents, NounKind::is_software) && !has(contents, NounKind::may_be_files);

        if is_about_contents || vocabulary.false_friends.occurs_in(words) {
            DeletionTarget::Other
        } else if has_disk || has_files {
            DeletionTarget::Files
        } else if has_software {
            DeletionTarget::Other
        } else {
            DeletionTarget::Unknown
        }
    }
}
