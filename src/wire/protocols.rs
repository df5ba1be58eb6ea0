//! What the client speaks, and what the upstream speaks.

use bytes::Bytes;
use http::StatusCode;

use super::dialect::Dialect;
use super::error::{ErrorReply, RetryAdvice};

/// The ways in which an agent handles streams and errors differently from the official SDKs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Quirks {
    /// Its idle timer runs on through comments.
    pub ignores_comments: bool,
    /// It skips `event: error`, and takes a failure's cause only from the dialect's own event.
    pub ignores_error_events: bool,
    /// It retries an error event only if its code is the number 503.
    pub retries_only_503: bool,
    /// It retries a 402, and stops at a 400.
    pub stops_only_at_400: bool,
}

impl Quirks {
    pub const NONE: Self = Self {
        ignores_comments: false,
        ignores_error_events: false,
        retries_only_503: false,
        stops_only_at_400: false,
    };
}

impl Default for Quirks {
    fn default() -> Self {
        Self::NONE
    }
}

/// The protocols on the two sides of a call. Answers are read in the upstream's dialect, and all
/// that the gateway itself writes is in the client's protocol.
#[derive(Clone, Copy, Debug)]
pub struct Protocols {
    pub client: ClientProtocol,
    pub upstream: &'static dyn Dialect,
}

impl Protocols {
    /// For an upstream that speaks the client's own dialect.
    pub fn native(client: ClientProtocol) -> Self {
        Self { client, upstream: client.dialect }
    }
}

/// A client's dialect, with its agent's quirks.
#[derive(Clone, Copy, Debug)]
pub struct ClientProtocol {
    pub dialect: &'static dyn Dialect,
    pub quirks: Quirks,
}

impl ClientProtocol {
    /// The bytes that keep a silent stream alive.
    ///
    /// Once a stream `has_ids`, OpenAI's Python SDK takes each blank line for an event, and crashes
    /// on one without data. So there the comment becomes the first line of the next event.
    pub fn heartbeat(self, has_ids: bool) -> Bytes {
        let event = if self.quirks.ignores_comments {
            self.dialect.empty_event()
        } else if has_ids {
            ": keep-alive\n"
        } else {
            ": keep-alive\n\n"
        };
        Bytes::from_static(event.as_bytes())
    }

    /// Gives an error that should end the run the status at which this client stops.
    pub fn adapt(self, mut error: ErrorReply) -> ErrorReply {
        if self.quirks.stops_only_at_400 && error.advice == RetryAdvice::Stop {
            error.status = StatusCode::BAD_REQUEST;
        }
        error
    }

    /// The events that end a stream with `error`. The last is `event: error` with a nested `error`,
    /// the one form that every official SDK raises.
    pub fn error_events(self, error: &ErrorReply, events_before: u64) -> String {
        let mut error = error.clone();
        if self.quirks.retries_only_503 && error.advice == RetryAdvice::Retry {
            error.code = 503.into();
        }

        let own_event = if self.quirks.ignores_error_events {
            self.dialect.failure_event(&error, events_before)
        } else {
            None
        };
        let last = self.error_event(&error, events_before + u64::from(own_event.is_some()));
        own_event.unwrap_or_default() + &last
    }

    pub fn error_event(self, error: &ErrorReply, events_before: u64) -> String {
        format!("event: error\ndata: {}\n\n", self.dialect.error_data(error, events_before))
    }
}
