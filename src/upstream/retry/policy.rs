//! Where a call's next attempt may go and when, or why it gets none. No I/O, and no clock.

use std::time::Duration;

use super::backoff;
use super::history::{FailureCost, PastAttempt, Reach, Repeatable, TargetState};
use crate::upstream::failure::{FailureClass, Fault};
use crate::upstream::health::PeerOutcomes;
use crate::upstream::settings::RetrySettings;

const MAX_BILLED_ATTEMPTS: usize = 8;
const MAX_SLOW_ATTEMPTS: usize = 4;

/// A request is at fault after this many failures among others' answers, or as many more as it
/// takes to rule out bad luck on an upstream that often fails.
const TRANSIENT_FAILURES_TO_BLAME: usize = 8;
const DOUBTFUL_FAILURES_TO_BLAME: usize = 4;
const CHANCE_OF_FALSE_BLAME: f64 = 1e-6;

/// How long a doubtful failure is retried when no other call shows whose fault it is.
const DOUBTFUL_RETRY_WINDOW: Duration = Duration::from_mins(1);

/// How long an address is tried that has never answered.
const UNKNOWN_ADDRESS_RETRY_WINDOW: Duration = Duration::from_secs(9);

/// How long a new call waits for room where its prompt is cached, before it goes elsewhere.
const MAX_STICKY_WAIT: Duration = Duration::from_secs(2);

/// A model is down at an upstream after this many failures of one call, or if it asks for a longer wait.
const FAILURES_BEFORE_FALLBACK: usize = 3;
const MAX_PAUSE_BEFORE_FALLBACK: Duration = Duration::from_secs(10);

/// The policy's input: a call and its targets at one moment. Times count from the call's start.
#[derive(Clone, Copy, Debug)]
pub struct RetryState<'a> {
    pub now: Duration,
    /// The latest is last.
    pub failures: &'a [PastAttempt],
    pub repeatable: Repeatable,
    /// In order of preference.
    pub targets: &'a [TargetState],
}

/// The policy's output: where the next attempt may go, or that there is none.
#[derive(Debug, PartialEq)]
pub enum RetryDecision {
    /// Never empty. The first that has room takes the attempt, and until one has the call waits.
    Try(Vec<TargetChoice>),
    /// Every upstream has asked for a wait that would pass the deadline. A new call still gets one
    /// attempt, at this target, so that its client has the upstream's own error.
    TryDespitePause(usize),
    GiveUp(GiveUp),
}

/// A target that may take the next attempt, and the earliest time for that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TargetChoice {
    pub target: usize,
    pub not_before: Duration,
    /// A later time, which holds while the target has answered no call since this one last failed.
    pub not_before_while_silent: Duration,
}

impl TargetChoice {
    pub fn at_once(target: usize) -> Self {
        Self { target, not_before: Duration::ZERO, not_before_while_silent: Duration::ZERO }
    }
}

/// The reason why a call gets no further attempt. The log shows these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GiveUp {
    FinalFailure,
    NotRepeatable,
    RequestAtFault,
    TooManyAttempts,
    TooManyDoubtfulAttempts,
    TooManyBilledAttempts,
    DoubtfulForTooLong,
    UnknownAddress,
    PauseTooLong,
    DeadlinePassed,
    Barred,
    QueueFull,
}

/// Decides where the call's next attempt may go and when, or why it gets none.
pub fn decide(call: RetryState<'_>, retry: &RetrySettings) -> RetryDecision {
    if let Some(reason) = call.reason_to_give_up(retry) {
        return RetryDecision::GiveUp(reason);
    }

    let mut choices = Vec::new();
    let mut reasons = Vec::new();
    for target in 0..call.targets.len() {
        match call.choice(target, retry) {
            Ok(choice) => choices.push(choice),
            Err(reason) => reasons.push((target, reason)),
        }
    }
    call.drop_later_tiers(&mut choices, retry);
    if choices.is_empty() {
        return call.without_choices(&reasons);
    }

    call.drop_cooling_keys(&mut choices);
    if call.is_last_attempt(retry) {
        call.prefer_untried_or_paused(&mut choices);
    }

    // The upstream that has waited longest for its turn goes first.
    choices.sort_by_key(|choice| call.failures_at(choice.target).next_back().map(|it| it.ended));
    RetryDecision::Try(choices)
}

impl RetryState<'_> {
    /// The reason to give up that holds for every target, if there is one.
    fn reason_to_give_up(&self, retry: &RetrySettings) -> Option<GiveUp> {
        let last = self.failures.last()?;
        let may_go_elsewhere = matches!(last.fault, Fault::Credential | Fault::Placement);
        if last.class == FailureClass::Final && !may_go_elsewhere {
            return Some(GiveUp::FinalFailure);
        }

        let has_reached = |reach| self.count(|it| it.reach == reach) > 0;
        let may_repeat = match self.repeatable {
            Repeatable::Always => true,
            Repeatable::UnlessRun => !has_reached(Reach::MayHaveRun),
            Repeatable::UnlessArrived => may_go_elsewhere || last.reach == Reach::NotArrived,
            Repeatable::Never => may_go_elsewhere,
        };
        if !may_repeat {
            return Some(GiveUp::NotRepeatable);
        }

        if self.billed_attempts() >= MAX_BILLED_ATTEMPTS
            || self.slow_attempts() >= max_slow_attempts(retry)
        {
            return Some(GiveUp::TooManyBilledAttempts);
        }
        let doubtful_attempts = self.count(|it| it.class == FailureClass::Doubtful);
        if retry.max_doubtful_attempts.is_some_and(|most| doubtful_attempts >= most.0) {
            return Some(GiveUp::TooManyDoubtfulAttempts);
        }
        if retry.max_attempts.is_some_and(|most| self.failures.len() >= most.0) {
            return Some(GiveUp::TooManyAttempts);
        }

        self.is_request_at_fault(last, retry).then_some(GiveUp::RequestAtFault)
    }

    fn is_request_at_fault(&self, last: &PastAttempt, retry: &RetrySettings) -> bool {
        let failed_among_answers =
            |it: &PastAttempt| it.fault == Fault::Upstream && it.peers == PeerOutcomes::Answered;
        // The first failure has nothing to be compared with yet, and counts in any case.
        let later = self.failures_at(last.target).skip(1).filter(|it| failed_among_answers(it));
        let failures = 1 + later.count();

        let are_doubtful =
            self.failures_at(last.target).all(|it| it.class == FailureClass::Doubtful);
        let needed = if are_doubtful && retry.max_doubtful_attempts.is_none() {
            DOUBTFUL_FAILURES_TO_BLAME
        } else {
            TRANSIENT_FAILURES_TO_BLAME
        };

        let rate = self.targets[last.target].failure_rate;
        let by_chance = rate.powi(failures.try_into().unwrap_or(i32::MAX));
        failed_among_answers(last) && failures >= needed && by_chance < CHANCE_OF_FALSE_BLAME
    }

    /// When `target` may get the next attempt, or why it may not.
    fn choice(&self, target: usize, retry: &RetrySettings) -> Result<TargetChoice, GiveUp> {
        let state = &self.targets[target];
        if state.is_barred {
            return Err(GiveUp::Barred);
        }
        if self.count(|it| it.target == target && it.class == FailureClass::Final) > 0 {
            return Err(GiveUp::FinalFailure);
        }
        if retry.max_doubtful_attempts.is_none() && self.is_doubtful_for_too_long(target) {
            return Err(GiveUp::DoubtfulForTooLong);
        }
        if !state.pause.is_zero() && self.now + state.pause > retry.deadline.0 {
            return Err(GiveUp::PauseTooLong);
        }

        let not_before = self.backoff_ends(target, retry);
        let first_unreachable = self.failures_at(target).find(|it| it.fault == Fault::Address);
        let is_past_window =
            |first: &PastAttempt| not_before > first.started + UNKNOWN_ADDRESS_RETRY_WINDOW;
        if !state.is_known && first_unreachable.is_some_and(is_past_window) {
            return Err(GiveUp::UnknownAddress);
        }
        if !self.failures.is_empty() && not_before > retry.deadline.0 {
            return Err(GiveUp::DeadlinePassed);
        }

        // An attempt that is spaced for an outage is still made in time.
        let latest = retry.deadline.0.mul_f64(0.95);
        let not_before_while_silent = self.spacing_ends(target, retry).min(latest).max(not_before);
        Ok(TargetChoice { target, not_before, not_before_while_silent })
    }

    fn is_doubtful_for_too_long(&self, target: usize) -> bool {
        // A gateway's timeout that ran nothing cannot be the request's fault.
        let is_in_doubt = |it: &&PastAttempt| {
            it.class == FailureClass::Doubtful
                && it.peers == PeerOutcomes::Alone
                && it.reach != Reach::NotRun
        };
        let run: Vec<&PastAttempt> =
            self.failures_at(target).rev().take_while(is_in_doubt).collect();
        run.len() >= DOUBTFUL_FAILURES_TO_BLAME
            && run.last().is_some_and(|first| self.now >= first.started + DOUBTFUL_RETRY_WINDOW)
    }

    /// When the backoff for `target` ends. An upstream that has not been tried needs none.
    fn backoff_ends(&self, target: usize, retry: &RetrySettings) -> Duration {
        let state = &self.targets[target];
        let first = &self.targets[0];
        if self.failures.is_empty() && first.is_sticky && !state.is_sticky {
            let expects_room_soon = first.pause.is_zero() && !first.is_barred;
            return self.now.max(if expects_room_soon { MAX_STICKY_WAIT } else { Duration::ZERO });
        }

        // After a first 429 it is the queue that says when, and another key need not wait at all.
        let rate_limited = self.failures.iter().filter(|it| it.fault == Fault::RateLimit);
        let rate_limited = rate_limited.filter(|it| it.target == target).skip(1);
        let failed = self
            .failures_at(target)
            .filter(|it| it.class != FailureClass::Final && it.fault != Fault::RateLimit);
        let counted: Vec<&PastAttempt> = rate_limited.chain(failed).collect();

        let ends = |last: &&PastAttempt| {
            last.ended + backoff::after_failures(counted.len(), last.jitter, retry)
        };
        counted.iter().max_by_key(|it| it.ended).map(ends).unwrap_or_default().max(self.now)
    }

    /// When the next attempt is due after one that may have been billed. Those are few, and are
    /// spaced so that they outlast an outage.
    fn spacing_ends(&self, target: usize, retry: &RetrySettings) -> Duration {
        let Some(last) =
            self.failures_at(target).next_back().filter(|it| it.cost != FailureCost::Free)
        else {
            return Duration::ZERO;
        };

        let first = retry.initial_backoff.0;
        let billed = backoff::spanning(
            first,
            self.billed_attempts(),
            MAX_BILLED_ATTEMPTS,
            last.jitter,
            retry,
        );
        let slow = backoff::spanning(
            first * 10,
            self.slow_attempts(),
            max_slow_attempts(retry),
            last.jitter,
            retry,
        );

        let spacing =
            if last.cost == FailureCost::BilledAndSlow { billed.max(slow) } else { billed };
        last.started + spacing
    }

    /// Drops the targets that come after a tier which is not down: fallback models, and upstreams
    /// that need the call translated.
    fn drop_later_tiers(&self, choices: &mut Vec<TargetChoice>, retry: &RetrySettings) {
        let tier = |choice: &TargetChoice| self.targets[choice.target].tier;
        let up = choices.iter().filter(|choice| !self.is_down(choice.target, retry));
        if let Some(first_up) = up.map(tier).min() {
            choices.retain(|choice| tier(choice) <= first_up);
        }

        // A call that is refused its model everywhere has not found that model down.
        if self.targets.iter().filter(|it| it.tier.fallback_rank == 0).all(|it| it.is_barred) {
            choices.clear();
        }
    }

    fn is_down(&self, target: usize, retry: &RetrySettings) -> bool {
        let state = &self.targets[target];
        let failures = self.failures_at(target).count();
        state.is_in_outage
            || state.pause > MAX_PAUSE_BEFORE_FALLBACK
            || failures >= FAILURES_BEFORE_FALLBACK
            || (failures > 0 && self.is_last_attempt(retry))
            || self.failures_at(target).any(|it| it.cost == FailureCost::BilledAndSlow)
    }

    fn is_last_attempt(&self, retry: &RetrySettings) -> bool {
        retry.max_attempts.is_some_and(|most| self.failures.len() + 1 == most.0)
    }

    /// Drops each key that is cooling down, if its pool has another that is not.
    fn drop_cooling_keys(&self, choices: &mut Vec<TargetChoice>) {
        let states = choices.iter().map(|choice| &self.targets[choice.target]);
        let with_good_key: Vec<usize> =
            states.filter(|it| !it.is_cooling_down).map(|it| it.upstream).collect();
        choices.retain(|choice| {
            let state = &self.targets[choice.target];
            !state.is_cooling_down || !with_good_key.contains(&state.upstream)
        });
    }

    /// The last attempt is not spent on an upstream that has just failed, while another is untried
    /// or has only asked for a wait.
    fn prefer_untried_or_paused(&self, choices: &mut Vec<TargetChoice>) {
        let is_preferred = |choice: &TargetChoice| {
            !self.targets[choice.target].pause.is_zero()
                || self.failures_at(choice.target).next().is_none()
        };
        if choices.iter().any(is_preferred) {
            choices.retain(is_preferred);
        }
    }

    /// The decision when no target is left. `reasons` says why each is ruled out.
    fn without_choices(&self, reasons: &[(usize, GiveUp)]) -> RetryDecision {
        let Some(last) = self.failures.last() else {
            let paused = reasons.iter().find(|(_, reason)| *reason == GiveUp::PauseTooLong);
            return paused.map_or(RetryDecision::GiveUp(GiveUp::Barred), |it| {
                RetryDecision::TryDespitePause(it.0)
            });
        };

        let of_last = reasons.iter().find(|(target, _)| *target == last.target);
        RetryDecision::GiveUp(of_last.map_or(GiveUp::Barred, |(_, reason)| *reason))
    }

    /// At this target's upstream, on any key.
    fn failures_at(&self, target: usize) -> impl DoubleEndedIterator<Item = &PastAttempt> {
        let upstream = self.targets[target].upstream;
        self.failures.iter().filter(move |it| self.targets[it.target].upstream == upstream)
    }

    fn billed_attempts(&self) -> usize {
        self.count(|it| it.cost != FailureCost::Free)
    }

    fn slow_attempts(&self) -> usize {
        self.count(|it| it.cost == FailureCost::BilledAndSlow)
    }

    fn count(&self, is_counted: impl Fn(&PastAttempt) -> bool) -> usize {
        self.failures.iter().filter(|it| is_counted(it)).count()
    }
}

/// Whether no count would end a call that has had these `failures`, and then one more that was billed.
pub fn allows_billed_retry(failures: &[PastAttempt], retry: &RetrySettings) -> bool {
    let count = |cost| failures.iter().filter(|it| it.cost == cost).count();
    let slow_attempts = count(FailureCost::BilledAndSlow) + 1;
    retry.max_attempts.is_none_or(|most| failures.len() + 1 < most.0)
        && slow_attempts < max_slow_attempts(retry)
        && count(FailureCost::Billed) + slow_attempts < MAX_BILLED_ATTEMPTS
}

/// An operator who allows more doubtful attempts means these above all.
fn max_slow_attempts(retry: &RetrySettings) -> usize {
    let allowed = retry.max_doubtful_attempts.map_or(0, |most| most.0);
    allowed.clamp(MAX_SLOW_ATTEMPTS, MAX_BILLED_ATTEMPTS)
}

#[cfg(test)]
mod tests;
