//! Undoes a request's `Content-Encoding`.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use http::header::CONTENT_ENCODING;
use http::{HeaderMap, StatusCode};
use tokio::runtime::Handle;
use tokio::task::yield_now;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::buffering::{collect, read_as_sent, too_slow, unreadable};
use crate::upstream::SizeClass;
use crate::upstream::{Body, UnknownEncoding, Upstreams};
use crate::wire::ErrorReply;

/// Input that decodes to nothing meets no limit on size, so a decoder can be stopped after each slice.
const SLICE_LEN: usize = 128 << 10;

/// Buffers the body and decompresses it. Decodes only once all has arrived, so that no slow sender
/// can keep a decoder's memory in use.
pub async fn read_decoded(
    headers: &mut HeaderMap,
    body: axum::body::Body,
    upstreams: &Upstreams,
) -> Result<Bytes, ErrorReply> {
    let sent = read_as_sent(headers, body, upstreams).await?;
    if !headers.contains_key(CONTENT_ENCODING) {
        return Ok(sent);
    }

    let limits = &upstreams.limits;
    let decoded = decode(headers, sent, upstreams);
    timeout(limits.read_request.0, decoded).await.map_err(|_| too_slow(limits))?
}

/// The decoded size shows only on the way. A body that outgrows its class starts again in the
/// next, so that no decoder keeps its window in memory while it waits.
async fn decode(
    headers: &mut HeaderMap,
    sent: Bytes,
    upstreams: &Upstreams,
) -> Result<Bytes, ErrorReply> {
    let encoding = headers.get(CONTENT_ENCODING).map(|it| it.as_bytes().trim_ascii());
    let is_brotli = encoding.is_some_and(|it| it.eq_ignore_ascii_case(b"br"));
    // Brotli fills a window of up to 16 MiB before it gives its first byte.
    let may_be_ordinary = sent.len() <= SLICE_LEN && !is_brotli;
    let smallest = if may_be_ordinary { SizeClass::Ordinary } else { SizeClass::Large };
    let smallest = smallest.max(SizeClass::of(sent.len()));

    for class in SizeClass::ALL.into_iter().filter(|class| *class >= smallest) {
        let mut decoded_headers = headers.clone();
        let body = in_slices(sent.clone()).decoded(&mut decoded_headers).map_err(unsupported)?;
        if let Some(decoded) = collect_in(class, body, upstreams).await? {
            *headers = decoded_headers;
            return Ok(decoded);
        }
    }
    Err(unreadable())
}

/// `None` if `body` is too large for `class`.
async fn collect_in(
    class: SizeClass,
    mut body: Body,
    upstreams: &Upstreams,
) -> Result<Option<Bytes>, ErrorReply> {
    let permit = upstreams.buffers.permit();
    let limits = upstreams.limits;
    let collecting = async move { collect(&mut body, 0, class.max_len(), permit, &limits).await };
    if class == SizeClass::Ordinary {
        return collecting.await;
    }

    // The job ends early if the client leaves, or its time runs out.
    let runtime = Handle::current();
    let cancelled = CancellationToken::new();
    let _cancel_on_drop = cancelled.clone().drop_guard();
    let job = move || runtime.block_on(cancelled.run_until_cancelled(collecting));
    class.run(job).await?.ok_or_else(unreadable)?
}

fn in_slices(sent: Bytes) -> Body {
    let slices = (0..sent.len())
        .step_by(SLICE_LEN)
        .map(move |at| sent.slice(at..sent.len().min(at + SLICE_LEN)));
    Body::new(stream::iter(slices).then(|slice| yield_now().map(|()| Ok::<_, Infallible>(slice))))
}

fn unsupported(_: UnknownEncoding) -> ErrorReply {
    let message = "the body's Content-Encoding must be gzip, zstd, br or deflate.";
    ErrorReply::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_encoding", message)
}
