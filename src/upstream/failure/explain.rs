//! Failures in words, for the log and for clients.

use std::fmt;

use http::StatusCode;

use super::{Class, Failure};
use crate::wire::{ErrorReply, Reported};

impl Failure {
    /// The error for a client that has had no answer.
    pub fn reply(&self, upstream: &str, attempts: usize) -> ErrorReply {
        let plural = if attempts == 1 { "" } else { "s" };
        self.reply_saying(&format!("no answer from {upstream} after {attempts} attempt{plural}"))
    }

    /// The error that ends an answer which had begun.
    pub fn closing_reply(&self) -> ErrorReply {
        self.reply_saying("the answer is incomplete")
    }

    fn reply_saying(&self, outcome: &str) -> ErrorReply {
        let gateway = StatusCode::BAD_GATEWAY;
        let (status, code, advice) = match self {
            Self::InBand(error) => return ErrorReply::relay(self.status_in_band(error), error),
            Self::Dns | Self::Connect | Self::ConnectTimeout => {
                (gateway, "upstream_unreachable", "Check the upstream's URL and the network.")
            }
            Self::Tls => (
                gateway,
                "upstream_tls_failed",
                "Check the upstream's certificate, or name its CA in SSL_CERT_FILE.",
            ),
            Self::Closed | Self::Cut | Self::Empty => {
                (gateway, "upstream_disconnected", "Try again.")
            }
            Self::Unreadable => {
                (gateway, "upstream_unreadable", "Check that the upstream's URL is its API's base.")
            }
            Self::FirstTokenTimeout => (
                StatusCode::GATEWAY_TIMEOUT,
                "upstream_timeout",
                "Try again, or raise timeouts.first_token.",
            ),
            Self::IdleTimeout => (
                StatusCode::GATEWAY_TIMEOUT,
                "upstream_timeout",
                "Try again, or raise timeouts.idle.",
            ),
            Self::EventTooLarge(_) => (gateway, "event_too_large", "Raise limits.event."),
            Self::AnswerTooLarge(_) => {
                (gateway, "answer_too_large", "Stream the call, or raise limits.held_answer.")
            }
            Self::BuffersFull(_) => (
                StatusCode::SERVICE_UNAVAILABLE,
                "gateway_busy",
                "Try again, or raise limits.buffered.",
            ),
            Self::Status(rejection) if self.class() == Class::Final => {
                (rejection.status, "upstream_error", "It gave no readable cause.")
            }
            Self::Status(rejection) if self.is_origin_timeout() => (
                rejection.status,
                "upstream_error",
                "Turn on the upstream's keep-alive, or use its origin address in place of the proxied one.",
            ),
            Self::Status(rejection) => (rejection.status, "upstream_error", "Try again later."),
        };
        let message = format!("{outcome}: {self}. {advice}");
        if self.class() == Class::Final && !matches!(self, Self::BuffersFull(_)) {
            ErrorReply::new(status, code, message)
        } else {
            ErrorReply::passing(status, code, message)
        }
    }

    /// The status that an error inside a 200 would have had on its own.
    fn status_in_band(&self, error: &Reported) -> StatusCode {
        error.status().unwrap_or(match self.class() {
            _ if self.is_spent_quota() => StatusCode::TOO_MANY_REQUESTS,
            Class::Final => StatusCode::BAD_REQUEST,
            Class::Transient | Class::Doubtful => StatusCode::BAD_GATEWAY,
        })
    }
}

/// Safe to log: it holds none of the upstream's text but a code.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dns => write!(f, "the upstream's name did not resolve"),
            Self::Connect => write!(f, "the connection failed"),
            Self::ConnectTimeout => write!(f, "timeout while connecting"),
            Self::Tls => write!(f, "the TLS handshake failed"),
            Self::Closed => write!(f, "the connection closed before any header"),
            Self::Cut => write!(f, "the upstream stopped before the answer's end"),
            Self::Empty => write!(f, "the answer was empty"),
            Self::Unreadable => write!(f, "the answer could not be read"),
            Self::FirstTokenTimeout => write!(f, "timeout before the first token"),
            Self::IdleTimeout => write!(f, "timeout in mid-answer"),
            Self::EventTooLarge(limit) => write!(f, "an event passed the limit of {limit}"),
            Self::AnswerTooLarge(limit) => write!(f, "the answer passed the limit of {limit}"),
            Self::BuffersFull(limit) => {
                write!(f, "the gateway's buffers are at their limit of {limit}")
            }
            Self::Status(rejection) => match rejection.edge_meaning() {
                Some(meaning) => write!(f, "Cloudflare {} ({meaning})", rejection.status.as_u16()),
                None => write!(f, "status {}", rejection.status.as_u16()),
            },
            Self::InBand(_) => write!(f, "an error inside a 200"),
        }?;
        self.code().map_or(Ok(()), |code| write!(f, " ({code})"))
    }
}
