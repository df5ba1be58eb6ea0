//! An upstream that speaks TLS and offers both HTTP versions, as the providers do.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use axum::body::Body;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::PrivateKeyDer;
use tokio::net::{TcpSocket, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

const HEADERS: [(&str, &str); 6] = [
    ("server", "cloudflare"),
    ("cf-ray", "96c1f0a4bd2e7a31-IAD"),
    ("openai-processing-ms", "412"),
    ("strict-transport-security", "max-age=31536000; includeSubDomains; preload"),
    ("x-content-type-options", "nosniff"),
    ("x-request-id", "req_7f1c0a5d6e2b4c3f9a8d7e6f5a4b3c2d"),
];

pub struct Upstream {
    pub address: SocketAddr,
    /// In PEM.
    pub certificate: String,
    responder: Arc<Responder>,
    _listener: AbortOnDropHandle<()>,
}

struct Responder {
    content_type: &'static str,
    answer: Box<dyn Fn(u32) -> BoxStream<'static, Bytes> + Send + Sync>,
    calls: AtomicU32,
    is_down: AtomicBool,
}

impl Upstream {
    /// `answer` gives the chunks of the answer to the call of a number.
    pub fn start(
        streams: bool,
        answer: impl Fn(u32) -> BoxStream<'static, Bytes> + Send + Sync + 'static,
    ) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let listener = socket.listen(4096).unwrap();
        let address = listener.local_addr().unwrap();
        let (certificate, tls) = self_signed();
        let responder = Arc::new(Responder {
            content_type: if streams {
                "text/event-stream; charset=utf-8"
            } else {
                "application/json"
            },
            answer: Box::new(answer),
            calls: 0.into(),
            is_down: false.into(),
        });

        let shared = Arc::clone(&responder);
        let listening = tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(Arc::clone(&shared).serve(tls.clone(), socket));
            }
        });
        Self { address, certificate, responder, _listener: AbortOnDropHandle::new(listening) }
    }

    pub fn url(&self) -> String {
        format!("https://{}/v1", self.address)
    }

    /// While it is down, it answers 503.
    pub fn set_down(&self, is_down: bool) {
        self.responder.is_down.store(is_down, Ordering::Relaxed);
    }
}

impl Responder {
    async fn serve(self: Arc<Self>, tls: TlsAcceptor, socket: TcpStream) {
        socket.set_nodelay(true).unwrap();
        let Ok(socket) = tls.accept(socket).await else { return };
        let is_http2 = socket.get_ref().1.alpn_protocol() == Some(b"h2");
        let socket = TokioIo::new(socket);
        let service = service_fn(move |request| Arc::clone(&self).respond(request));
        let _ = if is_http2 {
            http2::Builder::new(TokioExecutor::new()).serve_connection(socket, service).await
        } else {
            // So that a burst leaves in one write.
            http1::Builder::new().writev(false).serve_connection(socket, service).await
        };
    }

    async fn respond(
        self: Arc<Self>,
        mut request: Request<Incoming>,
    ) -> http::Result<Response<Body>> {
        while request.body_mut().frame().await.is_some() {}
        let response =
            HEADERS.iter().fold(Response::builder(), |it, (name, value)| it.header(*name, *value));
        if request.method().is_safe() {
            return response.status(404).body(Body::empty());
        } else if self.is_down.load(Ordering::Relaxed) {
            return response.status(503).body(Body::empty());
        }

        let chunks = (self.answer)(self.calls.fetch_add(1, Ordering::Relaxed));
        let body = Body::from_stream(chunks.map(Ok::<_, Infallible>));
        response.header("content-type", self.content_type).body(body)
    }
}

fn self_signed() -> (String, TlsAcceptor) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let mut config = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    )
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_no_client_auth()
    .with_single_cert(vec![made.cert.der().clone()], key)
    .unwrap();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    (made.cert.pem(), Arc::new(config).into())
}
