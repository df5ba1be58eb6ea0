//! The `[timeouts]` and `[limits]` tables.

use serde::{Deserialize, Serialize};

use crate::units::{Positive, Size, Span};

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Timeouts {
    /// For DNS, TCP and TLS together.
    #[serde(deserialize_with = "Span::above_zero")]
    pub connect: Span,
    /// From an attempt's start. Keep-alives and opening events do not extend it.
    #[serde(deserialize_with = "Span::above_zero")]
    pub first_token: Span,
    /// The upstream's silence in mid-answer. Hidden reasoning and a slow client do not count.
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
            first_token: Span::secs(1800),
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
    /// How many calls may wait for one upstream.
    pub queued: Positive,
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
            queued: Positive(20_000),
            read_request: Span::secs(60),
            stalled_client: Span::secs(300),
        }
    }
}
