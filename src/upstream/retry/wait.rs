//! Waits for the first of the policy's choices that has room, and then for the observer's approval.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::select_all;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::attempt::Attempter;
use super::context::{AttemptHistory, RetryContext};
use super::observer::{AttemptObserver, AttemptRefusal};
use super::policy::{RetryDecision, TargetChoice};
use crate::upstream::health::{Permit, Probe};

/// A call that its budget keeps waiting for longer must not keep others from the upstream.
const MAX_UNUSED_PERMIT: Duration = Duration::from_millis(250);

/// How often a waiting call looks whether its targets have gone down meanwhile.
const FALLBACK_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// A target that has admitted a call, with the permit for its attempt.
#[derive(Debug)]
pub struct Admitted {
    pub target: usize,
    pub permit: Permit,
}

/// The reason why a wait for admission ended without a permit.
#[derive(Debug)]
pub enum NotAdmitted {
    /// The choices are out of date: an upstream has asked for a wait that would pass the deadline,
    /// or has filled up while the observer kept the call waiting, or the next tier of targets is due.
    Outdated,
    QueueFull,
    DeadlinePassed,
    Barred(usize, AttemptRefusal),
}

/// Waits until one of the `choices` admits the call, and the observer approves.
///
/// `probe` is given up unless the attempt starts at once at the first target.
pub async fn for_attempt<A: Attempter, O: AttemptObserver>(
    call: &RetryContext<'_, A, O>,
    history: &AttemptHistory,
    choices: AllowedTargets<'_>,
    probe: &mut Option<Probe>,
) -> Result<Admitted, NotAdmitted> {
    let admitted = if let Some(admitted) = try_admit(call, history, choices) {
        admitted
    } else {
        *probe = None;
        Box::pin(wait_in_queues(call, history, choices)).await?
    };
    let target = admitted.target;
    probe.take_if(|_| target > 0);

    let pending = call.pending_attempt(target, history);
    let mut approval = pin!(call.approve(&pending));
    let barred = |barred| NotAdmitted::Barred(target, barred);
    if let Ok(verdict) = timeout(MAX_UNUSED_PERMIT, &mut approval).await {
        return verdict.map(|()| admitted).map_err(barred);
    }

    drop((admitted, probe.take()));
    approval.await.map_err(barred)?;
    let readmitted = match choices {
        AllowedTargets::Any(_) => {
            try_admit(call, history, AllowedTargets::Any(&[TargetChoice::at_once(target)]))
        }
        AllowedTargets::DespitePause(_) => {
            let health = &call.plan.targets[target].health;
            let request = call.admission_request(history);
            let permit =
                timeout_at(call.deadline(), Box::pin(health.admit_despite_pause(request))).await;
            Some(Admitted { target, permit: permit.map_err(|_| NotAdmitted::DeadlinePassed)? })
        }
    };
    readmitted.ok_or(NotAdmitted::Outdated)
}

/// The targets at which the policy lets a call wait for its next attempt.
#[derive(Clone, Copy, Debug)]
pub enum AllowedTargets<'c> {
    Any(&'c [TargetChoice]),
    DespitePause(usize),
}

/// The first of the `choices` that admits the call without a wait.
fn try_admit<A: Attempter, O>(
    call: &RetryContext<'_, A, O>,
    history: &AttemptHistory,
    choices: AllowedTargets<'_>,
) -> Option<Admitted> {
    let AllowedTargets::Any(choices) = choices else { return None };
    let now = call.started.elapsed();
    choices.iter().filter(|choice| choice.not_before_while_silent <= now).find_map(|choice| {
        let permit =
            call.plan.targets[choice.target].health.try_admit(call.admission_request(history))?;
        Some(Admitted { target: choice.target, permit })
    })
}

/// Waits in the queues of all the `choices` at once, and takes the first that admits the call.
async fn wait_in_queues<A: Attempter, O: AttemptObserver>(
    call: &RetryContext<'_, A, O>,
    history: &AttemptHistory,
    choices: AllowedTargets<'_>,
) -> Result<Admitted, NotAdmitted> {
    let targets = &call.plan.targets;
    let request = call.admission_request(history);
    let first = match choices {
        AllowedTargets::Any(choices) => choices.first().map_or(0, |choice| choice.target),
        AllowedTargets::DespitePause(target) => target,
    };

    let waiting = targets[first].upstream.health.start_waiting(call.max_queued);
    let _waiting = waiting.ok_or(NotAdmitted::QueueFull)?;
    let last_failed = call.started + history.failures.last().map_or(Duration::ZERO, |it| it.ended);

    let wait_for = async |choice: TargetChoice| {
        let health = &targets[choice.target].health;
        sleep_until(call.started + choice.not_before).await;
        health.wait_for_answer(last_failed, call.started + choice.not_before_while_silent).await;
        let permit = health.admit(request).await.map_err(|_| NotAdmitted::Outdated)?;
        Ok(Admitted { target: choice.target, permit })
    };
    let admitted = async {
        match choices {
            AllowedTargets::Any(choices) => tokio::select! {
                biased;
                (first, ..) = select_all(choices.iter().map(|it| Box::pin(wait_for(*it)))) => first,
                () = until_fallback_is_due(call, history, choices), if call.plan.has_tiers() => {
                    Err(NotAdmitted::Outdated)
                }
            },
            AllowedTargets::DespitePause(target) => {
                let permit = targets[target].health.admit_despite_pause(request).await;
                Ok(Admitted { target, permit })
            }
        }
    };

    call.observer.waiting(true);
    let since = Instant::now();
    let admitted = timeout_at(call.deadline(), admitted).await;
    call.observer.waiting(false);

    let upstream = match &admitted {
        Ok(Ok(admitted)) => Some(&targets[admitted.target].upstream.name),
        _ => None,
    };
    tracing::debug!(id = %call.id, upstream, ms = since.elapsed().as_millis(), "waited in line");
    admitted.unwrap_or(Err(NotAdmitted::DeadlinePassed))
}

/// Ends once the policy would allow a target that is not among the `choices`.
async fn until_fallback_is_due<A: Attempter, O>(
    call: &RetryContext<'_, A, O>,
    history: &AttemptHistory,
    choices: &[TargetChoice],
) {
    let is_new = |choice: &TargetChoice| !choices.iter().any(|it| it.target == choice.target);
    loop {
        sleep(FALLBACK_CHECK_INTERVAL).await;
        if matches!(call.decide(history), RetryDecision::Try(now) if now.iter().any(is_new)) {
            return;
        }
    }
}
