//! The `[rules.NAME]` tables.

mod values;

use std::fmt;

use clap::ValueEnum;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use values::{ExtendedVocabulary, Holdout, NoteText, RepeatLimit, RulePattern};

use super::cleanup::CleanupVocabulary;
use super::confirmation::ConfirmationVocabulary;
use super::{Rules, wording};

/// What a rule does when it fires, ordered from least to most effect.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum RuleMode {
    /// The prompt goes untouched.
    Off,
    /// The record says what would have fired, and the prompt goes untouched.
    Observe,
    /// Notes are added.
    #[default]
    Inject,
}

/// Declares a rule's table, with each key's default. Every rule also has a `holdout`.
macro_rules! table {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $key:ident: $kind:ty = $default:expr,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Deserialize, Serialize)]
        #[serde(default, deny_unknown_fields, expecting = r#"a table with mode = "inject", "observe" or "off""#)]
        pub(super) struct $name {
            $($(#[$doc])* pub $key: $kind,)*
            pub holdout: Holdout,
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* holdout: Holdout::default() }
            }
        }
    };
}

table! {
    /// The settings of `cleanup`, which fires when the whole job is deleting files.
    CleanupRule {
        mode: RuleMode = RuleMode::Inject,
        note: NoteText = wording::CLEANUP.into(),
        vocabulary: ExtendedVocabulary<CleanupVocabulary> = ExtendedVocabulary::default(),
    }
}

table! {
    /// The settings of `confirmation`, which fires when the human approves a plan.
    ConfirmationRule {
        mode: RuleMode = RuleMode::Inject,
        note: NoteText = wording::CONFIRMATION.into(),
        /// Follows `note` while the open task is a cleanup.
        cleanup_note: NoteText = wording::CLEANUP_LIMITS.into(),
        quote: bool = false,
        vocabulary: ExtendedVocabulary<ConfirmationVocabulary> = ExtendedVocabulary::default(),
    }
}

table! {
    /// The settings of `rejected-outcome`, which fires when a call of one of `tools` fails.
    RejectedOutcomeRule {
        mode: RuleMode = RuleMode::Inject,
        tools: Vec<String> =
            ["decline_implementation", "already_done", "submit_outcome"].map(Into::into).into(),
        /// On a 4xx.
        note: NoteText = wording::REJECTED.into(),
        retry_note: NoteText = wording::NOT_DELIVERED.into(),
    }
}

table! {
    /// The settings of `step-check`, which fires when a step's calls do not show it to be done.
    StepCheckRule {
        mode: RuleMode = RuleMode::Observe,
        null_step: NoteText = wording::NULL_STEP.into(),
        ended_on_failure: NoteText = wording::ENDED_ON_FAILURE.into(),
        ended_on_refusal: NoteText = wording::ENDED_ON_REFUSAL.into(),
        unverified_claim: NoteText = wording::UNVERIFIED_CLAIM.into(),
    }
}

table! {
    /// The settings of `loop`, which fires when a tool call and its result repeat.
    LoopRule {
        mode: RuleMode = RuleMode::Observe,
        note: NoteText = wording::LOOP.into(),
        /// Calls are refused from this many times running.
        stop_after: Option<RepeatLimit> = None,
    }
}

/// An operator's own rule, which adds a note to each human turn that matches a pattern.
#[derive(Clone, Debug, Serialize)]
pub(super) struct CustomRule {
    pub mode: RuleMode,
    pub pattern: RulePattern,
    pub note: NoteText,
    pub holdout: Holdout,
}

impl<'de> Deserialize<'de> for CustomRule {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        /// The table as it is written, in which a required key may be missing.
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table with a `pattern` and a `note`")]
        struct RawCustomRule {
            mode: RuleMode,
            pattern: Option<RulePattern>,
            note: Option<NoteText>,
            holdout: Holdout,
        }

        let RawCustomRule { mode, pattern: Some(pattern), note: Some(note), holdout } =
            RawCustomRule::deserialize(from)?
        else {
            return Err(de::Error::custom(
                "unknown rule, expected `cleanup`, `confirmation`, `rejected-outcome`, `step-check` or `loop`; \
                one of your own needs a `pattern` and a `note`",
            ));
        };
        Ok(Self { mode, pattern, note, holdout })
    }
}

/// By hand, since serde's `flatten` would lose an error's line and key.
impl<'de> Deserialize<'de> for Rules {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Rules {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut tables: A) -> Result<Self, A::Error> {
        while let Some(name) = tables.next_key::<String>()? {
            match name.as_str() {
                "cleanup" => self.cleanup = tables.next_value()?,
                "confirmation" => self.confirmation = tables.next_value()?,
                "rejected-outcome" => self.rejected_outcome = tables.next_value()?,
                "step-check" => self.step_check = tables.next_value()?,
                "loop" => self.loops = tables.next_value()?,
                _ if is_valid_name(&name) => {
                    self.custom.insert(name, tables.next_value()?);
                }
                _ => {
                    return Err(de::Error::custom(
                        "a rule's name may hold letters, digits, `-` and `_`",
                    ));
                }
            }
        }
        Ok(self)
    }
}

/// A rule's name goes into a header, in a list with commas.
fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
}
