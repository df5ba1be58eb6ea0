//! One upstream: what it serves, and what has been learnt of it.

use std::sync::Arc;

use http::HeaderMap;
use quick_cache::sync::Cache;
use wildmatch::WildMatch;

use super::key::OwnKey;
use super::known_repairs::KnownRepairs;
use super::known_routes::KnownRoutes;
use super::markups::Markups;
use super::secrets::UpstreamSecrets;
use crate::alerts::Alerts;
use crate::proxy::UnusableProxy;
use crate::upstream::health::UpstreamHealth;
use crate::upstream::settings::UpstreamSettings;
use crate::upstream::transport::{ConnectionRoute, Pool};
use crate::wire::{DIALECTS, Dialect};

/// Clients choose their model names, so what is kept for each has a bound.
const MAX_REMEMBERED: usize = 4096;

/// The reason why the upstreams cannot be set up from their settings.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(
        "cannot set up HTTPS: {0}; install the system's CA certificates, or name a file of them in SSL_CERT_FILE"
    )]
    Https(String),
    #[error("upstream `{upstream}` has no key: {problem}")]
    Key { upstream: String, problem: String },
    #[error("upstream `{upstream}`: {problem}")]
    Header { upstream: String, problem: String },
    #[error("the URL of upstream `{0}` has a host that cannot be connected to")]
    Host(String),
    #[error(transparent)]
    Proxy(#[from] UnusableProxy),
}

/// One configured upstream, with its keys, its connections and its health.
#[derive(Debug)]
pub struct Upstream {
    pub name: String,
    pub settings: UpstreamSettings,
    /// Its own: none, one or a pool.
    pub(super) keys: Vec<OwnKey>,
    /// Those of its `headers`.
    pub(in crate::upstream) extra_headers: HeaderMap,
    pub(in crate::upstream) secrets: UpstreamSecrets,
    pub(in crate::upstream) health: Arc<UpstreamHealth>,
    pub(in crate::upstream) pool: Arc<Pool>,
    /// Models for which it refuses `stream_options`.
    pub(in crate::upstream) rejects_usage_option: Cache<String, ()>,
    pub(in crate::upstream) markups: Markups,
    pub(in crate::upstream) routes: KnownRoutes,
    pub(in crate::upstream) repairs: KnownRepairs,
    serves: Option<Vec<WildMatch>>,
}

impl Upstream {
    pub fn new(settings: &UpstreamSettings, alerts: &Alerts) -> Result<Self, SetupError> {
        let name = settings.name();
        let keys = OwnKey::load_all(settings)
            .map_err(|problem| SetupError::Key { upstream: name.clone(), problem })?;
        let (extra_headers, in_headers) = settings
            .headers
            .load()
            .map_err(|problem| SetupError::Header { upstream: name.clone(), problem })?;
        let secrets = keys.iter().map(OwnKey::secret).chain(in_headers.iter().map(String::as_str));
        let secrets = UpstreamSecrets::new(secrets);
        let origin = settings.url.origin().parse().map_err(|_| SetupError::Host(name.clone()))?;
        let compile =
            |patterns: &Vec<String>| patterns.iter().map(|it| WildMatch::new(it)).collect();

        Ok(Self {
            name,
            settings: settings.clone(),
            keys,
            extra_headers,
            secrets,
            health: UpstreamHealth::new(settings, alerts),
            pool: Pool::new(ConnectionRoute::to(origin)?),
            rejects_usage_option: Cache::new(MAX_REMEMBERED),
            markups: Markups::new(),
            routes: KnownRoutes::default(),
            repairs: KnownRepairs::new(),
            serves: settings.serves.as_ref().map(compile),
        })
    }

    pub fn serves(&self, model: &str) -> bool {
        self.serves.is_none() || self.names(model)
    }

    /// Whether its `serves` or its `models` has `model`.
    pub(in crate::upstream) fn names(&self, model: &str) -> bool {
        self.name_for(model).is_some() || self.serves.iter().flatten().any(|it| it.matches(model))
    }

    /// Whether its settings leave `dialect` to it.
    pub(in crate::upstream) fn may_speak(&self, dialect: &dyn Dialect) -> bool {
        let names = self.settings.dialects.as_ref();
        names.is_none_or(|names| names.iter().any(|it| it == dialect.name()))
    }

    /// Whether it may speak `dialect`, and has not shown that it lacks the route.
    pub(in crate::upstream) fn speaks(&self, dialect: &dyn Dialect) -> bool {
        self.may_speak(dialect) && !self.routes.is_missing(dialect)
    }

    /// The dialects that it may speak: the client's first, and then chat, which most upstreams
    /// have. Those whose routes were lately missing come last.
    pub(in crate::upstream) fn dialects_for(
        &self,
        clients: &'static dyn Dialect,
    ) -> impl Iterator<Item = &'static dyn Dialect> {
        let others = DIALECTS.into_iter().filter(move |it| *it != clients);
        let all = [clients].into_iter().chain(others).filter(|it| self.may_speak(*it));
        let missing = all.clone().filter(|it| self.routes.is_missing(*it));
        all.filter(|it| !self.routes.is_missing(*it)).chain(missing)
    }

    /// The URL under which its prices are kept, whatever it is named.
    pub fn price_source_url(&self) -> &str {
        self.settings.url.without_query()
    }

    pub fn takes_key_in(&self, header: &str) -> bool {
        self.settings.key_header.as_deref() == Some(header)
    }

    /// Whether `model` has another name only through a pattern. Any client can choose such a name,
    /// so it says nothing of the price.
    pub fn renames_by_pattern(&self, model: &str) -> bool {
        self.name_for(model).is_some()
            && !self.settings.models.exact().any(|(name, _)| name == model)
    }

    /// Its own name for `model`, if it has another.
    pub fn name_for(&self, model: &str) -> Option<&str> {
        self.settings.models.get(model).map(String::as_str)
    }
}
