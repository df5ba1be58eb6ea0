//! An upstream's state, in its three scopes.

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use quick_cache::sync::Cache;
use tokio::time::Instant;

use super::breaker::Breaker;
use super::cuts::StreamCuts;
use super::hedging::{FirstByteTimes, HedgeBudget, Silence};
use super::line::WaitQueue;
use super::outage::Outage;
use super::rate_limit::RateLimit;
use crate::alerts::Alerts;
use crate::upstream::settings::UpstreamSettings;

/// Clients choose their model names and credentials, so what is kept for each has a bound.
const MAX_REMEMBERED: usize = 4096;

#[derive(Debug)]
pub struct UpstreamHealth {
    name: String,
    pub breaker: Breaker,
    pub(super) line: WaitQueue<UpstreamState>,
    /// These two are by a hash of the model, and of the credential and the model.
    models: Cache<u64, Arc<WaitQueue<ModelState>>>,
    credentials: Cache<u64, Arc<WaitQueue<CredentialState>>>,
    hasher: RandomState,
    waiting: AtomicUsize,
    /// Whether its address has ever given an HTTP answer, on this store.
    has_answered: AtomicBool,
}

#[derive(Debug, Default)]
pub struct UpstreamState {
    pub outage: Outage,
    pub cuts: StreamCuts,
    pub hedges: HedgeBudget,
    pub max_concurrent: Option<u32>,
    pub in_flight: u32,
    /// What `rpm` comes to.
    pub start_gap: Option<Duration>,
    pub next_start: Option<Instant>,
}

#[derive(Debug, Default)]
pub struct ModelState {
    pub outage: Outage,
    pub first_bytes: FirstByteTimes,
    /// A moving average over calls' first attempts, so that no request counts twice.
    failure_rate: f64,
}

impl ModelState {
    pub fn count_first_attempt(&mut self, has_failed: bool) {
        self.failure_rate += (f64::from(u8::from(has_failed)) - self.failure_rate) / 64.0;
    }
}

#[derive(Debug, Default)]
pub struct CredentialState {
    pub rate_limit: RateLimit,
    /// Until then other keys of its pool go first, since it was spent or denied.
    pub passed_over_until: Option<Instant>,
}

/// The state that concerns calls of one model on one credential. Cheap to clone.
#[derive(Clone, Debug)]
pub struct TargetHealth {
    pub(super) upstream: Arc<UpstreamHealth>,
    pub(super) model: Arc<WaitQueue<ModelState>>,
    pub(super) credential: Arc<WaitQueue<CredentialState>>,
    /// Otherwise it runs no model, and `max_concurrent` and `rpm` do not count it.
    pub(super) is_model_call: bool,
}

/// For metrics and the dashboard.
#[derive(Clone, Debug)]
pub struct UpstreamStatus {
    pub name: String,
    pub is_breaker_open: bool,
    pub waiting_calls: usize,
}

/// Counts a call as waiting for an upstream, until it is dropped.
#[derive(Debug)]
pub struct WaitingGuard<'h>(&'h UpstreamHealth);

impl UpstreamHealth {
    pub fn new(settings: &UpstreamSettings, alerts: &Alerts) -> Arc<Self> {
        let name = settings.name();
        Arc::new(Self {
            breaker: Breaker::new(&name, alerts.clone()),
            name,
            line: WaitQueue::new(UpstreamState {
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

    /// `model` is `None` for a call that runs none.
    pub fn of_target(self: &Arc<Self>, credential: &[u8; 32], model: Option<&str>) -> TargetHealth {
        let model_key = self.hasher.hash_one(model);
        TargetHealth {
            upstream: Arc::clone(self),
            model: get_or_default(&self.models, model_key),
            credential: get_or_default(
                &self.credentials,
                self.hasher.hash_one((model_key, credential)),
            ),
            is_model_call: model.is_some(),
        }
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

    /// True the first time.
    pub fn note_answer(&self) -> bool {
        !self.has_answered() && !self.has_answered.swap(true, Ordering::Relaxed)
    }

    pub fn cuts_streams(&self) -> bool {
        self.line.state().cuts.are_frequent(Instant::now())
    }
}

impl TargetHealth {
    /// What is left of the wait that the upstream asked for.
    pub fn pause(&self, now: Instant) -> Duration {
        let until = self.credential.state().rate_limit.paused_until;
        until.map_or(Duration::ZERO, |until| until - now)
    }

    pub fn is_passed_over(&self, now: Instant) -> bool {
        self.credential.state().passed_over_until.is_some_and(|until| now < until)
    }

    /// The share of this model's attempts that fail by chance.
    pub fn failure_rate(&self) -> f64 {
        self.model.state().failure_rate
    }

    pub fn judge_silence(&self, silent: Duration) -> Silence {
        self.model.state().first_bytes.judge(silent)
    }

    pub fn count_stream(&self) {
        self.upstream.line.state().hedges.count_stream(Instant::now());
    }

    /// False if the upstream has had too many.
    pub fn take_hedge(&self) -> bool {
        self.upstream.line.state().hedges.take_hedge(Instant::now())
    }

    /// For one that was taken and did not start.
    pub fn return_hedge(&self) {
        self.upstream.line.state().hedges.return_hedge();
    }

    /// Waits until the model has answered an attempt that began after `since`, or `at_most` until then.
    pub async fn wait_for_answer(&self, since: Instant, at_most: Instant) {
        let opens_at = |model: &mut ModelState, now| {
            if model.outage.latest_answered > Some(since) { now } else { at_most }
        };
        self.model.wait_until(opens_at).await;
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
