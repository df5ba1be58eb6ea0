//! Lets a call start an attempt: at once, or when its turn has come.

use tokio::time::Instant;

use super::TargetHealth;
use super::permit::Permit;
use crate::upstream::health::fair_queue::FairnessKey;
use crate::upstream::health::state::{CredentialState, UpstreamState};
use crate::upstream::health::wait_queue::{UNTIL_CHANGED, next_start};

/// A call's request to start an attempt.
#[derive(Clone, Copy, Debug)]
pub struct AdmissionRequest {
    pub fairness_key: FairnessKey,
    pub deadline: Instant,
    /// It has had no attempt yet.
    pub is_new: bool,
}

/// The error that the upstream has asked for a wait which would pass the call's deadline.
#[derive(Debug)]
pub struct PauseTooLong;

/// The checks that a call must pass, beside `max_concurrent` and `rpm`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AdmissionChecks {
    /// Everything, with nobody waiting ahead of it.
    InTurn,
    /// A new call, which now and then may go ahead of an outage's queue.
    Newcomer,
    /// Not the rate limit, since the call only fetches the upstream's refusal.
    DespitePause,
}

impl TargetHealth {
    /// `None` if the call would have to wait.
    pub fn try_admit(&self, request: AdmissionRequest) -> Option<Permit> {
        let nobody_waits = self.credential.waiters.is_empty()
            && self.model.waiters.is_empty()
            && (self.upstream.queue.waiters.is_empty() || !self.is_model_call);
        if nobody_waits && let Some(permit) = self.try_start(request, AdmissionChecks::InTurn) {
            return Some(permit);
        }

        if request.is_new { self.try_start(request, AdmissionChecks::Newcomer) } else { None }
    }

    /// Waits in the queues of the credential, the model and the upstream, until all three admit the
    /// call.
    pub async fn admit(&self, request: AdmissionRequest) -> Result<Permit, PauseTooLong> {
        if let Some(permit) = self.try_admit(request) {
            return Ok(permit);
        }

        let _place = self.credential.waiters.reach_front(request.fairness_key).await;
        loop {
            let is_too_long = |until: Option<Instant>| until > Some(request.deadline);
            let opens_at = |credential: &mut CredentialState, now| {
                let limit = &mut credential.rate_limit;
                if is_too_long(limit.paused_until) { now } else { limit.opens_at(now) }
            };
            self.credential.wait_until(opens_at).await;
            if is_too_long(self.credential.state().rate_limit.paused_until) {
                return Err(PauseTooLong);
            }
            if let Some(permit) =
                self.pass_model_and_upstream(request, AdmissionChecks::InTurn).await
            {
                return Ok(permit);
            }
        }
    }

    /// As [`Self::admit`], but skips the credential's queue and its rate limit.
    pub async fn admit_despite_pause(&self, request: AdmissionRequest) -> Permit {
        loop {
            if let Some(permit) =
                self.pass_model_and_upstream(request, AdmissionChecks::DespitePause).await
            {
                return permit;
            }
        }
    }

    /// `None` if an earlier queue has closed meanwhile. The call then keeps no place in these, where
    /// it would hold up other credentials and models.
    async fn pass_model_and_upstream(
        &self,
        request: AdmissionRequest,
        checks: AdmissionChecks,
    ) -> Option<Permit> {
        let _in_model = self.model.waiters.reach_front(request.fairness_key).await;
        self.model.wait_until(|it, now| it.outage.opens_at(now)).await;

        // The call at the front may be waiting for limits that concern model calls alone.
        let _in_upstream = if self.is_model_call {
            Some(self.upstream.queue.waiters.reach_front(request.fairness_key).await)
        } else {
            None
        };
        let opens_at = |it: &mut UpstreamState, now| {
            it.outage.opens_at(now).max(self.configured_limits_open_at(it, now))
        };
        self.upstream.queue.wait_until(opens_at).await;

        self.try_start(request, checks)
    }

    fn try_start(&self, request: AdmissionRequest, checks: AdmissionChecks) -> Option<Permit> {
        let mut credential = self.credential.state();
        let mut model = self.model.state();
        let mut upstream = self.upstream.queue.state();
        let now = Instant::now();

        let outages_open_at = model.outage.opens_at(now).max(upstream.outage.opens_at(now));
        let is_newcomer = checks == AdmissionChecks::Newcomer;
        let passes_outages = if is_newcomer {
            model.outage.takes_newcomer(now) || upstream.outage.takes_newcomer(now)
        } else {
            outages_open_at <= now
        };
        let passes_limits = self.configured_limits_open_at(&upstream, now) <= now
            && (checks == AdmissionChecks::DespitePause
                || credential.rate_limit.opens_at(now) <= now);
        if !(passes_outages && passes_limits) {
            return None;
        }

        model.outage.started(now, is_newcomer);
        upstream.outage.started(now, is_newcomer);
        if self.is_model_call {
            upstream.in_flight += 1;
            let due = upstream.next_start.unwrap_or(now);
            upstream.next_start = upstream.start_gap.map(|gap| next_start(due, now, gap));
        }
        Some(Permit::new(self.clone(), credential.rate_limit.started(now), now, request.is_new))
    }

    fn configured_limits_open_at(&self, upstream: &UpstreamState, now: Instant) -> Instant {
        if !self.is_model_call {
            now
        } else if upstream.max_concurrent.is_some_and(|most| upstream.in_flight >= most) {
            now + UNTIL_CHANGED
        } else {
            upstream.next_start.unwrap_or(now)
        }
    }
}
