//! One connection, and the way that leads to its upstream.

use std::error::Error;
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::{fmt, io, iter};

use http::Uri;
use hyper::rt::{Read, Write};
use hyper_util::client::proxy::matcher::Intercept;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::open_files;
use crate::proxy::{self, UnusableProxy};

static MAX_OPEN: LazyLock<usize> = LazyLock::new(open_files::max_connections);

/// Like the limit on open files, it is the process's, and outlasts a reload.
static SOCKETS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*MAX_OPEN));

/// A byte stream to an upstream or a proxy, with or without TLS.
pub trait Socket: Read + Write + Send + Unpin {}

impl<S: Read + Write + Send + Unpin> Socket for S {}

/// An open connection to an upstream, with its share of the limit on open files.
pub struct UpstreamConnection {
    pub socket: Box<dyn Socket>,
    pub permit: SemaphorePermit<'static>,
    pub is_http2: bool,
    /// At its other end is a proxy that reads each request.
    pub is_to_proxy: bool,
    /// It has carried a request before.
    pub is_reused: bool,
    /// No less than a round trip.
    pub handshake_took: Duration,
}

/// How an upstream is reached: its origin, and any proxy on the way.
#[derive(Debug)]
pub struct ConnectionRoute {
    /// The upstream's scheme, host and port.
    pub(super) origin: Uri,
    pub(super) proxy: Option<Intercept>,
    /// The upstream has not agreed to HTTP/1.1 when nothing else was offered.
    pub(super) offers_http2: AtomicBool,
}

impl ConnectionRoute {
    pub fn to(origin: Uri) -> Result<Self, UnusableProxy> {
        Ok(Self { proxy: proxy::for_url(&origin)?, origin, offers_http2: false.into() })
    }
}

/// Waits until the process may open another connection to an upstream.
pub async fn permit() -> Option<SemaphorePermit<'static>> {
    SOCKETS.acquire().await.ok()
}

/// Whether idle connections are to give way.
pub fn are_scarce() -> bool {
    SOCKETS.available_permits() < *MAX_OPEN / 8
}

/// `io::Error::source` skips the error that it wraps, which is where rustls's are.
pub fn causes<'e>(
    error: &'e (dyn Error + 'static),
) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|inner| inner as &dyn Error),
        None => (*error).source(),
    })
}

pub fn tls_error<'e>(error: &'e (dyn Error + 'static)) -> Option<&'e rustls::Error> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

/// The words of the innermost error, which say the most.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

impl fmt::Debug for UpstreamConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("UpstreamConnection")
    }
}
