//! TLS on the listener.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::{Deserialize, Serialize};

use crate::text;

/// The `[tls]` table: two PEM files, or neither.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct TlsSettings {
    /// The server's certificate first, then its chain.
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

/// Why the TLS files cannot be used. No message quotes a file, which may be the key.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("tls.{setting}: cannot read {}: {cause}", .path.display())]
    Unreadable { setting: &'static str, path: PathBuf, cause: io::Error },
    #[error("tls.cert: {} holds no certificate in PEM form", .0.display())]
    NoCertificate(PathBuf),
    #[error("tls.key: {} holds no unencrypted private key in PEM form", .0.display())]
    NoKey(PathBuf),
    #[error("tls.key does not work with tls.cert: {0}")]
    Unusable(#[from] rustls::Error),
}

impl TlsSettings {
    /// `None` for plain HTTP.
    pub fn load(&self) -> Result<Option<Arc<ServerConfig>>, TlsError> {
        let (Some(cert), Some(key)) = (&self.cert, &self.key) else { return Ok(None) };

        let chain: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(&read("cert", cert)?).collect();
        let chain = chain.ok().filter(|chain| !chain.is_empty());
        let chain = chain.ok_or_else(|| TlsError::NoCertificate(cert.clone()))?;
        let key = PrivateKeyDer::from_pem_slice(&read("key", key)?)
            .map_err(|_| TlsError::NoKey(key.clone()))?;

        let mut config =
            ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
                .with_safe_default_protocol_versions()?
                .with_no_client_auth()
                .with_single_cert(chain, key)?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Some(Arc::new(config)))
    }
}

fn read(setting: &'static str, path: &Path) -> Result<Vec<u8>, TlsError> {
    let pem = text::read(path).map_err(|cause| TlsError::Unreadable {
        setting,
        path: path.to_owned(),
        cause,
    })?;
    Ok(pem.into_bytes())
}
