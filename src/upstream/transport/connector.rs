//! Opens connections: TCP, then a proxy's tunnel, then TLS.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use http::Uri;
use http::uri::Scheme;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Intercept;
use rustls::crypto::aws_lc_rs;
use rustls::{AlertDescription, ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::time::{Instant, timeout};
use tower::{BoxError, Service, ServiceExt};

use super::connection::{self, ConnectionRoute, Socket, UpstreamConnection};
use crate::upstream::failure::Cause;

/// How often a silent connection is probed.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// A peer that acknowledges nothing for this long has vanished. It also ends a large request that a
/// busy server has yet to read, and so must be long.
#[cfg(target_os = "linux")]
const UNACKNOWLEDGED: Duration = Duration::from_mins(3);

const HTTP1: &[u8] = b"http/1.1";
const HTTP2: &[u8] = b"h2";

const SOCKS_PORT: u16 = 1080;

/// Opens connections to upstreams.
#[derive(Clone, Debug)]
pub struct Connector {
    tcp: HttpConnector,
    /// A server chooses by its own liking, so the only way to prefer HTTP/1.1 is to offer it alone.
    offering_http1: Arc<ClientConfig>,
    offering_both: Arc<ClientConfig>,
    timeout: Duration,
}

/// A socket whose handshakes are done.
struct OpenedSocket {
    socket: Box<dyn Socket>,
    /// What a TLS handshake agreed on.
    protocol: Option<Vec<u8>>,
    is_to_proxy: bool,
}

impl Connector {
    pub fn new(timeout: Duration, needs_roots: bool) -> Result<Self, rustls::Error> {
        let tls = tls_config(needs_roots)?;
        let offering = |protocols: &[&[u8]]| {
            let mut tls = tls.clone();
            tls.alpn_protocols = protocols.iter().map(|it| it.to_vec()).collect();
            Arc::new(tls)
        };

        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // This one is shared out among a host's addresses.
        tcp.set_connect_timeout(Some(timeout));
        tcp.set_keepalive(Some(KEEP_ALIVE));
        tcp.set_keepalive_interval(Some(KEEP_ALIVE));
        tcp.set_keepalive_retries(Some(3));
        #[cfg(target_os = "linux")]
        tcp.set_tcp_user_timeout(Some(UNACKNOWLEDGED));
        Ok(Self {
            tcp,
            offering_http1: offering(&[HTTP1]),
            offering_both: offering(&[HTTP2, HTTP1]),
            timeout,
        })
    }

    pub(super) async fn connect(
        &self,
        route: &ConnectionRoute,
    ) -> Result<UpstreamConnection, Cause> {
        let permit = timeout(self.timeout, connection::permit()).await;
        let permit = permit.ok().flatten().ok_or(Cause::NoSocket)?;

        let started = Instant::now();
        let opened = timeout(self.timeout, self.negotiate(route)).await;
        let OpenedSocket { socket, protocol, is_to_proxy } =
            opened.map_err(|_| Cause::ConnectTimeout)?.map_err(|error| classify(&*error, route))?;
        Ok(UpstreamConnection {
            socket,
            permit,
            is_http2: protocol.as_deref() == Some(HTTP2),
            is_to_proxy,
            is_reused: false,
            handshake_took: started.elapsed(),
        })
    }

    async fn negotiate(&self, route: &ConnectionRoute) -> Result<OpenedSocket, BoxError> {
        if !route.offers_http2.load(Ordering::Relaxed) {
            let opened = self.open(route, &self.offering_http1).await;
            let may_need_http2 = match &opened {
                Ok(opened) => {
                    route.origin.scheme() == Some(&Scheme::HTTPS) && opened.protocol.is_none()
                }
                Err(error) => connection::causes(&**error).any(rejects_protocols),
            };
            if !may_need_http2 {
                return opened;
            }
            route.offers_http2.store(true, Ordering::Relaxed);
        }
        self.open(route, &self.offering_both).await
    }

    async fn open(
        &self,
        route: &ConnectionRoute,
        tls: &Arc<ClientConfig>,
    ) -> Result<OpenedSocket, BoxError> {
        let origin = route.origin.clone();
        let tcp = self.tcp.clone();
        let Some(proxy) = &route.proxy else { return open_over(tcp, tls, origin).await };

        if is_socks(proxy) {
            let mut socks = SocksV5::new(with_port(proxy.uri(), SOCKS_PORT)?, tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            return open_over(socks, tls, origin).await;
        }

        if origin.scheme() == Some(&Scheme::HTTP) {
            let opened = open_over(tcp, &self.offering_http1, proxy.uri().clone()).await?;
            return Ok(OpenedSocket { is_to_proxy: true, ..opened });
        }

        let to_proxy = HttpsConnector::from((tcp, Arc::clone(&self.offering_http1)));
        let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy);
        if let Some(credential) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(credential.clone());
        }
        open_over(tunnel, tls, origin).await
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

/// With TLS on top of what `below` opens, if `url` asks for that.
async fn open_over<C>(below: C, tls: &Arc<ClientConfig>, url: Uri) -> Result<OpenedSocket, BoxError>
where
    C: Service<Uri, Response: Socket + Connection + 'static, Future: Send + 'static>,
    C::Error: Into<BoxError>,
{
    let socket = HttpsConnector::from((below, Arc::clone(tls))).oneshot(url).await?;
    let protocol = match &socket {
        MaybeHttpsStream::Https(tls) => tls.inner().get_ref().1.alpn_protocol().map(Vec::from),
        MaybeHttpsStream::Http(_) => None,
    };
    Ok(OpenedSocket { socket: Box::new(socket), protocol, is_to_proxy: false })
}

fn is_socks(proxy: &Intercept) -> bool {
    proxy.uri().scheme_str().is_some_and(|scheme| scheme.starts_with("socks"))
}

fn with_port(url: &Uri, default: u16) -> Result<Uri, BoxError> {
    let host = url.host().unwrap_or_default();
    let port = url.port_u16().unwrap_or(default);
    Ok(format!("http://{host}:{port}").parse()?)
}

fn rejects_protocols(cause: &(dyn Error + 'static)) -> bool {
    let alert = rustls::Error::AlertReceived(AlertDescription::NoApplicationProtocol);
    cause.downcast_ref() == Some(&alert)
}

/// hyper-util exports none of its errors' types, so they are told by their words.
fn classify(error: &(dyn Error + 'static), route: &ConnectionRoute) -> Cause {
    let words = connection::root_cause(error);
    let says =
        |start: &str| connection::causes(error).any(|cause| cause.to_string().starts_with(start));
    let has_timed_out = connection::causes(error)
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::TimedOut);
    let is_of_tcp = says("tcp ") || says("dns error");

    match &route.proxy {
        Some(_) if says("tunnel error: proxy authorization required") => Cause::ProxyDenied,
        Some(proxy) if is_of_tcp || says("tunnel error") || says("SOCKS error") => {
            let address = proxy.uri().authority().map_or("", |it| it.as_str());
            Cause::Proxy(format!("{address}: {words}"))
        }
        _ if says("dns error") => Cause::Dns(words),
        _ if has_timed_out => Cause::ConnectTimeout,
        _ if connection::tls_error(error).is_some() => Cause::Tls(words),
        _ => Cause::Connect(words),
    }
}
