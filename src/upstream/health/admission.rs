//! Lets a call start an attempt: at once, or when its turn has come.

use tokio::time::Instant;

use super::fair_queue::FairnessKey;
use super::line::{UNTIL_CHANGED, next_start};
use super::permit::Permit;
use super::state::{TargetHealth, UpstreamState};

/// A call that asks to start an attempt.
#[derive(Clone, Copy, Debug)]
pub struct AdmissionRequest {
    pub share: FairnessKey,
    pub deadline: Instant,
    /// It has had no attempt yet.
    pub is_new: bool,
}

/// The upstream has asked for a wait that would pass the call's deadline.
#[derive(Debug)]
pub struct PauseTooLong;

/// What a call must get past, beside `max_concurrent` and `rpm`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AdmissionChecks {
    /// Everything, with nobody waiting ahead of it.
    InTurn,
    /// A new call, which now and then may go ahead of an outage's line.
    Newcomer,
    /// Not the rate limit, since the call only fetches the upstream's refusal.
    DespitePause,
}

impl TargetHealth {
    /// `None` if the call would have to wait.
    pub fn try_admit(&self, applicant: AdmissionRequest) -> Option<Permit> {
        let nobody_waits = self.credential.queue.is_empty()
            && self.model.queue.is_empty()
            && (self.upstream.line.queue.is_empty() || !self.is_model_call);
        let in_turn =
            nobody_waits.then(|| self.try_start(applicant, AdmissionChecks::InTurn)).flatten();
        in_turn.or_else(|| {
            applicant.is_new.then(|| self.try_start(applicant, AdmissionChecks::Newcomer)).flatten()
        })
    }

    pub async fn admit(&self, applicant: AdmissionRequest) -> Result<Permit, PauseTooLong> {
        if let Some(permit) = self.try_admit(applicant) {
            return Ok(permit);
        }
        let _place = self.credential.queue.reach_front(applicant.share).await;
        loop {
            let is_too_long = |until: Option<Instant>| until > Some(applicant.deadline);
            self.credential
                .wait_until(|it, now| {
                    if is_too_long(it.rate_limit.paused_until) {
                        now
                    } else {
                        it.rate_limit.opens_at(now)
                    }
                })
                .await;
            if is_too_long(self.credential.state().rate_limit.paused_until) {
                return Err(PauseTooLong);
            }
            if let Some(permit) =
                self.pass_model_and_upstream(applicant, AdmissionChecks::InTurn).await
            {
                return Ok(permit);
            }
        }
    }

    pub async fn admit_despite_pause(&self, applicant: AdmissionRequest) -> Permit {
        loop {
            if let Some(permit) =
                self.pass_model_and_upstream(applicant, AdmissionChecks::DespitePause).await
            {
                return permit;
            }
        }
    }

    /// `None` if an earlier line has closed meanwhile. The call then keeps no place in these, where
    /// it would hold up other credentials and models.
    async fn pass_model_and_upstream(
        &self,
        applicant: AdmissionRequest,
        way: AdmissionChecks,
    ) -> Option<Permit> {
        let _in_model = self.model.queue.reach_front(applicant.share).await;
        self.model.wait_until(|it, now| it.outage.opens_at(now)).await;
        // The call at the front may be waiting for limits that concern model calls alone.
        let _in_upstream = if self.is_model_call {
            Some(self.upstream.line.queue.reach_front(applicant.share).await)
        } else {
            None
        };
        let opens_at = |it: &mut UpstreamState, now| {
            it.outage.opens_at(now).max(self.configured_limits_open_at(it, now))
        };
        self.upstream.line.wait_until(opens_at).await;
        self.try_start(applicant, way)
    }

    fn try_start(&self, applicant: AdmissionRequest, way: AdmissionChecks) -> Option<Permit> {
        let (mut credential, mut model) = (self.credential.state(), self.model.state());
        let (mut upstream, now) = (self.upstream.line.state(), Instant::now());
        let outages_open_at = model.outage.opens_at(now).max(upstream.outage.opens_at(now));
        let is_newcomer = way == AdmissionChecks::Newcomer;
        let passes_outages = if is_newcomer {
            model.outage.takes_newcomer(now) || upstream.outage.takes_newcomer(now)
        } else {
            outages_open_at <= now
        };
        let passes_limits = self.configured_limits_open_at(&upstream, now) <= now
            && (way == AdmissionChecks::DespitePause || credential.rate_limit.opens_at(now) <= now);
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
        Some(Permit::new(self.clone(), credential.rate_limit.started(now), now, applicant.is_new))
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
