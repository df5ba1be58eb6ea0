//! Detects that an upstream, or one of its models, fails for every call. Calls then pass only as
//! probes, and after the first answer at a rate that ramps up.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::wait_queue::next_start;
use crate::upstream::failure::{Billing, Failure};

/// Fewer calls than this may each be at fault themselves, and their own backoffs slow them enough.
const MIN_FAILING_CALLS: usize = 3;

/// Failures in a row that make an outage: the more often the upstream fails anyway, the more.
const MIN_FAILURES: u32 = 5;
const MAX_FAILURES: u32 = 24;
const CHANCE_OF_FALSE_OUTAGE: f64 = 1e-4;

const PROBE_INTERVAL: Duration = Duration::from_millis(250);
/// Each call has few attempts that may be billed, and the queue must not use them up.
const BILLED_PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// Where failures are slow, probes are spaced so that about three are in flight.
const PROBES_IN_FLIGHT: u32 = 3;
const MAX_PROBE_INTERVAL: Duration = Duration::from_secs(2);

/// A new call may go ahead of the queue this often, in case those in it are themselves at fault.
const NEWCOMER_INTERVAL: Duration = Duration::from_secs(1);

/// A first token can take minutes. Probes that outlive the failures by this much show as well as
/// an answer that the outage is over.
const OUTLIVED_BY: Duration = Duration::from_secs(5);

/// A shorter one was only a run of bad luck, and its queue is released at once.
const MIN_REAL_OUTAGE: Duration = Duration::from_secs(1);

/// After an outage 20 calls a second pass, and twice as many every two seconds: 200 in about four
/// seconds, and 10,000 in fifteen.
const RAMP_UP_FIRST_GAP: Duration = Duration::from_millis(50);
const RAMP_UP_DOUBLES_IN: Duration = Duration::from_secs(2);
const RAMP_UP_LASTS: Duration = Duration::from_secs(20);

/// A reference count of the calls that have failed since the last answer. Each holds a clone
/// until it ends.
pub type FailureMark = Arc<()>;

/// The outage detector of one upstream or model, which also paces probes and the recovery.
#[derive(Debug, Default)]
pub struct Outage {
    failing_calls: FailureMark,
    failures_in_a_row: u32,
    /// A moving average of the failures between one answer and the next.
    failures_per_answer: f64,
    last_failure: Option<LastFailure>,
    down_since: Option<Instant>,
    ramp_up: Option<RampUp>,
    last_start: Option<Instant>,
    last_newcomer: Option<Instant>,
    /// When the latest attempt began that has been answered.
    pub latest_answered: Option<Instant>,
}

/// The latest failure, while no answer has followed it.
#[derive(Debug)]
struct LastFailure {
    took: Duration,
    is_billed: bool,
    /// When the first attempt after it began.
    retried_at: Option<Instant>,
}

/// The rising rate at which waiting calls are released after an outage.
#[derive(Debug)]
struct RampUp {
    since: Instant,
    next_start: Instant,
}

impl Outage {
    /// When the next attempt may start.
    pub fn opens_at(&mut self, now: Instant) -> Instant {
        self.update(now);
        match (self.down_since, &self.last_failure, self.last_start) {
            (Some(_), Some(failure), Some(last_start)) => last_start + failure.probe_interval(),
            _ => self.ramp_up.as_ref().map_or(now, |ramp_up| ramp_up.next_start),
        }
    }

    pub fn down_since(&self) -> Option<Instant> {
        self.down_since
    }

    /// Whether a new call may skip the queue, as an extra probe.
    pub fn takes_newcomer(&self, now: Instant) -> bool {
        self.down_since.is_some()
            && self.last_newcomer.is_none_or(|last| now >= last + NEWCOMER_INTERVAL)
    }

    pub fn started(&mut self, now: Instant, is_newcomer: bool) {
        if is_newcomer {
            self.last_newcomer = Some(now);
        } else {
            self.last_start = Some(now);
        }

        if let Some(failure) = &mut self.last_failure {
            failure.retried_at.get_or_insert(now);
        }

        if let Some(ramp_up) = &mut self.ramp_up {
            let doublings = (now - ramp_up.since).div_duration_f64(RAMP_UP_DOUBLES_IN);
            let gap = RAMP_UP_FIRST_GAP.div_f64(doublings.exp2());
            ramp_up.next_start = next_start(ramp_up.next_start, now, gap);
        }
    }

    pub fn failed(&mut self, failure: &Failure, now: Instant) {
        self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
        let is_billed = failure.billing != Billing::Nothing;
        self.last_failure = Some(LastFailure { took: failure.took, is_billed, retried_at: None });
        self.update(now);
    }

    pub fn mark(&self) -> &FailureMark {
        &self.failing_calls
    }

    /// How many calls have failed since the last answer, and still go on.
    pub fn failing_calls(&self) -> usize {
        Arc::strong_count(&self.failing_calls) - 1
    }

    /// Records a sign that it works, which ends any outage.
    pub fn responded(&mut self, now: Instant) {
        // One long outage says little of how it usually does.
        let run = f64::from(mem::take(&mut self.failures_in_a_row).min(MAX_FAILURES / 2));
        self.failures_per_answer += (run - self.failures_per_answer) / 32.0;

        if self.last_failure.take().is_some() {
            self.failing_calls = FailureMark::default();
            self.update(now);
        }
    }

    fn update(&mut self, now: Instant) {
        if self.is_down(now) {
            self.down_since.get_or_insert(now);
        } else if let Some(since) = self.down_since.take()
            && now - since >= MIN_REAL_OUTAGE
        {
            self.ramp_up = Some(RampUp { since: now, next_start: now });
        }

        self.ramp_up.take_if(|ramp_up| now >= ramp_up.since + RAMP_UP_LASTS);
    }

    fn is_down(&self, now: Instant) -> bool {
        let Some(failure) = &self.last_failure else { return false };
        let is_outlived =
            failure.retried_at.is_some_and(|at| now >= at + failure.took * 2 + OUTLIVED_BY);
        let is_beyond_chance = || {
            let failure_rate = self.failures_per_answer / (1.0 + self.failures_per_answer);
            self.failures_in_a_row >= MAX_FAILURES
                || failure_rate.powf(self.failures_in_a_row.into()) < CHANCE_OF_FALSE_OUTAGE
        };

        self.failing_calls() >= MIN_FAILING_CALLS
            && self.failures_in_a_row >= MIN_FAILURES
            && is_beyond_chance()
            && !is_outlived
    }
}

impl LastFailure {
    fn probe_interval(&self) -> Duration {
        let shortest = if self.is_billed { BILLED_PROBE_INTERVAL } else { PROBE_INTERVAL };
        (self.took / PROBES_IN_FLIGHT).clamp(shortest, MAX_PROBE_INTERVAL)
    }
}
