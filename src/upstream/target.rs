//! One upstream: what it serves, and what has been learnt of it.

use std::sync::Arc;

use quick_cache::sync::Cache;
use tokio::time::Instant;
use wildmatch::WildMatch;

use super::SetupError;
use super::breaker::Breaker;
use super::budget::Budget;
use super::client::Pool;
use super::key::OwnKey;
use super::settings::UpstreamSettings;
use crate::alerts::Alerts;
use crate::wire::Dialect;

/// Clients choose their model names and credentials, so what is kept for each has a bound.
const MAX_REMEMBERED: usize = 4096;

#[derive(Debug)]
pub struct Upstream {
    pub name: String,
    pub settings: UpstreamSettings,
    pub(super) key: Option<OwnKey>,
    pub(super) breaker: Breaker,
    pub(super) pool: Arc<Pool>,
    /// Models for which it refuses `stream_options`.
    pub(super) rejects_usage_option: Cache<String, ()>,
    /// Until when it asked to be left alone, by credential and model, as rate limits go.
    pub(super) pauses: Cache<([u8; 32], String), Instant>,
    serves: Option<Vec<WildMatch>>,
    budgets: Cache<String, Arc<Budget>>,
}

impl Upstream {
    pub fn new(settings: &UpstreamSettings, alerts: &Alerts) -> Result<Self, SetupError> {
        let name = settings.name();
        let key = OwnKey::load(settings)
            .map_err(|problem| SetupError::Key { upstream: name.clone(), problem })?;
        let compile =
            |patterns: &Vec<String>| patterns.iter().map(|it| WildMatch::new(it)).collect();
        Ok(Self {
            breaker: Breaker::new(&name, alerts.clone()),
            name,
            settings: settings.clone(),
            key,
            pool: Arc::default(),
            rejects_usage_option: Cache::new(MAX_REMEMBERED),
            pauses: Cache::new(MAX_REMEMBERED),
            serves: settings.serves.as_ref().map(compile),
            budgets: Cache::new(MAX_REMEMBERED),
        })
    }

    pub(super) fn serves(&self, model: &str) -> bool {
        self.settings.models.contains_key(model)
            || self
                .serves
                .as_ref()
                .is_none_or(|patterns| patterns.iter().any(|it| it.matches(model)))
    }

    pub(super) fn speaks(&self, dialect: &dyn Dialect) -> bool {
        self.settings
            .dialects
            .as_ref()
            .is_none_or(|names| names.iter().any(|it| it == dialect.name()))
    }

    /// What its prices are known by, whatever it is named.
    pub fn seller(&self) -> &str {
        self.settings.url.without_query()
    }

    pub(super) fn takes_key_in(&self, header: &str) -> bool {
        self.settings.key_header.as_deref() == Some(header)
    }

    /// Its own name for `model`, if it has another.
    pub fn name_for(&self, model: &str) -> Option<&str> {
        self.settings.models.get(model).map(String::as_str)
    }

    pub(super) fn budget_of(&self, owner: &str) -> Arc<Budget> {
        let Ok(budget) = self
            .budgets
            .get_or_insert_with(owner, || Ok::<_, std::convert::Infallible>(Arc::default()));
        budget
    }
}
