//! The `[[upstreams]]`, `[retry]`, `[timeouts]` and `[limits]` tables.

mod target;

use std::time::Duration;

use serde::{Deserialize, Serialize};
pub use target::{Choice, UpstreamSettings};

use crate::units::{Count, Size, Span};

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Retry {
    /// In all, across upstreams.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Commit {
    /// At the first text, reasoning or tool call.
    FirstToken,
    /// At the proper ending, so that a cut in mid-answer is retried too. For unattended agents.
    Complete,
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
    /// After this a streaming client gets its 200 and heartbeats, while attempts go on.
    pub hold_headers: Span,
    #[serde(deserialize_with = "Span::above_zero")]
    pub heartbeat: Span,
    /// After a signal to stop: not ready, but still accepting.
    pub drain_delay: Span,
    /// How long calls in flight then get.
    pub shutdown: Span,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            connect: Span::secs(10),
            first_token: Span::secs(300),
            idle: Span::secs(300),
            hold_headers: Span::secs(30),
            heartbeat: Span::secs(10),
            drain_delay: Span::secs(0),
            shutdown: Span::secs(120),
        }
    }
}

/// Sizes are measured after decoding.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Limits {
    pub request: Size,
    pub event: Size,
    /// What is held back before a commit, which is all of an answer that is not streamed.
    pub held_answer: Size,
    /// All requests and held answers together.
    pub buffered: Size,
    /// For a request's headers, and again for its body.
    #[serde(deserialize_with = "Span::above_zero")]
    pub read_request: Span,
    /// How long a client may take nothing of its answer.
    #[serde(deserialize_with = "Span::above_zero")]
    pub stalled_client: Span,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request: Size::mebibytes(64),
            event: Size::mebibytes(16),
            held_answer: Size::mebibytes(64),
            buffered: Size::mebibytes(1024),
            read_request: Span::secs(60),
            stalled_client: Span::secs(300),
        }
    }
}
