//! The health of one target, as a call to it reads and changes it.

pub mod admission;
pub mod permit;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::hedging::Silence;
use super::state::{CredentialState, ModelState, UpstreamHealth};
use super::wait_queue::WaitQueue;

/// A handle to the three scopes of health that concern one model on one credential. Cheap to clone.
#[derive(Clone, Debug)]
pub struct TargetHealth {
    upstream: Arc<UpstreamHealth>,
    model: Arc<WaitQueue<ModelState>>,
    credential: Arc<WaitQueue<CredentialState>>,
    /// Otherwise it runs no model, and `max_concurrent` and `rpm` do not count it.
    is_model_call: bool,
}

impl TargetHealth {
    /// `model` is `None` for a call that runs none.
    pub fn new(upstream: &Arc<UpstreamHealth>, credential: &[u8; 32], model: Option<&str>) -> Self {
        let is_model_call = model.is_some();
        let (model, credential) = upstream.queues_for(credential, model);
        Self { upstream: Arc::clone(upstream), model, credential, is_model_call }
    }

    /// What is left of the wait that the upstream asked for.
    pub fn pause(&self, now: Instant) -> Duration {
        let until = self.credential.state().rate_limit.paused_until;
        until.map_or(Duration::ZERO, |until| until - now)
    }

    pub fn is_cooling_down(&self, now: Instant) -> bool {
        self.credential.state().cooldown_until.is_some_and(|until| now < until)
    }

    /// Whether the model, or its whole upstream, is in an outage, or keeps failing.
    pub fn is_in_outage(&self) -> bool {
        let is_model_down = self.model.state().outage.down_since().is_some();
        let is_upstream_down = self.upstream.queue.state().outage.down_since().is_some();
        is_model_down || is_upstream_down || self.upstream.breaker.is_open()
    }

    /// The share of this model's attempts that fail by chance.
    pub fn failure_rate(&self) -> f64 {
        self.model.state().failure_rate
    }

    pub fn classify_silence(&self, silent: Duration) -> Silence {
        self.model.state().first_bytes.classify(silent)
    }

    pub fn count_stream(&self) {
        self.upstream.queue.state().hedges.count_stream(Instant::now());
    }

    /// Takes a hedge from the budget. False if the upstream has had too many.
    pub fn take_hedge(&self) -> bool {
        self.upstream.queue.state().hedges.take_hedge(Instant::now())
    }

    /// Gives back a hedge that was taken and did not start.
    pub fn return_hedge(&self) {
        self.upstream.queue.state().hedges.return_hedge();
    }

    /// Waits until the model has answered an attempt that began after `since`, or `at_most` until then.
    pub async fn wait_for_answer(&self, since: Instant, at_most: Instant) {
        let opens_at = |model: &mut ModelState, now| {
            if model.outage.latest_answered > Some(since) { now } else { at_most }
        };
        self.model.wait_until(opens_at).await;
    }
}
