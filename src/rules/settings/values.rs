//! The kinds of value in a rule's table.

use std::collections::BTreeMap;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Deserializer, Serialize};

use crate::rules::phrases::WordLists;
use crate::units::read_scalar;

const MAX_NOTE_LEN: usize = 2000;

/// The text of a note, without the `[Note: …]` around it.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct NoteText(pub String);

impl From<&str> for NoteText {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl TryFrom<String> for NoteText {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim().replace("\r\n", "\n");
        let bare =
            text.strip_prefix("[Note:").and_then(|it| it.strip_suffix(']')).unwrap_or(&text).trim();

        let fits = (1..=MAX_NOTE_LEN).contains(&bare.len());
        fits.then(|| bare.into())
            .ok_or_else(|| format!("expected 1 to {MAX_NOTE_LEN} bytes of text"))
    }
}

/// A custom rule's regular expression. It ignores case, and takes time linear in the text.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct RulePattern(pub Regex);

impl TryFrom<String> for RulePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        RegexBuilder::new(&text).case_insensitive(true).build().map(Self).map_err(|error| {
            format!(
                "expected a regular expression; {}",
                error.to_string().lines().last().unwrap_or_default()
            )
        })
    }
}

impl From<RulePattern> for String {
    fn from(pattern: RulePattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

/// The share of sessions, from 0 to 1, from which a rule withholds its note.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Holdout(pub f64);

impl<'de> Deserialize<'de> for Holdout {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        read_scalar(from, r#"a share from 0 to 1, such as 0.5 or "50%""#, |text| {
            let share = match text.strip_suffix('%') {
                Some(percent) => percent.trim().parse::<f64>().ok()? / 100.0,
                None => text.parse().ok()?,
            };
            (0.0..=1.0).contains(&share).then_some(Self(share))
        })
    }
}

/// How many times running the same tool call may be made.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RepeatLimit(pub usize);

impl<'de> Deserialize<'de> for RepeatLimit {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        read_scalar(from, "a whole number from 2 on", |text| {
            text.parse().ok().filter(|times| *times >= 2).map(Self)
        })
    }
}

/// The phrases that an operator adds to a vocabulary, by the name of their list.
type VocabularyAdditions = BTreeMap<String, Vec<String>>;

/// A vocabulary with what an operator has added to its lists.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(try_from = "VocabularyAdditions", into = "VocabularyAdditions", bound = "V: WordLists")]
pub struct ExtendedVocabulary<V> {
    pub lists: Arc<V>,
    additions: VocabularyAdditions,
}

impl<V: WordLists> TryFrom<VocabularyAdditions> for ExtendedVocabulary<V> {
    type Error = String;

    fn try_from(additions: VocabularyAdditions) -> Result<Self, String> {
        let mut lists = V::default();
        for (name, phrases) in &additions {
            let unknown =
                || format!("unknown list `{name}`, expected one of {}", V::NAMES.join(", "));
            let list = lists.list_mut(name).ok_or_else(unknown)?;
            for phrase in phrases {
                list.add(phrase);
            }
        }
        Ok(Self { lists: Arc::new(lists), additions })
    }
}

impl<V> From<ExtendedVocabulary<V>> for VocabularyAdditions {
    fn from(vocabulary: ExtendedVocabulary<V>) -> Self {
        vocabulary.additions
    }
}
