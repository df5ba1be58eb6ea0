//! One client's connection, with the limits on how slowly it may send and read.

use std::error::Error;
use std::io;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use super::intake;
use crate::upstream::Limits;

/// Each way, and so also the most that a request's headers may take. It is outside
/// `limits.buffered`, and hyper's own default is six times as much.
const MAX_BUFFER_LEN: usize = 64 << 10;

pub async fn serve(socket: TcpStream, router: Router, limits: Limits, closing: CancellationToken) {
    // Without it, events only arrive later.
    let _ = socket.set_nodelay(true);
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(limits.stalled_client.0));
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits.read_request.0)
        .max_buf_size(MAX_BUFFER_LEN)
        .serve_connection(TokioIo::new(Box::pin(socket)), TowerToHyperService::new(router));
    let result = tokio::select! {
        biased;
        result = &mut connection => result,
        () = closing.cancelled() => {
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        }
    };
    let Err(error) = result else { return };
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::TimedOut) {
        tracing::warn!(
            "dropped a client that read nothing for {}: limits.stalled_client",
            limits.stalled_client
        );
    } else if error.is_timeout() {
        let parts = connection.into_parts();
        // hyper gives no answer to unfinished headers. An idle connection needs none.
        if !parts.read_buf.is_empty() {
            let body = intake::too_slow(&limits).in_openai_form().to_string();
            let head = "HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-type: application/json";
            let refusal = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            let _ = parts.io.into_inner().write_all(refusal.as_bytes()).await;
        }
    }
}
