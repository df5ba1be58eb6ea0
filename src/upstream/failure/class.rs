//! Whether a failure will pass, and whose fault it is. Its status, type and code decide, and the
//! words of its message only where those leave it open.

use http::StatusCode;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::cause::Cause;
use crate::wire::{SpentQuota, UpstreamError};

/// How likely a failure is to pass, which decides how long it is retried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, Deserialize, Serialize)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum FailureClass {
    Transient,
    /// Slow, costly or often permanent, so it gets fewer retries.
    Doubtful,
    Final,
}

/// The party that a failure is blamed on, which says which other calls are concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// No API was reached.
    Address,
    /// The upstream, or whatever this request does to it.
    Upstream,
    /// Too many calls on this credential and model.
    RateLimit,
    /// The credential is spent, or is the gateway's own and was denied. Another may do.
    Credential,
    /// This upstream will not take the request, and another may.
    Placement,
    /// No upstream would take it.
    Request,
    /// The gateway's own limits, or a blank answer from the model.
    Nobody,
}

/// Types and codes of errors inside a 200 that blame the request.
const REQUEST_ERROR_NAMES: [&str; 12] = [
    "invalid_",
    "bad_request",
    "badrequest",
    "authentication",
    "permission",
    "not_found",
    "too_large",
    "context_length",
    "context_size",
    "content_filter",
    "_policy",
    "unsupported",
];

/// Types, codes and words of those that name a passing condition.
const TRANSIENT_ERROR_NAMES: [&str; 9] = [
    "overload",
    "server_error",
    "server error",
    "api_error",
    "internal",
    "unavailable",
    "rate_limit",
    "slow_down",
    "timeout",
];

/// Types and codes of those that mean a rate limit.
const RATE_LIMIT_NAMES: [&str; 4] = ["rate_limit", "slow_down", "too_many_requests", "usage_limit"];

/// How OpenAI's 429 begins when the request alone is over the limit on tokens a minute.
const OVER_ANY_LIMIT: &str = "Request too large";

impl FailureClass {
    pub(super) fn of(cause: &Cause) -> Self {
        match cause {
            Cause::Dns(_)
            | Cause::Connect(_)
            | Cause::ConnectTimeout
            | Cause::Proxy(_)
            | Cause::NotHttp
            | Cause::NoSocket
            | Cause::Unsent(_)
            | Cause::StaleConnection
            | Cause::Closed(_)
            | Cause::Cut(_)
            | Cause::Empty
            | Cause::Blank
            | Cause::Unreadable
            | Cause::QueueFull
            | Cause::QueueTimeout => Self::Transient,
            Cause::Tls(_) | Cause::FirstTokenTimeout | Cause::IdleTimeout => Self::Doubtful,
            Cause::ProxyDenied
            | Cause::Redirected(_)
            | Cause::EventTooLarge(_)
            | Cause::AnswerTooLarge(_)
            | Cause::BuffersFull(_) => Self::Final,
            Cause::Status(rejection) => match rejection.should_retry {
                Some(true) => Self::Transient,
                Some(false) => Self::Final,
                None if is_spent_quota(cause) || is_over_any_limit(cause) => Self::Final,
                None => Self::of_status(rejection.status),
            },
            Cause::InBand(_) if is_spent_quota(cause) => Self::Final,
            Cause::InBand(error) => Self::in_band(error),
        }
    }

    fn of_status(status: StatusCode) -> Self {
        match status.as_u16() {
            // 498 is Groq's, for a flex tier that is full.
            408 | 429 | 498 | 502 | 503 | 520..=523 | 527 | 529 | 530 => Self::Transient,
            500 | 504 | 524..=526 => Self::Doubtful,
            _ => Self::Final,
        }
    }

    fn in_band(error: &UpstreamError) -> Self {
        match (error.status(), Self::by_name(error)) {
            (Some(status), _) if status.is_client_error() => Self::of_status(status),
            (_, Some(class)) => class,
            (Some(_), None) => Self::Transient,
            (None, None) if mentions(&TRANSIENT_ERROR_NAMES, &error.message) => Self::Transient,
            // Nothing says whose fault it is.
            (None, None) => Self::Doubtful,
        }
    }

    fn by_name(error: &UpstreamError) -> Option<Self> {
        error.names().find_map(|name| {
            let blames_request = mentions(&REQUEST_ERROR_NAMES, name).then_some(Self::Final);
            blames_request.or(mentions(&TRANSIENT_ERROR_NAMES, name).then_some(Self::Transient))
        })
    }
}

impl Fault {
    /// `has_clients_credential`: the upstream was shown the client's, and no key of the gateway's.
    pub(super) fn of(cause: &Cause, class: FailureClass, has_clients_credential: bool) -> Self {
        let is_denial = matches!(any_status(cause), Some(401..=404));
        let is_foreign_state = cause.code().is_some_and(UpstreamError::is_of_foreign_state);
        // Its own word that a passing status is final speaks for this upstream alone.
        let is_final_here = FailureClass::of(cause) == FailureClass::Final
            && cause
                .rejection()
                .is_some_and(|it| FailureClass::of_status(it.status) != FailureClass::Final);

        match cause {
            Cause::Blank
            | Cause::NoSocket
            | Cause::QueueFull
            | Cause::QueueTimeout
            | Cause::EventTooLarge(_)
            | Cause::AnswerTooLarge(_)
            | Cause::BuffersFull(_) => Self::Nobody,
            _ if class != FailureClass::Final && cause.is_unreachable() => Self::Address,
            _ if class != FailureClass::Final && is_rate_limit(cause) => Self::RateLimit,
            _ if class != FailureClass::Final => Self::Upstream,
            _ if is_spent_quota(cause) || (is_denial && !has_clients_credential) => {
                Self::Credential
            }
            Cause::Redirected(_) => Self::Placement,
            _ if cause.is_unreachable() || is_foreign_state || is_final_here => Self::Placement,
            _ => Self::Request,
        }
    }
}

pub(super) fn is_spent_quota(cause: &Cause) -> bool {
    let Some(error) = cause.reported() else { return false };
    let will_pass = error.wait.is_some()
        || FailureClass::by_name(error) == Some(FailureClass::Transient)
        || any_status(cause).is_some_and(|status| status >= 500);
    match error.spent_quota {
        Some(SpentQuota::Named) => true,
        Some(SpentQuota::Mentioned) => !will_pass,
        None => false,
    }
}

fn is_rate_limit(cause: &Cause) -> bool {
    let is_named =
        |error: &UpstreamError| error.names().any(|name| mentions(&RATE_LIMIT_NAMES, name));
    any_status(cause) == Some(429) || matches!(cause, Cause::InBand(error) if is_named(error))
}

fn is_over_any_limit(cause: &Cause) -> bool {
    cause.status() == Some(429)
        && cause.reported().is_some_and(|error| error.message.starts_with(OVER_ANY_LIMIT))
}

/// The answer's own, or the one that an error inside a 200 gives as its code.
fn any_status(cause: &Cause) -> Option<u16> {
    cause.status().or_else(|| Some(cause.reported()?.status()?.as_u16()))
}

fn mentions(marks: &[&str], text: &str) -> bool {
    let text = text.to_lowercase();
    marks.iter().any(|mark| text.contains(mark))
}
