//! Reads a request's body into memory, where any attempt can send it again.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, EXPECT};
use http::{HeaderMap, StatusCode};
use tokio::time::timeout;

use crate::upstream::{Body, BodyBuffer, BufferPermit, Limits, Upstreams};
use crate::wire::{ErrorReply, MalformedBody};

/// How long a refused body is still read and discarded. Most clients read no answer until they have
/// sent all, and closing on them sooner would show as a reset in place of the refusal.
const DISCARD_FOR: Duration = Duration::from_secs(10);

/// Buffers the body without decoding it, within the limits on size, memory and time.
pub async fn read_as_sent(
    headers: &HeaderMap,
    body: axum::body::Body,
    upstreams: &Upstreams,
) -> Result<Bytes, ErrorReply> {
    let mut body = Body::new(body.into_data_stream());
    let limits = &upstreams.limits;
    let declared =
        headers.get(CONTENT_LENGTH).and_then(|len| len.to_str().ok()?.parse().ok()).unwrap_or(0);

    // Only bytes that have arrived count, or idle senders could claim all the room.
    let refusal = match check_size(declared, upstreams.buffers.has_room_for(declared), limits) {
        Err(refusal) if headers.contains_key(EXPECT) => return Err(refusal),
        Err(refusal) => refusal,
        Ok(()) => {
            let collected =
                collect(&mut body, declared, usize::MAX, upstreams.buffers.permit(), limits);
            match timeout(limits.read_request.0, collected).await.map_err(|_| too_slow(limits))? {
                Ok(collected) => return collected.ok_or_else(unreadable),
                Err(refusal) => refusal,
            }
        }
    };

    tokio::spawn(timeout(DISCARD_FOR, async move { while let Ok(Some(_)) = body.read().await {} }));
    Err(refusal)
}

/// Reads `body` to its end, counting it against `permit`. `None` if `body` is within the limits so
/// far, but longer than `max_len`.
pub async fn collect(
    body: &mut Body,
    expected: usize,
    max_len: usize,
    mut permit: BufferPermit,
    limits: &Limits,
) -> Result<Option<Bytes>, ErrorReply> {
    let mut collected = BodyBuffer::with_capacity(expected);
    while let Some(piece) = body.read().await.map_err(|_| unreadable())? {
        let len = collected.len() + piece.len();
        check_size(len, permit.fit_request(len), limits)?;
        if len > max_len {
            return Ok(None);
        }
        collected.add(&piece, limits.request.0);
    }
    Ok(Some(permit.attach(collected)))
}

fn check_size(len: usize, has_room: bool, limits: &Limits) -> Result<(), ErrorReply> {
    let sizes = [("request", limits.request), ("buffered", limits.buffered)];
    if let Some((name, limit)) = sizes.into_iter().find(|(_, limit)| len > limit.0) {
        let message =
            format!("the request is over the limit of {limit}. Send less, or raise limits.{name}.");
        Err(ErrorReply::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message))
    } else if has_room || len == 0 {
        Ok(())
    } else {
        let message = format!(
            "the gateway's buffers are at their limit of {}. Try again, or raise limits.buffered.",
            limits.buffered
        );
        Err(ErrorReply::transient(StatusCode::SERVICE_UNAVAILABLE, "gateway_busy", message))
    }
}

pub fn too_slow(limits: &Limits) -> ErrorReply {
    let message = format!(
        "the request took over {} to arrive. Send it faster, or raise limits.read_request.",
        limits.read_request
    );
    ErrorReply::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", message)
}

pub fn unreadable() -> ErrorReply {
    let message = "the request's body ended early, or does not match its Content-Encoding.";
    ErrorReply::new(StatusCode::BAD_REQUEST, "unreadable_body", message)
}

pub fn malformed(cause: &MalformedBody) -> ErrorReply {
    let code =
        if matches!(cause, MalformedBody::TooDeep) { "nesting_too_deep" } else { "invalid_json" };
    ErrorReply::new(
        StatusCode::BAD_REQUEST,
        code,
        format!("the request's body cannot be read as a JSON object: {cause}."),
    )
}
