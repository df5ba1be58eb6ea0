//! Builds the responses that clients get.

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER};
use http::{HeaderMap, StatusCode};

use crate::upstream::{GaveUp, ResponseHead};
use crate::wire::{Dialect, ErrorReply, RetryAdvice};

/// A response with the upstream's status and headers.
pub fn with(head: ResponseHead, body: impl Into<Body>) -> Response {
    let is_event_stream = head.is_event_stream();
    let mut response = Response::new(body.into());
    *response.status_mut() = head.status;
    *response.headers_mut() = head.headers;
    if is_event_stream {
        // Otherwise an nginx in front of us would gather events into bursts.
        response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    }
    response
}

/// The gateway's own error, in the client's dialect.
pub fn error(dialect: &dyn Dialect, error: &ErrorReply) -> Response {
    let mut headers = HeaderMap::new();
    match error.advice {
        RetryAdvice::RetryAfter(wait) => headers.insert(RETRY_AFTER, (wait.as_secs() + 1).into()),
        RetryAdvice::Stop => headers.insert("x-should-retry", HeaderValue::from_static("false")),
        RetryAdvice::None | RetryAdvice::Retry => None,
    };
    error_with(headers, dialect, error)
}

/// The upstream's own error as it came, if it sent one that a client can read; otherwise ours.
pub fn gave_up(dialect: &dyn Dialect, mut gave_up: GaveUp) -> Response {
    let forbids_retry = gave_up.forbids_retry();
    let mut response = match (gave_up.last.head.take(), &gave_up.last.body) {
        (Some(head), Some(body)) => with(head, body.clone()),
        (head, _) => {
            error_with(head.map(|head| head.headers).unwrap_or_default(), dialect, &gave_up.reply())
        }
    };
    if forbids_retry {
        response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
    }
    response
}

/// On this status agents fall back to HTTP at once.
pub fn refuse_websocket(headers: &http::HeaderMap) -> Result<(), ErrorReply> {
    let upgrade = headers.get(http::header::UPGRADE);
    if upgrade.is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        let message = "WebSockets are not served. Send the call over HTTP.";
        return Err(ErrorReply::new(
            StatusCode::UPGRADE_REQUIRED,
            "websocket_unsupported",
            message,
        ));
    }
    Ok(())
}

/// The answer to `GET /`.
pub fn about() -> Response {
    let text = "This is steadygate, an HTTP gateway for LLM agents.\n\n\
        Agents:     use this address as ANTHROPIC_BASE_URL, and with /v1 as OPENAI_BASE_URL\n\
        Dashboard:  /admin/\n\
        Your key:   /admin/me\n";
    ([(CONTENT_TYPE, "text/plain; charset=utf-8")], text).into_response()
}

fn error_with(mut headers: HeaderMap, dialect: &dyn Dialect, error: &ErrorReply) -> Response {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    with(ResponseHead { status: error.status, headers }, dialect.error_body(error).to_string())
}

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-steadygate-request-id");
pub const SESSION: HeaderName = HeaderName::from_static("x-steadygate-session");
pub const RULES: HeaderName = HeaderName::from_static("x-steadygate-rules");
pub const ATTEMPTS: HeaderName = HeaderName::from_static("x-steadygate-attempts");
pub const UPSTREAM: HeaderName = HeaderName::from_static("x-steadygate-upstream");
pub const MODEL: HeaderName = HeaderName::from_static("x-steadygate-model");
pub const COST_USD: HeaderName = HeaderName::from_static("x-steadygate-cost-usd");
pub const SESSION_SPEND_USD: HeaderName = HeaderName::from_static("x-steadygate-session-spend-usd");

/// Sets a header, unless `value` is not valid in one.
pub fn set(response: &mut Response, name: HeaderName, value: &str) {
    if let Ok(value) = HeaderValue::from_bytes(value.as_bytes()) {
        response.headers_mut().insert(name, value);
    }
}
