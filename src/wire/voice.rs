//! What the gateway itself says inside a stream, in a form that this client will hear.

use bytes::Bytes;

use super::dialect::Dialect;
use super::error::ErrorReply;

/// Where an agent differs from the official SDKs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    /// Its idle timer runs on through comments.
    pub ignores_comments: bool,
    /// It skips `event: error`, and takes a failure's cause only from the dialect's own event.
    pub ignores_error_events: bool,
    /// It retries an error event only if its code is the number 503.
    pub retries_only_503: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Voice {
    pub dialect: &'static dyn Dialect,
    pub quirks: Quirks,
}

impl Voice {
    pub fn heartbeat(self) -> Bytes {
        let event = if self.quirks.ignores_comments {
            self.dialect.empty_event()
        } else {
            ": keep-alive\n\n"
        };
        Bytes::from_static(event.as_bytes())
    }

    /// Ends in `event: error` with a nested `error`, the one form that every official SDK raises.
    pub fn error_events(self, error: &ErrorReply, events_before: u64) -> String {
        let mut error = error.clone();
        if self.quirks.retries_only_503 && error.invites_retry {
            error.code = 503.into();
        }
        let own_event = self
            .quirks
            .ignores_error_events
            .then(|| self.dialect.failure_event(&error, events_before))
            .flatten();
        let data = self.dialect.error_data(&error, events_before + u64::from(own_event.is_some()));
        format!("{}event: error\ndata: {data}\n\n", own_event.unwrap_or_default())
    }
}
