//! The scripted upstream, over plain HTTP or over TLS.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;
use tokio::net::TcpSocket;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

use crate::support::Script;

pub struct Upstream {
    pub address: SocketAddr,
    /// In PEM, if it speaks TLS.
    pub certificate: Option<String>,
    _listener: AbortOnDropHandle<()>,
}

impl Upstream {
    /// With TLS if an argument says `tls`.
    pub fn start(script: Arc<Script>) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let listener = socket.listen(4096).unwrap();
        let address = listener.local_addr().unwrap();
        let (certificate, acceptor) = crate::is_named("tls").then(self_signed).unzip();

        let listening = tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                socket.set_nodelay(true).unwrap();
                let script = Arc::clone(&script);
                let acceptor = acceptor.clone();
                tokio::spawn(async move {
                    match acceptor {
                        Some(tls) => script.serve(tls.accept(socket).await?).await,
                        None => script.serve(socket).await,
                    };
                    std::io::Result::Ok(())
                });
            }
        });
        Self { address, certificate, _listener: AbortOnDropHandle::new(listening) }
    }

    pub fn scheme(&self) -> &'static str {
        if self.certificate.is_some() { "https" } else { "http" }
    }

    pub fn url(&self) -> String {
        format!("{}://{}/v1", self.scheme(), self.address)
    }
}

fn self_signed() -> (String, TlsAcceptor) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key)
        .unwrap();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    (made.cert.pem(), Arc::new(config).into())
}
