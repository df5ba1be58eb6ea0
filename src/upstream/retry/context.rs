//! What stays the same through all of a call's attempts, and what it has been through so far.

use http::HeaderMap;
use tokio::time::Instant;

use super::attempt::Attempter;
use super::history::{FailureCost, PastAttempt, Reach, Repeatable, TargetState};
use super::observer::{AttemptObserver, AttemptRefusal, PendingAttempt};
use super::policy::{self, RetryDecision, RetryState};
use crate::upstream::failure::{FailureClass, Fault};
use crate::upstream::health::{AdmissionRequest, PeerOutcomes};
use crate::upstream::routing::{RoutingPlan, Target};
use crate::upstream::settings::RetrySettings;

/// The inputs of the retry loop, which stay the same through all of a call's attempts.
#[derive(Debug)]
pub struct RetryContext<'a, A, O> {
    /// The call's, for the log.
    pub id: &'a str,
    pub plan: &'a RoutingPlan,
    pub retry: &'a RetrySettings,
    /// How many calls may wait for one upstream.
    pub max_queued: usize,
    pub clients_headers: &'a HeaderMap,
    pub attempter: &'a A,
    pub observer: &'a O,
    pub started: Instant,
}

/// The record of a call's attempts so far.
#[derive(Clone, Debug, Default)]
pub struct AttemptHistory {
    /// How many have started, mended ones included.
    pub attempts: usize,
    pub failures: Vec<PastAttempt>,
    /// The targets that the observer has refused, or that cannot be sent the request.
    pub barred: Vec<usize>,
}

impl<'a, A: Attempter, O> RetryContext<'a, A, O> {
    pub(super) fn deadline(&self) -> Instant {
        self.started + self.retry.deadline.0
    }

    /// Asks the policy, with the targets as they stand now.
    pub(super) fn decide(&self, history: &AttemptHistory) -> RetryDecision {
        let now = Instant::now();
        let targets = &self.plan.targets;
        let has_tiers = self.plan.has_tiers();
        let target_state = |(index, target): (usize, &Target)| {
            let first_key = targets.iter().position(|it| it.is_alike(target));
            TargetState {
                upstream: first_key.unwrap_or(index),
                is_known: target.upstream.health.has_answered(),
                is_sticky: self.plan.first_is_sticky && first_key == Some(0),
                is_cooling_down: target.health.is_cooling_down(now),
                is_barred: history.barred.contains(&index),
                tier: target.tier,
                is_in_outage: has_tiers && target.health.is_in_outage(),
                pause: target.health.pause(now),
                failure_rate: target.health.failure_rate(),
            }
        };

        let state = RetryState {
            now: now - self.started,
            failures: &history.failures,
            repeatable: if history.failures.is_empty() {
                Repeatable::Always
            } else {
                self.attempter.repeatable()
            },
            targets: &targets.iter().enumerate().map(target_state).collect::<Vec<_>>(),
        };
        policy::decide(state, self.retry)
    }

    /// What the policy would say if these attempts, each a target and its start, failed now at full
    /// cost.
    pub(super) fn decide_as_if_failed(
        &self,
        history: &AttemptHistory,
        running: &[(usize, Instant)],
    ) -> RetryDecision {
        let mut history = history.clone();
        history.failures.extend(running.iter().map(|(target, started)| PastAttempt {
            target: *target,
            started: *started - self.started,
            ended: self.started.elapsed(),
            class: FailureClass::Transient,
            fault: Fault::Nobody,
            cost: FailureCost::BilledAndSlow,
            reach: Reach::MayHaveRun,
            peers: PeerOutcomes::Alone,
            jitter: 0.0,
        }));
        self.decide(&history)
    }

    /// Gets the request ready for an attempt, and then asks the observer.
    pub(super) async fn approve(&self, pending: &PendingAttempt<'_>) -> Result<(), AttemptRefusal>
    where
        O: AttemptObserver,
    {
        self.attempter.prepare(pending.target).await.map_err(AttemptRefusal::Here)?;
        match self.observer.admit(pending).await {
            // The call's own model may cost less, and may yet come back.
            Err(AttemptRefusal::Everywhere(refusal)) if self.plan.is_stand_in(pending.target) => {
                Err(AttemptRefusal::Here(refusal))
            }
            verdict => verdict,
        }
    }

    pub(super) fn admission_request(&self, history: &AttemptHistory) -> AdmissionRequest {
        AdmissionRequest {
            fairness_key: self.plan.fairness_key,
            deadline: self.deadline(),
            is_new: history.attempts == 0,
        }
    }

    pub(super) fn pending_attempt(
        &self,
        target: usize,
        history: &AttemptHistory,
    ) -> PendingAttempt<'a> {
        PendingAttempt {
            deadline: self.deadline(),
            is_retry: history.attempts > 0,
            is_hedge: false,
            target: &self.plan.targets[target],
            clients_headers: self.clients_headers,
        }
    }
}
