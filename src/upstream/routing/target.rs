//! An upstream and a credential, to which an attempt can go.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;

use super::key::OwnKey;
use super::upstream::Upstream;
use crate::upstream::failure::{Cause, Failure, FailureRule};
use crate::upstream::health::TargetHealth;
use crate::upstream::transport::headers;
use crate::wire::Dialect;

/// The credential that is sent to an upstream.
#[derive(Clone, Copy, Debug)]
pub enum Credential {
    /// The client's, which has this hash.
    Clients([u8; 32]),
    /// The one with this index among its own keys.
    Own(usize),
    None,
}

/// An upstream and a credential, to which an attempt can go. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Target {
    pub upstream: Arc<Upstream>,
    pub health: TargetHealth,
    credential: Credential,
}

impl Target {
    /// `model` is `None` for a call that runs none.
    pub fn new(upstream: &Arc<Upstream>, credential: Credential, model: Option<&str>) -> Self {
        let model = model.map(|model| upstream.name_for(model).unwrap_or(model));
        let health = TargetHealth::new(&upstream.health, &credential.hash(), model);
        Self { upstream: Arc::clone(upstream), health, credential }
    }

    pub fn gets_clients_credential(&self) -> bool {
        matches!(self.credential, Credential::Clients(_))
    }

    /// Tells apart the credentials that the upstream is shown.
    pub fn credential_hash(&self) -> [u8; 32] {
        self.credential.hash()
    }

    pub fn key(&self) -> Option<&OwnKey> {
        match self.credential {
            Credential::Own(index) => self.upstream.keys.get(index),
            Credential::Clients(_) | Credential::None => None,
        }
    }

    /// The client's headers, with the credential that this upstream is to see.
    pub fn headers(&self, clients: &HeaderMap, dialect: &dyn Dialect) -> HeaderMap {
        let mut headers = clients.clone();
        headers::keep_end_to_end(&mut headers);
        headers::remove_earlier_hop(&mut headers);

        if !self.gets_clients_credential() {
            headers::remove_credentials(&mut headers);
        }
        if let Some(key) = self.key() {
            key.add_to_headers(&mut headers, dialect);
        }
        headers
    }

    /// Classifies a failure at this target, and masks the key in it. `body` is that of an error status.
    pub fn classify(
        &self,
        mut cause: Cause,
        body: Option<&[u8]>,
        rules: &[FailureRule],
        took: Duration,
    ) -> Failure {
        if let Some(key) = self.key() {
            key.mask_in_cause(&mut cause);
        }
        let rule = rules.iter().find(|rule| rule.fits(&self.upstream.name, &cause, body));
        Failure::classify(cause, rule.map(|rule| rule.class), self.gets_clients_credential(), took)
    }

    pub fn hide_key(&self, mut body: Bytes) -> Bytes {
        if let Some(key) = self.key() {
            key.mask_in_body(&mut body);
        }
        body
    }
}

impl Credential {
    fn hash(self) -> [u8; 32] {
        let mut hash = [0; 32];
        match self {
            Self::Clients(clients) => hash = clients,
            Self::Own(index) => hash[..size_of::<usize>()].copy_from_slice(&index.to_ne_bytes()),
            Self::None => {}
        }
        hash
    }
}
