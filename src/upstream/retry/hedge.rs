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

/// Waits until the running attempts have stalled, and a hedge is admitted.
///
/// `running` has each attempt's target and start, and `since` is the latest start of any attempt.
/// Never ends unless a hedge may start. Safe to cancel.
pub async fn when_stalled<A: Attempter, O: AttemptObserver>(
    call: &RetryContext<'_, A, O>,
    history: &AttemptHistory,
    running: &[(usize, Instant)],
    since: Instant,
    responding: &RespondingAttempts,
) -> Admitted {
    let (is_auto, earliest) = match call.retry.hedge_after {
        HedgeAfter::Auto if call.attempter.is_streamed() => (true, MIN_STALL),
        HedgeAfter::Fixed(time) if call.attempter.is_streamed() => (false, time.0),
        _ => return pending().await,
    };
    sleep_until(since + earliest).await;

    let mut is_counted = false;
    while let Some((stalled, _)) = running.last()
        && responding.is_empty()
    {
        let Target { upstream, health, .. } = &call.plan.targets[*stalled];
        let silence =
            if is_auto { health.classify_silence(since.elapsed()) } else { Silence::Dead };
        if silence != Silence::Usual {
            // An upstream that hangs for everybody must move to the back, like one that fails.
            if !mem::replace(&mut is_counted, true) {
                upstream.health.breaker.failed();
            }

            let RetryDecision::Try(choices) = call.decide_as_if_failed(history, running) else {
                break;
            };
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

/// Admits a hedge at once or not at all: it waits in no queue, and for no budget.
async fn admit<A: Attempter, O: AttemptObserver>(
    call: &RetryContext<'_, A, O>,
    history: &AttemptHistory,
    mut choices: Vec<TargetChoice>,
) -> Option<Admitted> {
    let targets = &call.plan.targets;
    choices.sort_by_key(|choice| targets[choice.target].upstream.health.breaker.is_open());

    let request = AdmissionRequest { is_new: false, ..call.admission_request(history) };
    for TargetChoice { target, .. } in choices {
        let Some(permit) = targets[target].health.try_admit(request) else { continue };
        let pending_hedge =
            PendingAttempt { is_hedge: true, ..call.pending_attempt(target, history) };
        if call.approve(&pending_hedge).await.is_ok() {
            return Some(Admitted { target, permit });
        }
    }
    None
}
