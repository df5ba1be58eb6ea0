//! Waits for the first of the policy's choices that has room, and then for the observer's leave.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::select_all;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::attempt::Attempter;
use super::context::{AttemptHistory, RetryContext};
use super::observer::{AttemptObserver, AttemptRefusal};
use super::policy::TargetChoice;
use crate::upstream::health::{Permit, Probe};

/// A call that its budget keeps waiting for longer must not keep others from the upstream.
const MAX_UNUSED_PERMIT: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub struct Admitted {
    pub target: usize,
    pub permit: Permit,
}

#[derive(Debug)]
pub enum NotAdmitted {
    /// The choices are out of date: an upstream has asked for a wait that would pass the deadline,
    /// or has filled up while the observer kept the call waiting.
    Overtaken,
    QueueFull,
    DeadlinePassed,
    Barred(usize, AttemptRefusal),
}

/// `probe` is given up unless the attempt starts at once where it is meant for.
pub async fn for_attempt<A: Attempter, O: AttemptObserver>(
    call: &RetryContext<'_, A, O>,
    history: &AttemptHistory,
    choices: AllowedTargets<'_>,
    probe: &mut Option<Probe>,
) -> Result<Admitted, NotAdmitted> {
    let admitted = if let Some(admitted) = at_once(call, history, choices) {
        admitted
    } else {
        *probe = None;
        Box::pin(in_line(call, history, choices)).await?
    };
    let target = admitted.target;
    probe.take_if(|_| target > 0);

    let due = call.due(target, history);
    let mut leave = pin!(call.observer.admit(&due));
    let barred = |barred| NotAdmitted::Barred(target, barred);
    if let Ok(verdict) = timeout(MAX_UNUSED_PERMIT, &mut leave).await {
        return verdict.map(|()| admitted).map_err(barred);
    }
    drop((admitted, probe.take()));
    leave.await.map_err(barred)?;
    let again = match choices {
        AllowedTargets::Any(_) => {
            at_once(call, history, AllowedTargets::Any(&[TargetChoice::at_once(target)]))
        }
        AllowedTargets::DespitePause(_) => {
            let (health, applicant) = (&call.plan.targets[target].health, call.applicant(history));
            let permit =
                timeout_at(call.deadline(), Box::pin(health.admit_despite_pause(applicant))).await;
            Some(Admitted { target, permit: permit.map_err(|_| NotAdmitted::DeadlinePassed)? })
        }
    };
    again.ok_or(NotAdmitted::Overtaken)
}

#[derive(Clone, Copy, Debug)]
pub enum AllowedTargets<'c> {
    Any(&'c [TargetChoice]),
    DespitePause(usize),
}

fn at_once<A: Attempter, O>(
    call: &RetryContext<'_, A, O>,
    history: &AttemptHistory,
    choices: AllowedTargets<'_>,
) -> Option<Admitted> {
    let AllowedTargets::Any(choices) = choices else { return None };
    let now = call.started.elapsed();
    choices.iter().filter(|choice| choice.not_before_while_silent <= now).find_map(|choice| {
        let permit = call.plan.targets[choice.target].health.try_admit(call.applicant(history))?;
        Some(Admitted { target: choice.target, permit })
    })
}

/// The call stands in the lines of all its choices at once.
async fn in_line<A: Attempter, O: AttemptObserver>(
    call: &RetryContext<'_, A, O>,
    history: &AttemptHistory,
    choices: AllowedTargets<'_>,
) -> Result<Admitted, NotAdmitted> {
    let (targets, applicant) = (&call.plan.targets, call.applicant(history));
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
        let permit = health.admit(applicant).await.map_err(|_| NotAdmitted::Overtaken)?;
        Ok(Admitted { target: choice.target, permit })
    };
    let admitted = async {
        match choices {
            AllowedTargets::Any(choices) => {
                select_all(choices.iter().map(|it| Box::pin(wait_for(*it)))).await.0
            }
            AllowedTargets::DespitePause(target) => {
                let permit = targets[target].health.admit_despite_pause(applicant).await;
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
