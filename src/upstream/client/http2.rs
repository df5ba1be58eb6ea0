//! An HTTP/2 connection, which several calls share.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioTimer};

use super::connector::Link;
use super::pieces::Pieces;
use crate::upstream::body::Body;
use crate::upstream::failure::Failure;

/// A dead connection stalls every call on it, so it is pinged while calls wait.
const PING_INTERVAL: Duration = Duration::from_secs(30);

/// A stalled client's stream stops being read, and must neither hold much nor stall its neighbours.
const STREAM_WINDOW: u32 = 256 << 10;
const CONNECTION_WINDOW: u32 = 1 << 30;

/// What servers commonly allow. A call beyond their limit would wait for another to end.
const MAX_CALLS: usize = 100;

/// Of those that have arrived together, so many leave in one write.
const MAX_FRAMES_JOINED: usize = 32;

/// The pool has one reference to it, and each call on it another.
#[derive(Debug)]
pub struct Shared(SendRequest<Pieces>);

impl Shared {
    pub async fn open(link: Link) -> Result<Arc<Self>, Failure> {
        let (sender, connection) = Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .keep_alive_interval(PING_INTERVAL)
            .handshake(link.socket)
            .await
            .map_err(|_| Failure::Connect)?;
        tokio::spawn(connection);
        Ok(Arc::new(Self(sender)))
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_closed()
    }

    pub fn has_room(self: &Arc<Self>) -> bool {
        self.is_open() && Arc::strong_count(self) <= MAX_CALLS
    }

    /// The request comes back if the connection closed before any of it had left.
    pub async fn exchange(
        self: Arc<Self>,
        request: Request<Pieces>,
    ) -> Result<Response<Body>, Option<Box<Request<Pieces>>>> {
        let sent = self.0.clone().try_send_request(request);
        let response = sent.await.map_err(|mut error| error.take_message().map(Box::new))?;
        Ok(response.map(|body| {
            let reads = body.into_data_stream().ready_chunks(MAX_FRAMES_JOINED);
            Body::new(reads.flat_map(move |frames| {
                let _counted = &self;
                stream::iter(join(frames))
            }))
        }))
    }
}

/// What came before an error still counts.
fn join(frames: Vec<hyper::Result<Bytes>>) -> impl Iterator<Item = hyper::Result<Bytes>> {
    let mut joined = Vec::new();
    let error = frames
        .into_iter()
        .try_for_each(|frame| frame.map(|it| joined.extend_from_slice(&it)))
        .err();
    (!joined.is_empty()).then(|| Ok(joined.into())).into_iter().chain(error.map(Err))
}
