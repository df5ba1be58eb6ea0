//! An answer with an error status.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, RETRY_AFTER};
use http::{HeaderMap, StatusCode};
use memchr::memmem;
use tokio::time::timeout;

use super::Upstream;
use super::attempt::{Failed, Head};
use super::body::Body;
use super::failure::Failure;
use crate::wire::{Progress, Reported};

/// The status says nearly all, so an error's body gets little time and room.
const ERROR_BODY_WAIT: Duration = Duration::from_secs(5);
const MAX_ERROR_BODY_LEN: usize = 1 << 20;

const RETRY_AFTER_MS: &str = "retry-after-ms";

#[derive(Clone, Debug)]
pub struct Rejection {
    pub status: StatusCode,
    pub error: Option<Reported>,
    /// Cloudflare made it, and not the upstream behind it.
    pub is_edge_page: bool,
    /// How long the upstream asked to be left alone, where that binds.
    pub retry_after: Option<Duration>,
}

pub async fn reject(upstream: &Upstream, mut head: Head, body: Body) -> Box<Failed> {
    head.headers.remove(CONTENT_LENGTH);
    let read = async {
        let (mut body, mut text) = (body.decoded(&mut head.headers).ok()?, Vec::new());
        while let Some(piece) = body.read().await.ok()? {
            text.extend_from_slice(&piece);
            if text.len() > MAX_ERROR_BODY_LEN {
                return None;
            }
        }
        Some(Bytes::from(text))
    };
    let body = timeout(ERROR_BODY_WAIT, read).await.ok().flatten();
    let rejection =
        Rejection::read(head.status, &mut head.headers, body.as_deref().unwrap_or_default());
    let body = body.filter(|_| rejection.edge_meaning().is_none() || rejection.error.is_some());
    let failure = Failure::Status(rejection);
    Box::new(Failed { failure, head: Some(head), body, progress: Progress::default() })
        .hiding_key_of(upstream)
}

impl Rejection {
    /// Takes `Retry-After` out of `headers` on an edge's page, where it is a constant that would
    /// put SDKs to sleep for two minutes.
    fn read(status: StatusCode, headers: &mut HeaderMap, body: &[u8]) -> Self {
        let error = Reported::from_body(body);
        let mut rejection = Self { status, error, is_edge_page: false, retry_after: None };
        // `Server: cloudflare` tells nothing, since the origin's own errors carry it too.
        let names_edge = || {
            rejection.error.is_none()
                && memmem::find(&body.to_ascii_lowercase(), b"cloudflare").is_some()
        };
        rejection.is_edge_page =
            rejection.edge_meaning().is_some() || (status.is_server_error() && names_edge());
        if rejection.is_edge_page {
            headers.remove(RETRY_AFTER);
            headers.remove(RETRY_AFTER_MS);
        } else if matches!(status.as_u16(), 429 | 503 | 529) {
            rejection.retry_after = retry_after(headers);
        }
        rejection
    }

    /// What the status means, if it is one of Cloudflare's own.
    pub fn edge_meaning(&self) -> Option<&'static str> {
        Some(match self.status.as_u16() {
            520 => "the origin's answer was empty or malformed",
            521 => "the origin refused the connection",
            522 => "timeout while connecting to the origin",
            523 => "the origin is unreachable",
            524 => "timeout while waiting for the origin",
            525 => "the TLS handshake with the origin failed",
            526 => "the origin's certificate is invalid",
            527 => "the link to the origin broke",
            530 => "the origin's name did not resolve",
            _ => return None,
        })
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let wait = |text: &str, per_second: f64| {
        let seconds = text.parse::<f64>().ok().filter(|number| *number >= 0.0)? / per_second;
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    };
    text(RETRY_AFTER_MS).and_then(|millis| wait(millis, 1000.0)).or_else(|| {
        let text = text(RETRY_AFTER.as_str())?;
        wait(text, 1.0).or_else(|| {
            httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok()
        })
    })
}
