//! Every way in which an attempt can fail, and what follows from each.

mod explain;

use http::StatusCode;
use strum::IntoStaticStr;

use super::rejection::Rejection;
use crate::units::Size;
use crate::wire::Reported;

/// Types and codes of errors inside a 200 that blame the request.
const BLAMES_REQUEST: [&str; 12] = [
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

/// Types, codes and words of those that blame the moment.
const BLAMES_MOMENT: [&str; 9] = [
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

#[derive(Clone, Debug, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Failure {
    Dns,
    Connect,
    ConnectTimeout,
    Tls,
    /// Closed or reset after the request was sent, and before any header came.
    Closed,
    /// A 200 that stopped short of its ending.
    Cut,
    /// A 200 with nothing in it.
    Empty,
    /// A 200 that is no answer.
    Unreadable,
    FirstTokenTimeout,
    IdleTimeout,
    EventTooLarge(Size),
    AnswerTooLarge(Size),
    Status(Rejection),
    /// An error inside a 200.
    InBand(Reported),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Class {
    Transient,
    /// Slow, costly or often permanent, so it gets fewer attempts.
    Doubtful,
    Final,
}

/// What a failed attempt may have cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Billing {
    Nothing,
    /// The model may have read the prompt.
    Prompt,
    /// The model was left running, and may have written its whole answer.
    Answer,
}

impl Failure {
    pub fn class(&self) -> Class {
        match self {
            Self::Dns
            | Self::Connect
            | Self::ConnectTimeout
            | Self::Closed
            | Self::Cut
            | Self::Empty
            | Self::Unreadable => Class::Transient,
            Self::Tls | Self::FirstTokenTimeout | Self::IdleTimeout => Class::Doubtful,
            Self::EventTooLarge(_) | Self::AnswerTooLarge(_) => Class::Final,
            Self::Status(_) | Self::InBand(_) if self.is_spent_quota() => Class::Final,
            Self::Status(rejection) => class_of_status(rejection.status),
            Self::InBand(error) => class_in_band(error),
        }
    }

    pub fn billing(&self) -> Billing {
        match self {
            Self::Dns | Self::Connect | Self::ConnectTimeout | Self::Tls | Self::InBand(_) => {
                Billing::Nothing
            }
            Self::Closed | Self::Cut | Self::Empty | Self::Unreadable => Billing::Prompt,
            Self::FirstTokenTimeout
            | Self::IdleTimeout
            | Self::EventTooLarge(_)
            | Self::AnswerTooLarge(_) => Billing::Answer,
            Self::Status(rejection) => match rejection.status.as_u16() {
                504 | 524 => Billing::Answer,
                520 | 527 => Billing::Prompt,
                500 | 502 if rejection.is_edge_page => Billing::Prompt,
                _ => Billing::Nothing,
            },
        }
    }

    /// Whether it is certain that the upstream's application never saw the request.
    pub fn never_arrived(&self) -> bool {
        match self {
            Self::Dns | Self::Connect | Self::ConnectTimeout | Self::Tls => true,
            Self::Status(rejection) => {
                matches!(rejection.status.as_u16(), 521 | 523 | 525 | 526 | 530)
            }
            _ => false,
        }
    }

    pub fn reported(&self) -> Option<&Reported> {
        match self {
            Self::Status(rejection) => rejection.error.as_ref(),
            Self::InBand(error) => Some(error),
            _ => None,
        }
    }

    pub fn is_spent_quota(&self) -> bool {
        self.reported().is_some_and(|error| error.quota_spent)
    }

    /// The upstream's name for the error, if it looks like a name and so cannot quote anything.
    pub fn code(&self) -> Option<&str> {
        let is_name = |name: &&str| {
            (1..=48).contains(&name.len())
                && name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
        };
        self.reported()?.names().find(is_name)
    }
}

fn class_of_status(status: StatusCode) -> Class {
    match status.as_u16() {
        408 | 429 | 502 | 503 | 520..=523 | 527 | 529 | 530 => Class::Transient,
        500 | 504 | 524..=526 => Class::Doubtful,
        _ => Class::Final,
    }
}

fn class_in_band(error: &Reported) -> Class {
    let mentions = |marks: &[&str], text: &str| {
        let text = text.to_lowercase();
        marks.iter().any(|mark| text.contains(mark))
    };
    let by_name = error.names().find_map(|name| {
        let blames_request = mentions(&BLAMES_REQUEST, name).then_some(Class::Final);
        blames_request.or(mentions(&BLAMES_MOMENT, name).then_some(Class::Transient))
    });
    match (error.status(), by_name) {
        (Some(status), _) if status.is_client_error() => class_of_status(status),
        (_, Some(class)) => class,
        (Some(_), None) => Class::Transient,
        (None, None) if mentions(&BLAMES_MOMENT, &error.message) => Class::Transient,
        // Nothing says whose fault it is.
        (None, None) => Class::Doubtful,
    }
}
