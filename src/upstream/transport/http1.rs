//! One request and its answer over HTTP/1.1.
//!
//! hyper's client has a task for each connection, hands each chunk over on its own, and keeps its
//! buffers for the minutes that a stream lives. Here the call reads its own socket, all that one
//! read brings is one piece, and between reads nothing is held.

mod framing;
mod head;

use std::future::poll_fn;
use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use framing::Framing;
use futures_util::stream;
use head::MalformedResponse;
use http::header::CONTENT_LENGTH;
use http::{Request, Response, StatusCode};
use hyper::rt::{Read, ReadBuf};
use tokio::time::{Instant, sleep_until};

use super::body::Body;
use super::connection::UpstreamConnection;
use super::pool::Pool;
use super::request_chunks::RequestChunks;
use crate::upstream::failure::Cause;

const READ_LEN: usize = 32 << 10;

/// Of an answer's head, or a line between its chunks.
const MAX_UNREAD_LEN: usize = 256 << 10;

/// Allows for a busy machine, where a round trip is quicker than this.
const MIN_ROUND_TRIP: Duration = Duration::from_millis(50);

/// A connection on which one request is being sent and answered.
struct Exchange {
    connection: UpstreamConnection,
    /// An upstream may answer before it has read the request, so sending goes on beside reading.
    sending: SendState,
    unread: Vec<u8>,
}

/// How far the request has been written.
enum SendState {
    Unsent(RequestChunks),
    Done,
    /// The answer may still say why.
    Failed,
}

/// An exchange whose head has been read, and whose body has not ended.
struct ResponseBody {
    exchange: Exchange,
    framing: Framing,
    /// Where the connection goes then, if the upstream keeps it open.
    pool: Option<Arc<Pool>>,
}

pub async fn exchange(
    connection: UpstreamConnection,
    pool: &Arc<Pool>,
    request: &Request<RequestChunks>,
) -> Result<Response<Body>, Cause> {
    // A proxy reads each request that is not in a tunnel.
    let proxy = pool.route.proxy.as_ref().filter(|_| connection.is_to_proxy);
    let sending = SendState::Unsent(request.body().clone().after(head::write(request, proxy)));
    let mut exchange = Exchange { connection, sending, unread: Vec::new() };

    let mut response = exchange.read_head().await?;
    if proxy.is_some() && response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        return Err(Cause::ProxyDenied);
    }

    let framing = Framing::of(request.method(), &response)
        .map_err(|malformed| Cause::Closed(malformed.to_string()))?;
    if framing == Framing::ChunkSize {
        response.headers_mut().remove(CONTENT_LENGTH);
    }

    let pool = head::keeps_alive(&response).then(|| Arc::clone(pool));
    let rest = ResponseBody { exchange, framing, pool }.unless_ended();
    Ok(response.map(|()| Body::new(stream::try_unfold(rest, ResponseBody::read_piece))))
}

impl ResponseBody {
    async fn read_piece(rest: Option<Self>) -> io::Result<Option<(Bytes, Option<Self>)>> {
        let Some(mut rest) = rest else { return Ok(None) };
        loop {
            let mut piece = Vec::with_capacity(rest.exchange.unread.len());
            let decoded = rest.exchange.consume(|read| rest.framing.decode(read, &mut piece));
            // What came before a fault is passed on, and the next read meets the fault again.
            if !piece.is_empty() {
                return Ok(Some((piece.into(), rest.unless_ended())));
            }
            decoded.map_err(io::Error::other)?;
            let Some(open) = rest.unless_ended() else { return Ok(None) };
            rest = open;

            let is_closed = !rest.exchange.read().await?;
            if is_closed {
                return match rest.framing {
                    Framing::UntilClose => Ok(None),
                    _ => Err(io::ErrorKind::UnexpectedEof.into()),
                };
            }
        }
    }

    fn unless_ended(self) -> Option<Self> {
        if !matches!(self.framing, Framing::Ended | Framing::Length(0)) {
            return Some(self);
        }
        if let Exchange { connection, sending: SendState::Done, unread } = self.exchange
            && unread.is_empty()
        {
            self.pool?.put_idle(connection);
        }
        None
    }
}

impl Exchange {
    async fn read_head(&mut self) -> Result<Response<()>, Cause> {
        let started = Instant::now();
        loop {
            match self.read().await {
                Ok(true) => {}
                ended => return Err(Box::pin(self.cause_of_close(ended.err(), started)).await),
            }
            match self.consume(head::read) {
                Ok(Some(response)) => return Ok(response),
                Ok(None) => {}
                Err(malformed) if self.unread.starts_with(b"HTTP/") => {
                    return Err(Cause::Closed(malformed.to_string()));
                }
                Err(MalformedResponse) => return Err(Cause::NotHttp),
            }
        }
    }

    /// Tells a request that the upstream never took from one that it may have run.
    async fn cause_of_close(&mut self, error: Option<io::Error>, started: Instant) -> Cause {
        let is_reset = error.as_ref().is_some_and(|it| it.kind() == io::ErrorKind::ConnectionReset);
        let words = error.map_or_else(|| "closed by the upstream".to_owned(), |it| it.to_string());
        let round_trip_ends = started + self.connection.handshake_took.max(MIN_ROUND_TRIP);
        let may_be_stale =
            self.connection.is_reused && self.unread.is_empty() && Instant::now() < round_trip_ends;

        if !matches!(self.sending, SendState::Done) {
            Cause::Unsent(words)
        } else if may_be_stale && is_reset {
            Cause::StaleConnection
        } else if may_be_stale && self.was_closed_unread(round_trip_ends).await {
            Cause::Unsent(words)
        } else {
            Cause::Closed(words)
        }
    }

    /// A socket that was already closed answers the request's bytes with a reset, after which a
    /// write fails. One that was closed after reading them sends none.
    async fn was_closed_unread(&mut self, round_trip_ends: Instant) -> bool {
        sleep_until(round_trip_ends).await;
        let mut blank_line = RequestChunks::new(vec![Bytes::from_static(b"\r\n")]);
        poll_fn(|context| blank_line.poll_write(&mut self.connection.socket, context))
            .await
            .is_err()
    }

    /// `take` cuts what it uses off the front. The buffer is freed, unless some of it is left.
    fn consume<T>(&mut self, take: impl FnOnce(&mut &[u8]) -> T) -> T {
        let mut left = &self.unread[..];
        let taken = take(&mut left);
        if left.len() < self.unread.len() {
            self.unread = left.to_vec();
        }
        taken
    }

    /// False once the upstream has closed.
    async fn read(&mut self) -> io::Result<bool> {
        if self.unread.len() > MAX_UNREAD_LEN {
            return Err(io::Error::other(MalformedResponse));
        }
        poll_fn(|context| self.poll_read(context)).await
    }

    #[expect(clippy::large_stack_arrays, reason = "no call keeps it, and it is never cleared")]
    fn poll_read(&mut self, context: &mut Context<'_>) -> Poll<io::Result<bool>> {
        if let SendState::Unsent(pieces) = &mut self.sending
            && let Poll::Ready(sent) = pieces.poll_write(&mut self.connection.socket, context)
        {
            self.sending = sent.map_or(SendState::Failed, |()| SendState::Done);
        }

        let mut room = [MaybeUninit::uninit(); READ_LEN];
        let mut read = ReadBuf::uninit(&mut room);
        ready!(Pin::new(&mut self.connection.socket).poll_read(context, read.unfilled()))?;
        self.unread.extend_from_slice(read.filled());
        Poll::Ready(Ok(!read.filled().is_empty()))
    }
}
