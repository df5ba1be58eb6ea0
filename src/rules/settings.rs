//! The `[rules.NAME]` tables.

mod values;

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use values::{Extended, Note, Pattern};

use super::{cleanup, confirmation, wording};

/// Ordered from least to most effect.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Serialize,
    clap::ValueEnum,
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

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Rules {
    pub(super) cleanup: Cleanup,
    pub(super) confirmation: Confirmation,
    pub(super) rejected_outcome: RejectedOutcome,
    pub(super) step_check: StepCheck,
    #[serde(flatten)]
    pub(super) own: BTreeMap<String, CustomRule>,
}

/// Declares a rule's table, with each key's default.
macro_rules! table {
    ($name:ident { $($(#[$doc:meta])* $key:ident: $kind:ty = $default:expr,)* }) => {
        #[derive(Clone, Debug, Deserialize, Serialize)]
        #[serde(default, deny_unknown_fields, expecting = r#"a table with mode = "inject", "observe" or "off""#)]
        pub(super) struct $name {
            $($(#[$doc])* pub $key: $kind,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}

table!(Cleanup {
    mode: RuleMode = RuleMode::Inject,
    note: Note = wording::CLEANUP.into(),
    vocabulary: Extended<cleanup::Vocabulary> = Extended::default(),
});

table!(Confirmation {
    mode: RuleMode = RuleMode::Inject,
    note: Note = wording::CONFIRMATION.into(),
    /// Follows `note` while the open task is a cleanup.
    cleanup_note: Note = wording::CLEANUP_LIMITS.into(),
    quote: bool = false,
    vocabulary: Extended<confirmation::Vocabulary> = Extended::default(),
});

table!(RejectedOutcome {
    mode: RuleMode = RuleMode::Inject,
    tools: Vec<String> = ["decline_implementation", "already_done", "submit_outcome"].map(Into::into).into(),
    /// On a 4xx.
    note: Note = wording::REJECTED.into(),
    retry_note: Note = wording::NOT_DELIVERED.into(),
});

table!(StepCheck {
    mode: RuleMode = RuleMode::Observe,
    null_step: Note = wording::NULL_STEP.into(),
    ended_on_failure: Note = wording::ENDED_ON_FAILURE.into(),
    ended_on_refusal: Note = wording::ENDED_ON_REFUSAL.into(),
    unverified_claim: Note = wording::UNVERIFIED_CLAIM.into(),
});

/// An operator's rule.
#[derive(Clone, Debug, Serialize)]
pub(super) struct CustomRule {
    pub mode: RuleMode,
    pub pattern: Pattern,
    pub note: Note,
}

impl<'de> Deserialize<'de> for CustomRule {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table with a `pattern` and a `note`")]
        struct Written {
            mode: RuleMode,
            pattern: Option<Pattern>,
            note: Option<Note>,
        }

        let Written { mode, pattern: Some(pattern), note: Some(note) } =
            Written::deserialize(from)?
        else {
            return Err(de::Error::custom(
                "unknown rule, expected `cleanup`, `confirmation`, `rejected-outcome` or `step-check`; \
                one of your own needs a `pattern` and a `note`",
            ));
        };
        Ok(Self { mode, pattern, note })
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
                // It goes into a header, in a list with commas.
                own if !own.is_empty()
                    && own.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it)) =>
                {
                    self.own.insert(name, tables.next_value()?);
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
