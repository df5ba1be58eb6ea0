//! Reads a request's body into memory, where any attempt can send it again.

use std::fmt::Display;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, EXPECT};
use http::{HeaderMap, StatusCode};
use tokio::time::timeout;

use crate::upstream::{Body, Limits, UnknownEncoding};
use crate::wire::ErrorReply;

/// Most clients read no answer until they have sent all, and closing on them sooner would show
/// as a reset in place of the refusal.
const DISCARD_FOR: Duration = Duration::from_secs(10);

pub async fn read_decoded(
    headers: &mut HeaderMap,
    body: axum::body::Body,
    limits: &Limits,
) -> Result<Bytes, ErrorReply> {
    let body = Body::new(body.into_data_stream()).decoded(headers).map_err(|UnknownEncoding| {
        let message = "the body's Content-Encoding must be gzip, zstd, br or deflate.";
        ErrorReply::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_encoding", message)
    })?;
    collect(headers, body, limits).await
}

pub async fn read_as_sent(
    headers: &HeaderMap,
    body: axum::body::Body,
    limits: &Limits,
) -> Result<Bytes, ErrorReply> {
    collect(headers, Body::new(body.into_data_stream()), limits).await
}

async fn collect(
    headers: &HeaderMap,
    mut body: Body,
    limits: &Limits,
) -> Result<Bytes, ErrorReply> {
    let declared =
        headers.get(CONTENT_LENGTH).and_then(|len| len.to_str().ok()?.parse().ok()).unwrap_or(0);
    if declared > limits.request.0 {
        if !headers.contains_key(EXPECT) {
            discard(body);
        }
        return Err(too_large(limits));
    }
    let mut held = Vec::with_capacity(declared);
    while let Some(piece) = body.read().await.map_err(|_| unreadable())? {
        if held.len() + piece.len() > limits.request.0 {
            discard(body);
            return Err(too_large(limits));
        }
        held.extend_from_slice(&piece);
    }
    Ok(held.into())
}

fn discard(mut body: Body) {
    tokio::spawn(timeout(DISCARD_FOR, async move { while let Ok(Some(_)) = body.read().await {} }));
}

fn too_large(limits: &Limits) -> ErrorReply {
    let message = format!(
        "the request is over the limit of {}. Send less, or raise limits.request.",
        limits.request
    );
    ErrorReply::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
}

fn unreadable() -> ErrorReply {
    let message = "the request's body ended early, or does not match its Content-Encoding.";
    ErrorReply::new(StatusCode::BAD_REQUEST, "unreadable_body", message)
}

pub fn malformed(cause: impl Display) -> ErrorReply {
    let message = format!("the request's body must be a JSON object: {cause}.");
    ErrorReply::new(StatusCode::BAD_REQUEST, "invalid_json", message)
}
