//! What went wrong in an attempt, and what that may have cost.

use std::fmt;
use std::time::Duration;

use strum::IntoStaticStr;

use super::rejection::Rejection;
use crate::units::Size;
use crate::wire::UpstreamError;

/// A 504 or 524 that comes sooner than this is a proxy's that has no origin, and nothing ran.
const MIN_REAL_TIMEOUT: Duration = Duration::from_secs(2);

/// What went wrong in an attempt.
///
/// A `String` holds the words of the system or of a library, and so no text of the call's.
#[derive(Clone, Debug, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Dns(String),
    Connect(String),
    ConnectTimeout,
    Tls(String),
    Proxy(String),
    /// The proxy's 407.
    ProxyDenied,
    /// Whatever listens at the address speaks another protocol.
    NotHttp,
    /// The gateway has as many connections open as it may.
    NoSocket,
    /// The connection closed before the upstream had taken the request.
    #[strum(serialize = "closed")]
    Unsent(String),
    /// A pooled connection was reset at once, as by a router that had forgotten it.
    #[strum(serialize = "closed")]
    StaleConnection,
    /// Closed or reset after the request was sent, and before any header came.
    Closed(String),
    /// A 200 that stopped short of its ending, with the socket's error if there was one.
    Cut(Option<String>),
    /// A 200 with nothing in it.
    Empty,
    /// A proper answer in which the model said nothing.
    Blank,
    /// A 200 that is no answer.
    Unreadable,
    FirstTokenTimeout,
    IdleTimeout,
    EventTooLarge(Size),
    AnswerTooLarge(Size),
    BuffersFull(Size),
    /// To this place, without its query.
    Redirected(String),
    Status(Rejection),
    /// An error inside a 200.
    InBand(UpstreamError),
    /// The call could not wait, since `limits.queued` others do.
    QueueFull,
    /// The call waited in a queue until its deadline.
    QueueTimeout,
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

impl Cause {
    /// What an attempt may have cost that `took` so long to fail.
    pub fn billing(&self, took: Duration) -> Billing {
        match self {
            Self::InBand(error) if error.is_finish_reason => Billing::Prompt,
            Self::Dns(_)
            | Self::Connect(_)
            | Self::ConnectTimeout
            | Self::Tls(_)
            | Self::Proxy(_)
            | Self::ProxyDenied
            | Self::NotHttp
            | Self::NoSocket
            | Self::Unsent(_)
            | Self::StaleConnection
            | Self::Redirected(_)
            | Self::InBand(_)
            | Self::QueueFull
            | Self::QueueTimeout => Billing::Nothing,
            Self::Closed(_) | Self::Cut(_) | Self::Empty | Self::Blank | Self::Unreadable => {
                Billing::Prompt
            }
            Self::FirstTokenTimeout
            | Self::IdleTimeout
            | Self::EventTooLarge(_)
            | Self::AnswerTooLarge(_)
            | Self::BuffersFull(_) => Billing::Answer,
            Self::Status(rejection) => match rejection.status.as_u16() {
                504 | 524 if took >= MIN_REAL_TIMEOUT => Billing::Answer,
                520 | 527 => Billing::Prompt,
                500 | 502 if rejection.is_edge_page => Billing::Prompt,
                _ => Billing::Nothing,
            },
        }
    }

    /// Whether the upstream's address led to no HTTP server at all.
    pub fn is_unreachable(&self) -> bool {
        matches!(
            self,
            Self::Dns(_)
                | Self::Connect(_)
                | Self::ConnectTimeout
                | Self::Tls(_)
                | Self::Proxy(_)
                | Self::ProxyDenied
                | Self::NotHttp
        )
    }

    /// Whether it is certain that the upstream's application never saw the request.
    pub fn never_arrived(&self) -> bool {
        self.is_unreachable()
            || matches!(self, Self::NoSocket | Self::Unsent(_))
            || matches!(self.status(), Some(521 | 523 | 525 | 526 | 530))
    }

    pub fn rejection(&self) -> Option<&Rejection> {
        if let Self::Status(rejection) = self { Some(rejection) } else { None }
    }

    /// The HTTP status, if the failure was an error status.
    pub fn status(&self) -> Option<u16> {
        Some(self.rejection()?.status.as_u16())
    }

    pub fn reported(&self) -> Option<&UpstreamError> {
        match self {
            Self::Status(rejection) => rejection.error.as_ref(),
            Self::InBand(error) => Some(error),
            _ => None,
        }
    }

    pub fn reported_mut(&mut self) -> Option<&mut UpstreamError> {
        match self {
            Self::Status(rejection) => rejection.error.as_mut(),
            Self::InBand(error) => Some(error),
            _ => None,
        }
    }

    /// How long the upstream asked to be left alone.
    pub fn stated_wait(&self) -> Option<Duration> {
        match self {
            Self::Status(rejection) => rejection.wait,
            Self::InBand(error) => error.wait,
            _ => None,
        }
    }

    /// The upstream's name for the error, if it looks like a name and so cannot quote anything.
    pub fn code(&self) -> Option<&str> {
        self.reported()?.names().find(|name| is_name(name))
    }

    /// The upstream's type of the error, if it looks like a name.
    pub fn error_type(&self) -> Option<&str> {
        self.reported()?.kind.as_deref().filter(|kind| is_name(kind))
    }

    /// The member of the request that the error blames, if it looks like a path such as
    /// `messages[3].content`.
    pub fn param(&self) -> Option<&str> {
        let is_step = |step: &str| step.is_empty() || is_name(step) || step.parse::<u16>().is_ok();
        let is_path = |path: &&str| {
            (1..=128).contains(&path.len()) && path.split(['.', '[', ']']).all(is_step)
        };
        self.reported()?.param.as_deref().filter(is_path).filter(|path| *path != "None")
    }
}

fn is_name(name: &str) -> bool {
    (1..=48).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
}

/// Safe to log: it holds none of the upstream's text but a code, or the place of a redirect.
impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dns(cause) => write!(f, "the upstream's name did not resolve ({cause})"),
            Self::Connect(cause) => write!(f, "the connection failed ({cause})"),
            Self::ConnectTimeout => write!(f, "timeout while connecting"),
            Self::Tls(cause) => write!(f, "the TLS handshake failed ({cause})"),
            Self::Proxy(cause) => write!(f, "the proxy gave no connection ({cause})"),
            Self::ProxyDenied => write!(f, "the proxy answered 407: it wants other credentials"),
            Self::NotHttp => write!(f, "what came back is not HTTP"),
            Self::NoSocket => write!(f, "the gateway has as many connections open as it may"),
            Self::Unsent(cause) => {
                write!(f, "the connection closed before the request was taken ({cause})")
            }
            Self::StaleConnection => write!(f, "a pooled connection was reset at once"),
            Self::Closed(cause) => write!(f, "the connection closed before any header ({cause})"),
            Self::Cut(None) => write!(f, "the upstream stopped before the answer's end"),
            Self::Cut(Some(cause)) => {
                write!(f, "the upstream stopped before the answer's end ({cause})")
            }
            Self::Empty => write!(f, "the answer was empty"),
            Self::Blank => write!(f, "the model stopped without text or a tool call"),
            Self::Unreadable => write!(f, "the answer could not be read"),
            Self::FirstTokenTimeout => write!(f, "timeout before the first token"),
            Self::IdleTimeout => write!(f, "timeout in mid-answer"),
            Self::EventTooLarge(limit) => write!(f, "an event passed the limit of {limit}"),
            Self::AnswerTooLarge(limit) => write!(f, "the answer passed the limit of {limit}"),
            Self::BuffersFull(limit) => {
                write!(f, "the gateway's buffers are at their limit of {limit}")
            }
            Self::Redirected(place) => write!(f, "the upstream redirects to {place}"),
            Self::Status(rejection) => match rejection.edge_meaning() {
                Some(meaning) => write!(f, "Cloudflare {} ({meaning})", rejection.status.as_u16()),
                None => write!(f, "status {}", rejection.status.as_u16()),
            },
            Self::InBand(_) => write!(f, "an error inside a 200"),
            Self::QueueFull => write!(f, "too many calls are waiting for it"),
            Self::QueueTimeout => write!(f, "the call waited in line until its deadline"),
        }?;
        self.code().map_or(Ok(()), |code| write!(f, " ({code})"))
    }
}
