//! An answer with an error status.

use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{HeaderMap, StatusCode};
use memchr::memmem;

use super::stated_wait;
use crate::wire::UpstreamError;

/// An upstream's answer with an error status, and what it says about retrying.
#[derive(Clone, Debug)]
pub struct Rejection {
    pub status: StatusCode,
    pub error: Option<UpstreamError>,
    /// Cloudflare made it, and not the upstream behind it.
    pub is_edge_page: bool,
    /// How long the upstream asked to be left alone, where that binds.
    pub wait: Option<Duration>,
    /// Its `x-should-retry`.
    pub should_retry: Option<bool>,
}

impl Rejection {
    /// Takes `Retry-After` out of `headers` on an edge's page, where it is a constant that would
    /// put SDKs to sleep for two minutes.
    pub fn read(status: StatusCode, headers: &mut HeaderMap, body: &[u8]) -> Self {
        let should_retry =
            headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
        let error = UpstreamError::from_body(body);
        let mut rejection = Self { status, error, is_edge_page: false, wait: None, should_retry };

        // `Server: cloudflare` tells nothing, since the origin's own errors carry it too.
        let names_edge = || {
            rejection.error.is_none()
                && memmem::find(&body.to_ascii_lowercase(), b"cloudflare").is_some()
        };
        rejection.is_edge_page =
            rejection.edge_meaning().is_some() || (status.is_server_error() && names_edge());

        if rejection.is_edge_page {
            headers.remove(RETRY_AFTER);
            headers.remove("retry-after-ms");
        } else if matches!(status.as_u16(), 429 | 498 | 503 | 529) {
            rejection.wait = stated_wait::retry_after(headers)
                .or_else(|| rejection.error.as_ref()?.wait)
                // These are on every answer, and bind only where a limit was the cause.
                .or_else(|| stated_wait::rate_limit_reset(headers).filter(|_| status == 429));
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
