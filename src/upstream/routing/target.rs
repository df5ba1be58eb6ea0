//! An upstream and a credential, to which an attempt can go.

use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;

use super::key::OwnKey;
use super::needs::RoutingNeeds;
use super::upstream::Upstream;
use crate::upstream::failure::{Cause, Failure, FailureRule};
use crate::upstream::health::TargetHealth;
use crate::upstream::transport::headers;
use crate::wire::{Dialect, KEY_HEADERS, bare_key, maker_of_key};

/// The credential that is sent to an upstream.
#[derive(Clone, Copy, Debug)]
pub enum Credential {
    /// The client's, which has this hash.
    Clients([u8; 32]),
    /// The one with this index among its own keys.
    Own(usize),
    None,
}

/// A target's place among those of its call. It gets attempts only while all before it are down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TargetTier {
    /// 0 for the model that was asked for, and from 1 for its fallbacks.
    pub fallback_rank: usize,
    pub needs_translation: bool,
}

/// An upstream, a model and a credential, to which an attempt can go. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Target {
    pub upstream: Arc<Upstream>,
    pub(in crate::upstream) health: TargetHealth,
    /// As clients name it. `None` for a call that names none.
    pub(super) model: Option<Arc<str>>,
    pub(in crate::upstream) tier: TargetTier,
    credential: Credential,
}

impl Target {
    pub(super) fn new(
        upstream: &Arc<Upstream>,
        credential: Credential,
        needs: RoutingNeeds<'_>,
        tier: TargetTier,
    ) -> Self {
        let run = needs.model.filter(|_| needs.runs_model);
        let run = run.map(|model| upstream.name_for(model).unwrap_or(model));
        Self {
            upstream: Arc::clone(upstream),
            health: TargetHealth::new(&upstream.health, &credential.hash(), run),
            model: needs.model.map(Into::into),
            tier,
            credential,
        }
    }

    /// As clients name it. Empty for a call that names none.
    pub fn model(&self) -> &str {
        self.model.as_deref().unwrap_or_default()
    }

    /// The name that the upstream is sent.
    pub fn sent_model(&self) -> &str {
        self.upstream.name_for(self.model()).unwrap_or(self.model())
    }

    pub fn is_fallback(&self) -> bool {
        self.tier.fallback_rank > 0
    }

    /// Whether it is the same model at the same upstream, on whichever key.
    pub(in crate::upstream) fn is_alike(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.upstream, &other.upstream) && self.model == other.model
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
        headers.extend(self.upstream.extra_headers.clone());
        headers
    }

    /// [`Self::headers`] for a request that the client wrote for another dialect than `spoken`.
    pub fn translated_headers(&self, clients: &HeaderMap, spoken: &dyn Dialect) -> HeaderMap {
        let mut headers = self.headers(clients, spoken);
        if self.gets_clients_credential() {
            headers::move_key(&mut headers, spoken.key_header());
        }
        headers::replace_dialects_own(&mut headers, spoken.version_header());
        headers
    }

    /// The maker of the client's key, if translating from `clients` to `spoken` would take that key
    /// to someone else. A key that is already of the upstream's dialect, and not of the client's,
    /// was put there for this upstream.
    pub fn misdirected_key(
        &self,
        headers: &HeaderMap,
        clients: &dyn Dialect,
        spoken: &dyn Dialect,
    ) -> Option<&'static str> {
        let values = KEY_HEADERS.iter().flat_map(|name| headers.get_all(name));
        // The token of a ChatGPT login has no prefix, but comes with this header.
        let of_login = headers.contains_key("chatgpt-account-id").then_some("openai");
        let mut makers = values.filter_map(|value| maker_of_key(bare_key(value))).chain(of_login);
        let is_meant = |maker: &str| {
            self.upstream.settings.url.belongs_to(maker)
                || (maker == spoken.provider() && maker != clients.provider())
        };
        makers.find(|maker| self.gets_clients_credential() && !is_meant(maker))
    }

    /// Classifies a failure at this target, and masks the secrets in it. `body` is that of an error status.
    pub fn classify(
        &self,
        mut cause: Cause,
        body: Option<&[u8]>,
        rules: &[FailureRule],
        took: Duration,
    ) -> Failure {
        self.upstream.secrets.mask_in_cause(&mut cause);
        let rule = rules.iter().find(|rule| rule.fits(&self.upstream.name, &cause, body));
        Failure::classify(cause, rule.map(|rule| rule.class), self.gets_clients_credential(), took)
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
