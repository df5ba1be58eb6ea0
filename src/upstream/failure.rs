//! Every way in which an attempt can fail, and what follows from each.

mod classify;
mod explain;

use std::time::Duration;

use classify::{class_in_band, class_of_status};
use http::StatusCode;
use strum::IntoStaticStr;

use super::rejection::Rejection;
use crate::units::Size;
use crate::wire::Reported;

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
    BuffersFull(Size),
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
            Self::EventTooLarge(_) | Self::AnswerTooLarge(_) | Self::BuffersFull(_) => Class::Final,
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
            | Self::AnswerTooLarge(_)
            | Self::BuffersFull(_) => Billing::Answer,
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

    pub fn reported_mut(&mut self) -> Option<&mut Reported> {
        match self {
            Self::Status(rejection) => rejection.error.as_mut(),
            Self::InBand(error) => Some(error),
            _ => None,
        }
    }

    /// Whether a final failure leaves other upstreams worth a try.
    pub fn binds_one_upstream(&self) -> bool {
        self.is_spent_quota() || self.code().is_some_and(Reported::is_of_foreign_state)
    }

    /// It does not know the caller, or the model.
    pub fn is_denial(&self) -> bool {
        self.rejection()
            .is_some_and(|rejection| matches!(rejection.status.as_u16(), 401 | 403 | 404))
    }

    pub fn is_rate_limit(&self) -> bool {
        self.rejection().is_some_and(|rejection| rejection.status == StatusCode::TOO_MANY_REQUESTS)
    }

    /// Cloudflare's 524, which an answer's first bytes would have prevented.
    pub fn is_origin_timeout(&self) -> bool {
        self.rejection().is_some_and(|rejection| rejection.status == 524)
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.rejection()?.retry_after
    }

    fn rejection(&self) -> Option<&Rejection> {
        if let Self::Status(rejection) = self { Some(rejection) } else { None }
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
