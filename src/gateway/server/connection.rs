//! One client's connection, with the limits on how slowly it may send and read.

use std::convert::Infallible;
use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::State;
use axum::response::Response;
use http::header::CONNECTION;
use http::{HeaderValue, Request, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use super::capped_reads::CappedReads;
use crate::gateway::call::buffering;
use crate::gateway::handle::GatewayHandle;
use crate::gateway::request_url::RequestUrl;
use crate::upstream::Limits;
use crate::wire::ErrorReply;

/// The size of hyper's buffer each way, and so also the most that a request's headers may take. It
/// is outside `limits.buffered`, and hyper's own default is six times as much.
const MAX_BUFFER_LEN: usize = 64 << 10;

/// How long the gateway tries to send a 503 to a connection over the limit.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(1);

/// How long a connection that is to close stays open after its last answer. If that answer began
/// before the stop, a proxy may reuse the connection, and it does not repeat a POST that meets a close.
const IDLE_GRACE: Duration = Duration::from_millis(250);

/// The first byte that a TLS client sends.
const TLS_HANDSHAKE_BYTE: u8 = 0x16;

/// What a connection needs in order to serve its requests.
pub struct ConnectionContext {
    pub handle: GatewayHandle,
    /// For all but the calls that the gateway understands.
    pub router: Router,
    pub limits: Limits,
    /// From then on, each answer tells the client to take its next request elsewhere.
    pub draining: CancellationToken,
    /// From then on, the connection closes once it has been idle for a moment.
    pub closing: CancellationToken,
    /// Has a token from a request's arrival until its answer's body is dropped.
    pub answers: TaskTracker,
}

impl ConnectionContext {
    async fn wait_until_due_to_close(&self) {
        self.closing.cancelled().await;
        self.answers.close();
        self.answers.wait().await;
        sleep(IDLE_GRACE).await;
    }
}

/// Serves one connection until it closes, after a TLS handshake if `tls` is set.
pub async fn serve(socket: TcpStream, tls: Option<TlsAcceptor>, context: ConnectionContext) {
    // Without it, events only arrive later.
    let _ = socket.set_nodelay(true);
    let Some(tls) = tls else { return serve_http(socket, context).await };

    // Boxed, so that a plain connection does not carry the room for this.
    Box::pin(async move {
        let handshake = timeout(context.limits.read_request.0, tls_handshake(socket, &tls));
        if let Some(Ok(Ok(socket))) = context.closing.run_until_cancelled(handshake).await {
            serve_http(socket, context).await;
        }
    })
    .await;
}

/// Tells a client that the gateway has `limit` connections already.
pub async fn send_too_many_connections(
    mut socket: TcpStream,
    tls: Option<TlsAcceptor>,
    limit: usize,
) {
    let message = format!(
        "the gateway has {limit} connections, which is all that its limit on open files allows. Try again, or raise that limit."
    );
    let error =
        ErrorReply::transient(StatusCode::SERVICE_UNAVAILABLE, "too_many_connections", message);

    let send = async {
        match tls {
            Some(tls) => write_error_and_drain(&mut tls.accept(socket).await?, &error).await,
            None => write_error_and_drain(&mut socket, &error).await,
        }
    };
    let _ = timeout(REFUSAL_TIMEOUT, send).await;
}

/// Answers a client that speaks plain HTTP with a 400 that says so.
async fn tls_handshake(
    mut socket: TcpStream,
    tls: &TlsAcceptor,
) -> io::Result<TlsStream<TcpStream>> {
    let mut first = [0];
    if socket.peek(&mut first).await? == 0 || first == [TLS_HANDSHAKE_BYTE] {
        return tls.accept(socket).await;
    }

    let message = "this port speaks TLS. Use https:// in the base URL.";
    let error = ErrorReply::new(StatusCode::BAD_REQUEST, "https_required", message);
    write_error_and_drain(&mut socket, &error).await?;
    Err(io::ErrorKind::InvalidData.into())
}

async fn serve_http(
    socket: impl AsyncRead + AsyncWrite + Send + 'static,
    context: ConnectionContext,
) {
    let context = Arc::new(context);
    let limits = &context.limits;
    let service = service_fn(|request| Box::pin(dispatch(Arc::clone(&context), request)));

    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(limits.stalled_client.0));
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits.read_request.0)
        .max_buf_size(MAX_BUFFER_LEN)
        .serve_connection(TokioIo::new(CappedReads::new(Box::pin(socket))), service);

    let result = tokio::select! {
        biased;
        result = &mut connection => result,
        () = context.wait_until_due_to_close() => {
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
            let _ = write_error(&mut parts.io.into_inner(), &buffering::too_slow(limits)).await;
        }
    }
}

/// Sends a call to a model straight to the gateway, which saves it the router's work. Any other
/// request goes to the router, whose fallback is the gateway too.
async fn dispatch(
    context: Arc<ConnectionContext>,
    request: Request<Incoming>,
) -> Result<Response<impl HttpBody<Data = Bytes, Error = axum::Error>>, Infallible> {
    let token = context.answers.token();
    let request = request.map(Body::new);
    let mut response = if RequestUrl::of(request.uri()).endpoint(request.method()).is_some() {
        GatewayHandle::answer(State(context.handle.clone()), request).await
    } else {
        context.router.clone().oneshot(request).await?
    };

    if context.draining.is_cancelled() {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    // `map_err` is the one adapter that keeps a body's length.
    let hold_token = move |error| {
        let _ = &token;
        error
    };
    Ok(response.map(|body| body.map_err(hold_token)))
}

/// Writes the error, and reads until the client closes. Closing on unread bytes would be a reset,
/// which hides the error.
async fn write_error_and_drain(
    socket: &mut (impl AsyncRead + AsyncWrite + Unpin),
    error: &ErrorReply,
) -> io::Result<()> {
    // Some clients drop an answer that comes before their request has left.
    socket.read_u8().await?;
    write_error(socket, error).await?;
    tokio::io::copy(socket, &mut tokio::io::sink()).await.map(drop)
}

/// Writes an error response by hand, for a request that hyper never got to see.
async fn write_error(socket: &mut (impl AsyncWrite + Unpin), error: &ErrorReply) -> io::Result<()> {
    let body = error.in_openai_form().to_string();
    let head =
        format!("HTTP/1.1 {}\r\nconnection: close\r\ncontent-type: application/json", error.status);
    socket
        .write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .await?;
    socket.shutdown().await
}
