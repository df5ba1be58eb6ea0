//! The `[timeouts]` and `[limits]` tables.

use serde::{Deserialize, Serialize};

use crate::units::{ConfigDuration, Positive, Size};

/// The `[timeouts]` table.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Timeouts {
    /// For DNS, TCP and TLS together.
    #[serde(deserialize_with = "ConfigDuration::above_zero")]
    pub connect: ConfigDuration,
    /// From an attempt's start. Keep-alives and opening events do not extend it.
    #[serde(deserialize_with = "ConfigDuration::above_zero")]
    pub first_token: ConfigDuration,
    /// The upstream's silence in mid-answer. Hidden reasoning and a slow client do not count.
    #[serde(deserialize_with = "ConfigDuration::above_zero")]
    pub idle: ConfigDuration,
    /// After this a streaming client gets its 200 and heartbeats, while attempts go on.
    pub hold_headers: ConfigDuration,
    #[serde(deserialize_with = "ConfigDuration::above_zero")]
    pub heartbeat: ConfigDuration,
    /// After a signal to stop: not ready, but still accepting.
    pub drain_delay: ConfigDuration,
    /// How long calls in flight then get.
    pub shutdown: ConfigDuration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            connect: ConfigDuration::secs(10),
            first_token: ConfigDuration::secs(1800),
            idle: ConfigDuration::secs(300),
            hold_headers: ConfigDuration::secs(30),
            heartbeat: ConfigDuration::secs(10),
            drain_delay: ConfigDuration::secs(0),
            shutdown: ConfigDuration::secs(120),
        }
    }
}

/// The `[limits]` table. Sizes are measured after decoding.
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
    #[serde(deserialize_with = "ConfigDuration::above_zero")]
    pub read_request: ConfigDuration,
    /// How long a client may take nothing of its answer.
    #[serde(deserialize_with = "ConfigDuration::above_zero")]
    pub stalled_client: ConfigDuration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request: Size::mebibytes(64),
            event: Size::mebibytes(16),
            held_answer: Size::mebibytes(64),
            buffered: Size::mebibytes(1024),
            queued: Positive(20_000),
            read_request: ConfigDuration::secs(60),
            stalled_client: ConfigDuration::secs(300),
        }
    }
}
