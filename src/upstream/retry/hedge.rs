//! Starts another attempt beside a stream that has sent nothing for far too long.

use std::future::pending;
use std::mem;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::attempt::{Attempter, RespondingAttempts};
use super::context::{AttemptHistory, RetryContext};
use super::observer::{AttemptObserver, PendingAttempt};
use super::policy::{RetryDecision, TargetChoice};
use super::wait::Admitted;
use crate::upstream::health::{AdmissionRequest, MIN_STALL, Silence};
use crate::upstream::routing::Target;
use crate::upstream::settings::HedgeAfter;

/// What is usual, and what the budgets and limits allow, may change meanwhile.
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);

/// `running` has each attempt's target and start, and `since` is the latest start of any attempt.
/// Never ends unless a hedge may start. Safe to cancel.
pub async fn when_stalled<A: Attempter, O: AttemptObserver>(
    call: &RetryContext<'_, A, O>,
    history: &AttemptHistory,
    running: &[(usize, Instant)],
    since: Instant,
    talking: &RespondingAttempts,
) -> Admitted {
    let (is_auto, earliest) = match call.retry.hedge_after {
        HedgeAfter::Auto if call.attempter.is_streamed() => (true, MIN_STALL),
        HedgeAfter::Fixed(time) if call.attempter.is_streamed() => (false, time.0),
        _ => return pending().await,
    };
    sleep_until(since + earliest).await;
    let mut is_counted = false;
    while let Some((stalled, _)) = running.last()
        && !talking.is_anyone()
    {
        let Target { upstream, health, .. } = &call.plan.targets[*stalled];
        let silence = if is_auto { health.judge_silence(since.elapsed()) } else { Silence::Dead };
        if silence != Silence::Usual {
            // An upstream that hangs for everybody must move to the back, like one that fails.
            if !mem::replace(&mut is_counted, true) {
                upstream.health.breaker.failed();
            }
            let RetryDecision::Try(choices) = call.decide_without(history, running) else { break };
            // Taken first, since many calls may stall together, and admission can take a moment.
            let is_within_limit = health.take_hedge();
            if is_within_limit || silence == Silence::Dead {
                match Box::pin(admit(call, history, choices)).await {
                    Some(admitted) => return admitted,
                    None if is_within_limit => health.return_hedge(),
                    None => {}
                }
            }
        }
        sleep(RECHECK_INTERVAL).await;
    }
    pending().await
}

/// A hedge stands in no line, and waits for no budget.
async fn admit<A: Attempter, O: AttemptObserver>(
    call: &RetryContext<'_, A, O>,
    history: &AttemptHistory,
    mut choices: Vec<TargetChoice>,
) -> Option<Admitted> {
    let targets = &call.plan.targets;
    choices.sort_by_key(|choice| targets[choice.target].upstream.health.breaker.is_open());
    let applicant = AdmissionRequest { is_new: false, ..call.applicant(history) };
    for TargetChoice { target, .. } in choices {
        let Some(permit) = targets[target].health.try_admit(applicant) else { continue };
        let due = PendingAttempt { is_hedge: true, ..call.due(target, history) };
        if call.observer.admit(&due).await.is_ok() {
            return Some(Admitted { target, permit });
        }
    }
    None
}
