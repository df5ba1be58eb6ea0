//! Opens connections: TCP, then a proxy's tunnel, then TLS.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io, iter};

use http::Uri;
use http::uri::Scheme;
use hyper::rt::{Read, Write};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use rustls::crypto::aws_lc_rs;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::time::timeout;
use tower::{BoxError, Service, ServiceExt};

use crate::upstream::SetupError;
use crate::upstream::failure::Failure;
use crate::upstream::settings::{Choice, Timeouts, UpstreamSettings};

/// A peer that has vanished is noticed after this long, and as long again for each of three probes.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

#[derive(Debug)]
pub struct Connector {
    tcp: HttpConnector,
    to_upstream: Arc<ClientConfig>,
    /// It does not offer HTTP/2.
    to_proxy: Arc<ClientConfig>,
    proxies: Matcher,
    timeout: Duration,
}

pub trait Socket: Read + Write + Send + Unpin {}

impl<S: Read + Write + Send + Unpin> Socket for S {}

pub struct Link {
    pub socket: Box<dyn Socket>,
    pub is_http2: bool,
    /// The proxy at its other end, if that reads each request.
    pub proxy: Option<Box<Intercept>>,
}

impl Connector {
    pub fn new(timeouts: &Timeouts, upstreams: &[UpstreamSettings]) -> Result<Self, SetupError> {
        // An agent may never speak the dialect of its HTTPS upstream.
        let needs_roots = upstreams.iter().any(|it| it.url.is_https() && !it.choice.is_agents());
        let to_proxy =
            tls_config(needs_roots).map_err(|cause| SetupError::Https(cause.to_string()))?;
        let mut to_upstream = to_proxy.clone();
        to_upstream.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];

        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // This one is shared out among a host's addresses.
        tcp.set_connect_timeout(Some(timeouts.connect.0));
        tcp.set_keepalive(Some(KEEP_ALIVE));
        tcp.set_keepalive_interval(Some(KEEP_ALIVE));
        tcp.set_keepalive_retries(Some(3));
        #[cfg(target_os = "linux")]
        tcp.set_tcp_user_timeout(Some(2 * KEEP_ALIVE));

        let is_demo = upstreams.iter().any(|it| it.choice == Choice::Demo);
        Ok(Self {
            tcp,
            to_upstream: to_upstream.into(),
            to_proxy: to_proxy.into(),
            proxies: if is_demo { Matcher::builder().build() } else { Matcher::from_env() },
            timeout: timeouts.connect.0,
        })
    }

    pub(super) async fn connect(&self, url: &Uri) -> Result<Link, Failure> {
        let opened = timeout(self.timeout, self.route(url.clone())).await;
        opened.map_err(|_| Failure::ConnectTimeout)?.map_err(|error| classify(&*error))
    }

    async fn route(&self, url: Uri) -> Result<Link, BoxError> {
        let over_tcp = |tls| HttpsConnector::from((self.tcp.clone(), Arc::clone(tls)));
        let Some(proxy) = self.proxies.intercept(&url) else {
            return open(over_tcp(&self.to_upstream), url).await;
        };
        if url.scheme() == Some(&Scheme::HTTP) {
            let link = open(over_tcp(&self.to_proxy), proxy.uri().clone()).await?;
            return Ok(Link { proxy: Some(proxy.into()), ..link });
        }
        let mut tunnel = Tunnel::new(proxy.uri().clone(), over_tcp(&self.to_proxy));
        if let Some(credential) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(credential.clone());
        }
        open(HttpsConnector::from((tunnel, Arc::clone(&self.to_upstream))), url).await
    }
}

fn tls_config(needs_roots: bool) -> Result<ClientConfig, rustls::Error> {
    let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?;
    let builder = match builder.clone().with_platform_verifier() {
        // A machine without roots can still reach a plain HTTP upstream.
        Err(_) if !needs_roots => builder.with_root_certificates(RootCertStore::empty()),
        with_roots => with_roots?,
    };
    Ok(builder.with_no_client_auth())
}

async fn open<S: Socket + Connection + 'static>(
    connector: impl Service<Uri, Response = S, Error = BoxError>,
    url: Uri,
) -> Result<Link, BoxError> {
    let socket = connector.oneshot(url).await?;
    let is_http2 = socket.connected().is_negotiated_h2();
    Ok(Link { socket: Box::new(socket), is_http2, proxy: None })
}

fn classify(error: &(dyn Error + 'static)) -> Failure {
    let of_cause = |cause: &(dyn Error + 'static)| match cause.downcast_ref::<io::Error>() {
        Some(io) => (io.kind() == io::ErrorKind::TimedOut).then_some(Failure::ConnectTimeout),
        None if cause.is::<rustls::Error>() => Some(Failure::Tls),
        // hyper-util tells it by nothing but these words.
        None => (cause.to_string() == "dns error").then_some(Failure::Dns),
    };
    causes(error).find_map(of_cause).unwrap_or(Failure::Connect)
}

/// `io::Error::source` skips the error that it wraps, which is where rustls's are.
fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|inner| inner as &dyn Error),
        None => (*error).source(),
    })
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Link")
    }
}
