//! The `[[upstreams]]`, `[retry]`, `[timeouts]` and `[limits]` tables.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};

use super::address::BaseUrl;
use crate::units::{Count, Size, Span, read_scalar};

const DEFAULT_URL: &str = "https://llm.smoo.ai/v1";

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `url`")]
pub struct UpstreamSettings {
    /// Unset: the URL's host and port.
    #[serde(default, deserialize_with = "read_name")]
    pub name: Option<String>,
    pub url: BaseUrl,
    #[serde(skip)]
    pub is_default: bool,
}

impl UpstreamSettings {
    pub fn at(url: BaseUrl) -> Self {
        Self { name: None, url, is_default: false }
    }

    /// The upstream of a gateway that was given none.
    pub fn fallback() -> Result<Self, String> {
        Ok(Self { name: Some("smoo".to_owned()), url: DEFAULT_URL.parse()?, is_default: true })
    }

    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.url.authority())
    }
}

fn read_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    read_scalar(deserializer, "a name of 1 to 64 printable characters", |name| {
        let fits = (1..=64).contains(&name.len()) && !name.contains(char::is_control);
        fits.then(|| Some(name.to_owned()))
    })
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Retry {
    pub max_attempts: Count,
    /// Counts only attempts that ended in a doubtful failure.
    pub max_doubtful_attempts: Count,
    /// Doubles after each attempt, and jitter adds up to as much again: 200-400 ms, 400-800 ms, …
    pub initial_backoff: Span,
    pub max_backoff: Span,
    /// No attempt starts later than this after the first.
    pub deadline: Span,
    pub commit: Commit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Commit {
    FirstToken,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            max_attempts: Count(8),
            max_doubtful_attempts: Count(4),
            initial_backoff: Span(Duration::from_millis(200)),
            max_backoff: Span::secs(5),
            deadline: Span::secs(600),
            commit: Commit::FirstToken,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Timeouts {
    /// For DNS, TCP and TLS together.
    #[serde(deserialize_with = "Span::above_zero")]
    pub connect: Span,
    /// From an attempt's start. Keep-alives and opening events do not extend it.
    #[serde(deserialize_with = "Span::above_zero")]
    pub first_token: Span,
    /// The upstream's silence in mid-answer. Time spent on a slow client does not count.
    #[serde(deserialize_with = "Span::above_zero")]
    pub idle: Span,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { connect: Span::secs(10), first_token: Span::secs(300), idle: Span::secs(300) }
    }
}

/// All are measured after decoding.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Limits {
    pub request: Size,
    pub event: Size,
    /// What is held back before a commit, which is all of an answer that is not streamed.
    pub held_answer: Size,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request: Size::mebibytes(64),
            event: Size::mebibytes(16),
            held_answer: Size::mebibytes(64),
        }
    }
}
