//! The loop that obeys the policy: decide, wait, attempt, and tell the shared state how it went.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::Instant;

use super::attempt::{Attempt, Attempter, FailedAttempt, RespondingAttempts};
use super::context::{AttemptHistory, RetryContext};
use super::history::{FailureCost, PastAttempt};
use super::observer::{AttemptObserver, AttemptRefusal};
use super::outcome::{Answered, GaveUp, Unanswered};
use super::policy::{self, GiveUp, RetryDecision, TargetChoice};
use super::wait::{Admitted, AllowedTargets, NotAdmitted};
use super::{hedge, wait};
use crate::upstream::failure::{Cause, Failure, FailureClass, Fault};
use crate::upstream::health::{FailureMarks, Probe};
use crate::upstream::routing::Upstream;
use crate::wire::ErrorReply;

/// The state of the retry loop for one call.
struct RetryLoop<'a, A, O> {
    call: &'a RetryContext<'a, A, O>,
    history: AttemptHistory,
    marks: FailureMarks,
    /// The failure that the client would be told of, and where it happened.
    last: Option<(Box<FailedAttempt>, Arc<Upstream>)>,
    /// The target at which an attempt has just been mended.
    mended: Option<usize>,
    /// The observer's latest refusal of a target.
    refusal: Option<ErrorReply>,
}

/// Makes a call's attempts, until one commits or the policy gives up.
///
/// Dropping the future, as happens when the client leaves, closes its attempts and starts no other.
pub async fn run<A: Attempter, O: AttemptObserver>(
    call: &RetryContext<'_, A, O>,
    mut probe: Option<Probe>,
) -> Result<Answered<A::Answer>, Unanswered> {
    let mut state = RetryLoop {
        call,
        history: AttemptHistory::default(),
        marks: FailureMarks::new(call.started),
        last: None,
        mended: None,
        refusal: None,
    };

    let mut has_just_failed = false;
    loop {
        let mended = state.mended.take();
        let decision = match mended {
            Some(target) => RetryDecision::Try(vec![TargetChoice::at_once(target)]),
            None => call.decide(&state.history),
        };
        state.log(&decision, std::mem::take(&mut has_just_failed));

        let choices = match &decision {
            RetryDecision::Try(choices) => AllowedTargets::Any(choices),
            RetryDecision::TryDespitePause(target) => AllowedTargets::DespitePause(*target),
            RetryDecision::GiveUp(reason) => return Err(state.give_up(*reason)),
        };
        match wait::for_attempt(call, &state.history, choices, &mut probe).await {
            Ok(admitted) => match state.race(admitted).await {
                Some(answered) => return Ok(answered),
                None => has_just_failed = true,
            },
            Err(NotAdmitted::Outdated) => {}
            Err(NotAdmitted::QueueFull) => return Err(state.give_up(GiveUp::QueueFull)),
            Err(NotAdmitted::DeadlinePassed) => return Err(state.give_up(GiveUp::DeadlinePassed)),
            Err(NotAdmitted::Barred(_, AttemptRefusal::Everywhere(refusal))) => {
                return Err(Unanswered::Barred(refusal));
            }
            Err(NotAdmitted::Barred(target, AttemptRefusal::Here(refusal))) => {
                // The refusal says more than the failure that the request was to get round.
                state.last.take_if(|_| mended.is_some() && state.history.failures.is_empty());
                state.history.barred.push(target);
                state.refusal = Some(refusal);
            }
        }
        probe = None;
    }
}

impl<A: Attempter, O: AttemptObserver> RetryLoop<'_, A, O> {
    /// Runs one attempt, and beside it any hedges, until one commits or all have failed.
    async fn race(&mut self, first: Admitted) -> Option<Answered<A::Answer>> {
        let call = self.call;
        let responding = RespondingAttempts::default();
        let mut attempts = FuturesUnordered::new();
        let mut running = Vec::new();
        let mut to_start = Some(first);
        let mut last_start = Instant::now();
        loop {
            if let Some(admitted) = to_start.take() {
                let target = admitted.target;
                let attempt = self.start(admitted, &responding);
                last_start = attempt.started;
                running.push((target, attempt.started));
                attempts.push(async move {
                    let result = call.attempter.attempt(&attempt).await;
                    (target, attempt, result)
                });
            }

            let stalled =
                hedge::when_stalled(call, &self.history, &running, last_start, &responding);
            let (target, attempt, result) = tokio::select! {
                biased;
                ended = attempts.next() => ended?,
                admitted = stalled => {
                    let silent_ms = last_start.elapsed().as_millis();
                    tracing::warn!(id = %call.id, silent_ms, "hedging: the upstream has sent nothing");
                    to_start = Some(admitted);
                    continue;
                }
            };

            match result {
                Ok(answer) => {
                    drop(attempts);
                    call.observer.committed(attempt.number);
                    attempt.permit.answered();
                    return Some(Answered { answer, target, permit: attempt.permit });
                }
                Err(failed) => {
                    running.retain(|it| *it != (target, attempt.started));
                    responding.remove(attempt.number);
                    self.count_failure(target, &attempt, failed);
                    if running.is_empty() {
                        return None;
                    }
                }
            }
        }
    }

    fn start<'r>(&mut self, admitted: Admitted, responding: &'r RespondingAttempts) -> Attempt<'r>
    where
        Self: 'r,
    {
        let call = self.call;
        let number = self.history.attempts;
        let target = &call.plan.targets[admitted.target];
        self.history.attempts += 1;
        if number == 0 && call.attempter.is_streamed() {
            target.health.count_stream();
        }
        call.observer.started(target);

        let allows_retry = policy::allows_billed_retry(&self.history.failures, call.retry);
        Attempt {
            number,
            target,
            permit: admitted.permit,
            started: Instant::now(),
            deadline: call.deadline(),
            retry_allowed_until: allows_retry.then(|| call.started + call.retry.deadline.0 / 2),
            rules: &call.retry.rules,
            responding,
        }
    }

    fn count_failure(
        &mut self,
        target: usize,
        attempt: &Attempt<'_>,
        mut failed: Box<FailedAttempt>,
    ) {
        let call = self.call;
        let was_mended = call.attempter.mend(attempt.target, &mut failed);
        let failure = &failed.failure;
        call.observer.failed(attempt.number, &failed, was_mended);
        let is_own_key = !attempt.target.gets_clients_credential();
        let peers = attempt.permit.failed(failure, &mut self.marks, is_own_key);
        tracing::debug!(
            id = %call.id,
            upstream = attempt.target.upstream.name,
            class = ?failure.class,
            fault = ?failure.fault,
            billing = ?failure.billing,
            others = ?peers,
            was_mended,
            stated_wait = ?failure.cause.stated_wait(),
            "attempt failed: {failure}"
        );

        if was_mended {
            self.mended = Some(target);
        } else {
            self.history.failures.push(PastAttempt {
                target,
                started: attempt.started - call.started,
                ended: call.started.elapsed(),
                class: failure.class,
                fault: failure.fault,
                cost: FailureCost::of(failure),
                reach: failed.reach(),
                peers,
                jitter: fastrand::f64(),
            });
        }

        // That a backup denies the gateway's key says nothing of why the call has no answer.
        let upstream = &attempt.target.upstream;
        let is_irrelevant = failure.fault == Fault::Credential
            && is_own_key
            && self.last.as_ref().is_some_and(|(last, at)| {
                !Arc::ptr_eq(at, upstream) && last.failure.class != FailureClass::Final
            });
        if !is_irrelevant {
            self.last = Some((failed, Arc::clone(upstream)));
        }
    }

    fn give_up(&mut self, reason: GiveUp) -> Unanswered {
        let (last, upstream) = match (self.last.take(), self.refusal.take()) {
            (Some(last), _) => last,
            (None, Some(refusal)) if reason == GiveUp::Barred => {
                return Unanswered::Barred(refusal);
            }
            (None, _) => {
                let is_full = reason == GiveUp::QueueFull;
                let cause = if is_full { Cause::QueueFull } else { Cause::QueueTimeout };
                let failure = Failure::classify(cause, None, false, self.call.started.elapsed());
                (FailedAttempt::new(failure, None), Arc::clone(&self.call.plan.targets[0].upstream))
            }
        };

        let attempts = self.history.attempts;
        let took = self.call.started.elapsed();
        let id = self.call.id;
        let failure = &last.failure;
        // The call's own line has the status of a refusal, and that says all.
        if failure.fault == Fault::Request {
            tracing::debug!(%id, ?reason, attempts, "giving up: {failure}");
        } else {
            tracing::warn!(%id, upstream = upstream.name, ?reason, attempts, "giving up: {failure}");
        }
        Unanswered::GaveUp(GaveUp { last, upstream, attempts, reason, took, restated: None })
    }

    fn log(&self, decision: &RetryDecision, has_just_failed: bool) {
        let call = self.call;
        let attempt = self.history.attempts;
        let RetryDecision::Try(choices) = decision else { return };
        let targets = &call.plan.targets;
        let now = call.started.elapsed();
        let wait_ms = |choice: &TargetChoice| {
            let pause = targets[choice.target].health.pause(Instant::now());
            choice.not_before_while_silent.saturating_sub(now).max(pause).as_millis()
        };

        if let Some((last, upstream)) = self.last.as_ref().filter(|_| has_just_failed) {
            let wait_ms = choices.iter().map(wait_ms).min().and_then(|ms| u64::try_from(ms).ok());
            let upstream = &*upstream.name;
            tracing::warn!(id = %call.id, upstream, attempt, wait_ms, "retrying: {}", last.failure);
        }

        let describe = |it: &TargetChoice| {
            format!("{} in {} ms", targets[it.target].upstream.name, wait_ms(it))
        };
        tracing::debug!(
            id = %call.id,
            "attempt {} goes to the first with room of: {}",
            attempt + 1,
            choices.iter().map(describe).collect::<Vec<_>>().join(", ")
        );
    }
}
