//! An HTTP/2 connection, which several calls share.

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::client::conn::http2::{Builder, Connection, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;

use super::body::Body;
use super::connection::{self, Socket, UpstreamConnection};
use super::request_chunks::RequestChunks;
use crate::upstream::failure::Cause;

/// A dead connection stalls every call on it, so it is pinged while calls wait.
const PING_INTERVAL: Duration = Duration::from_secs(30);

/// A stalled client's stream stops being read, and must neither hold much nor stall its neighbours.
const STREAM_WINDOW: u32 = 256 << 10;
const CONNECTION_WINDOW: u32 = 1 << 30;

/// However many the server allows, since a dead connection stalls them all.
const MAX_CALLS: usize = 100;

/// Of those that have arrived together, so many leave in one write.
const MAX_FRAMES_JOINED: usize = 32;

/// hyper's side of a [`SharedConnection`].
type Http2Connection = Connection<Box<dyn Socket>, RequestChunks, TokioExecutor>;

/// An HTTP/2 connection that carries several calls at once.
///
/// The pool has one reference to it, and each call on it another.
pub struct SharedConnection {
    sender: SendRequest<RequestChunks>,
    /// Its task drives it, and calls ask it for the server's limit.
    connection: Arc<Mutex<Http2Connection>>,
}

impl SharedConnection {
    pub async fn open(opened: UpstreamConnection) -> Result<Arc<Self>, Cause> {
        let UpstreamConnection { socket, permit, .. } = opened;
        let (sender, connection) = Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            // Until the server has said how many it takes.
            .initial_max_send_streams(1)
            .keep_alive_interval(PING_INTERVAL)
            .handshake(socket)
            .await
            .map_err(|error| Cause::Connect(connection::root_cause(&error)))?;

        let connection = Arc::new(Mutex::new(connection));
        let driven = Arc::clone(&connection);
        tokio::spawn(async move {
            let _ = poll_fn(|context| driven.lock().poll_unpin(context)).await;
            drop(permit);
        });
        Ok(Arc::new(Self { sender, connection }))
    }

    pub fn is_open(&self) -> bool {
        !self.sender.is_closed()
    }

    /// A call beyond the server's limit would wait for another to end.
    pub fn has_room(self: &Arc<Self>) -> bool {
        let max_calls = self.connection.lock().current_max_send_streams().min(MAX_CALLS);
        self.is_open() && Arc::strong_count(self) <= max_calls
    }

    pub async fn exchange(
        self: Arc<Self>,
        request: &Request<RequestChunks>,
    ) -> Result<Response<Body>, Cause> {
        let sent = self.sender.clone().try_send_request(request.clone());
        let response = sent.await.map_err(|error| {
            let words = connection::root_cause(error.error());
            let is_unsent = error.message().is_some() || was_refused(error.error());
            if is_unsent { Cause::Unsent(words) } else { Cause::Closed(words) }
        })?;
        Ok(response.map(|body| {
            let reads = body.into_data_stream().ready_chunks(MAX_FRAMES_JOINED);
            Body::new(reads.flat_map(move |frames| {
                let _counted = &self;
                stream::iter(join(frames))
            }))
        }))
    }
}

impl fmt::Debug for SharedConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SharedConnection")
    }
}

/// By either of the two ways in which a server says that it has not processed a stream.
fn was_refused(error: &hyper::Error) -> bool {
    connection::causes(error).filter_map(|cause| cause.downcast_ref::<h2::Error>()).any(|error| {
        error.is_remote()
            && (error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM))
    })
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
