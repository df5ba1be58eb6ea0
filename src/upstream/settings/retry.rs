//! The `[retry]` table.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::units::{ConfigDuration, Count, read_scalar, read_word};
use crate::upstream::failure::FailureRule;

/// The `[retry]` table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct RetrySettings {
    /// In all, across upstreams. Unset: no count ends a call.
    pub max_attempts: Option<Count>,
    /// Counts only attempts that ended in a doubtful failure.
    pub max_doubtful_attempts: Option<Count>,
    /// Doubles after each attempt, and jitter adds up to as much again: 200-400 ms, 400-800 ms, …
    pub initial_backoff: ConfigDuration,
    /// Unset: five seconds, but longer after attempts that may have been billed.
    pub max_backoff: Option<ConfigDuration>,
    /// No attempt starts later than this after the call has.
    pub deadline: ConfigDuration,
    #[serde(deserialize_with = "read_word")]
    pub commit: CommitMode,
    pub hedge_after: HedgeAfter,
    /// Whether a call is sent again with a tuning parameter mended, if an upstream rejects that.
    pub repair: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<FailureRule>,
}

impl Default for RetrySettings {
    fn default() -> Self {
        Self {
            max_attempts: None,
            max_doubtful_attempts: None,
            initial_backoff: ConfigDuration(Duration::from_millis(200)),
            max_backoff: None,
            deadline: ConfigDuration::secs(600),
            commit: CommitMode::Auto,
            hedge_after: HedgeAfter::Auto,
            repair: true,
            rules: Vec::new(),
        }
    }
}

/// When a stream begins to reach its client, after which nothing is retried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum CommitMode {
    /// As first-token, but as complete while the upstream has lately been cutting its answers.
    Auto,
    /// At the first text, reasoning or tool call.
    FirstToken,
    /// At the proper ending, so that a cut in mid-answer is retried too. For unattended agents.
    Complete,
}

/// How long a stream may send nothing at all before another attempt starts beside it.
#[derive(Clone, Copy, Debug)]
pub enum HedgeAfter {
    /// Far longer than that upstream and model usually take.
    Auto,
    Off,
    Fixed(ConfigDuration),
}

impl<'de> Deserialize<'de> for HedgeAfter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let allowed = r#""auto", "off" or a time above zero, such as "30s""#;
        read_scalar(deserializer, allowed, |text| match &*text.to_lowercase() {
            "auto" => Some(Self::Auto),
            "off" => Some(Self::Off),
            time => ConfigDuration::parse(time).filter(|span| !span.0.is_zero()).map(Self::Fixed),
        })
    }
}

impl Serialize for HedgeAfter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Auto => serializer.serialize_str("auto"),
            Self::Off => serializer.serialize_str("off"),
            Self::Fixed(time) => time.serialize(serializer),
        }
    }
}
