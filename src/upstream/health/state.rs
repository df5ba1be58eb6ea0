//! An upstream's health in its three scopes: the whole upstream, a model, and a credential with
//! a model.

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use quick_cache::sync::Cache;
use tokio::time::Instant;

use super::breaker::Breaker;
use super::hedging::{FirstByteTimes, HedgeBudget};
use super::outage::Outage;
use super::rate_limit::RateLimit;
use super::stream_cuts::StreamCuts;
use super::wait_queue::WaitQueue;
use crate::alerts::Alerts;
use crate::upstream::settings::UpstreamSettings;

/// Clients choose their model names and credentials, so what is kept for each has a bound.
const MAX_REMEMBERED: usize = 4096;

/// All that is known of one upstream's health, shared by every call to it.
#[derive(Debug)]
pub struct UpstreamHealth {
    name: String,
    pub breaker: Breaker,
    pub(super) queue: WaitQueue<UpstreamState>,
    /// These two are by a hash of the model, and of the credential and the model.
    models: Cache<u64, Arc<WaitQueue<ModelState>>>,
    credentials: Cache<u64, Arc<WaitQueue<CredentialState>>>,
    hasher: RandomState,
    waiting: AtomicUsize,
    /// Whether its address has ever given an HTTP answer, on this store.
    has_answered: AtomicBool,
}

/// The state that concerns all calls to an upstream, whatever their model and credential.
#[derive(Debug, Default)]
pub struct UpstreamState {
    pub outage: Outage,
    pub cuts: StreamCuts,
    pub hedges: HedgeBudget,
    pub max_concurrent: Option<u32>,
    pub in_flight: u32,
    /// The time between starts that `rpm` allows.
    pub start_gap: Option<Duration>,
    pub next_start: Option<Instant>,
}

/// The state that concerns calls of one model at an upstream.
#[derive(Debug, Default)]
pub struct ModelState {
    pub outage: Outage,
    pub first_bytes: FirstByteTimes,
    /// A moving average over calls' first attempts, so that no request counts twice.
    pub failure_rate: f64,
}

impl ModelState {
    pub fn count_first_attempt(&mut self, has_failed: bool) {
        self.failure_rate += (f64::from(u8::from(has_failed)) - self.failure_rate) / 64.0;
    }
}

/// The state that concerns calls of one model on one credential.
#[derive(Debug, Default)]
pub struct CredentialState {
    pub rate_limit: RateLimit,
    /// Until then other keys of its pool go first, since it was spent or denied.
    pub cooldown_until: Option<Instant>,
}

/// A snapshot of an upstream's health, for metrics and the dashboard.
#[derive(Clone, Debug)]
pub struct UpstreamStatus {
    pub name: String,
    pub is_breaker_open: bool,
    pub waiting_calls: usize,
}

/// A guard that counts a call as waiting for an upstream, until it is dropped.
#[derive(Debug)]
pub struct WaitingGuard<'h>(&'h UpstreamHealth);

impl UpstreamHealth {
    pub fn new(settings: &UpstreamSettings, alerts: &Alerts) -> Arc<Self> {
        let name = settings.name();
        Arc::new(Self {
            breaker: Breaker::new(&name, alerts.clone()),
            name,
            queue: WaitQueue::new(UpstreamState {
                max_concurrent: settings.max_concurrent.map(|it| it.0),
                start_gap: settings.rpm.map(|rpm| Duration::from_mins(1) / rpm.0),
                ..UpstreamState::default()
            }),
            models: Cache::new(MAX_REMEMBERED),
            credentials: Cache::new(MAX_REMEMBERED),
            hasher: RandomState::new(),
            waiting: AtomicUsize::new(0),
            has_answered: AtomicBool::new(false),
        })
    }

    /// The queues of `model`, and of `credential` with that model.
    pub(super) fn queues_for(
        &self,
        credential: &[u8; 32],
        model: Option<&str>,
    ) -> (Arc<WaitQueue<ModelState>>, Arc<WaitQueue<CredentialState>>) {
        let model_key = self.hasher.hash_one(model);
        let credential_key = self.hasher.hash_one((model_key, credential));
        (get_or_default(&self.models, model_key), get_or_default(&self.credentials, credential_key))
    }

    pub fn status(&self) -> UpstreamStatus {
        UpstreamStatus {
            name: self.name.clone(),
            is_breaker_open: self.breaker.is_open(),
            waiting_calls: self.waiting.load(Ordering::Relaxed),
        }
    }

    /// `None` if `limit` calls wait already.
    pub fn start_waiting(&self, limit: usize) -> Option<WaitingGuard<'_>> {
        let earlier = self.waiting.fetch_add(1, Ordering::Relaxed);
        Some(WaitingGuard(self)).filter(|_| earlier < limit)
    }

    pub fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    /// Records that its address has answered. True the first time.
    pub fn note_answer(&self) -> bool {
        !self.has_answered() && !self.has_answered.swap(true, Ordering::Relaxed)
    }

    pub fn cuts_streams(&self) -> bool {
        self.queue.state().cuts.are_frequent(Instant::now())
    }
}

impl Drop for WaitingGuard<'_> {
    fn drop(&mut self) {
        self.0.waiting.fetch_sub(1, Ordering::Relaxed);
    }
}

fn get_or_default<T: Default>(cache: &Cache<u64, Arc<T>>, key: u64) -> Arc<T> {
    let Ok(state) = cache.get_or_insert_with(&key, || Ok::<_, Infallible>(Arc::default()));
    state
}
