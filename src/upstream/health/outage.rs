//! Notices that an upstream, or one of its models, fails for everybody. Calls then pass only as
//! probes, and after the first answer at a rising pace.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::line::next_start;
use crate::upstream::failure::{Billing, Failure};

/// Fewer calls than this may each be at fault themselves, and their backoffs are brake enough.
const MIN_FAILING_CALLS: usize = 3;

/// Failures in a row that make an outage: the more often the upstream fails anyway, the more.
const MIN_FAILURES: u32 = 5;
const MAX_FAILURES: u32 = 24;
const CHANCE_OF_FALSE_OUTAGE: f64 = 1e-4;

const PROBE_INTERVAL: Duration = Duration::from_millis(250);
/// Each call has few attempts that may be billed, and the line must not use them up.
const BILLED_PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// Where failures are slow, probes are spaced so that about three are in flight.
const PROBES_IN_FLIGHT: u32 = 3;
const MAX_PROBE_INTERVAL: Duration = Duration::from_secs(2);

/// A new call may go ahead of the line this often, in case those in it are themselves at fault.
const NEWCOMER_INTERVAL: Duration = Duration::from_secs(1);

/// A first token can take minutes. Probes that outlive the failures by this much show as well as
/// an answer that the outage is over.
const OUTLIVED_BY: Duration = Duration::from_secs(5);

/// A shorter one was only a run of bad luck, and its line is released at once.
const MIN_REAL_OUTAGE: Duration = Duration::from_secs(1);

/// After an outage 20 calls a second pass, and twice as many every two seconds: 200 in about four
/// seconds, and 10,000 in fifteen.
const FIRST_RELEASE_GAP: Duration = Duration::from_millis(50);
const RELEASE_DOUBLES_IN: Duration = Duration::from_secs(2);
const RELEASE_LASTS: Duration = Duration::from_secs(20);

/// Held by a call that has failed since the last answer, for as long as the call goes on.
pub type FailureMark = Arc<()>;

#[derive(Debug, Default)]
pub struct Outage {
    failing_calls: FailureMark,
    failures_in_a_row: u32,
    /// A moving average of the failures between one answer and the next.
    failures_per_answer: f64,
    last_failure: Option<LastFailure>,
    down_since: Option<Instant>,
    release: Option<RampUp>,
    last_start: Option<Instant>,
    last_newcomer: Option<Instant>,
    /// When the latest attempt began that has been answered.
    pub latest_answered: Option<Instant>,
}

#[derive(Debug)]
struct LastFailure {
    took: Duration,
    is_billed: bool,
    /// When the first attempt after it began.
    retried_at: Option<Instant>,
}

#[derive(Debug)]
struct RampUp {
    since: Instant,
    next_start: Instant,
}

impl Outage {
    pub fn opens_at(&mut self, now: Instant) -> Instant {
        self.update(now);
        match (self.down_since, &self.last_failure, self.last_start) {
            (Some(_), Some(failure), Some(last_start)) => last_start + failure.probe_interval(),
            _ => self.release.as_ref().map_or(now, |release| release.next_start),
        }
    }

    pub fn down_since(&self) -> Option<Instant> {
        self.down_since
    }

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
        if let Some(release) = &mut self.release {
            let doublings = (now - release.since).div_duration_f64(RELEASE_DOUBLES_IN);
            let gap = FIRST_RELEASE_GAP.div_f64(doublings.exp2());
            release.next_start = next_start(release.next_start, now, gap);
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

    /// It has shown that it works.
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
        match (self.is_down(now), self.down_since) {
            (true, None) => self.down_since = Some(now),
            (false, Some(since)) => {
                self.down_since = None;
                if now - since >= MIN_REAL_OUTAGE {
                    self.release = Some(RampUp { since: now, next_start: now });
                }
            }
            (true, Some(_)) | (false, None) => {}
        }
        self.release.take_if(|release| now >= release.since + RELEASE_LASTS);
    }

    fn is_down(&self, now: Instant) -> bool {
        let Some(failure) = &self.last_failure else { return false };
        let is_outlived =
            failure.retried_at.is_some_and(|at| now >= at + failure.took * 2 + OUTLIVED_BY);
        let is_no_bad_luck = || {
            let failure_rate = self.failures_per_answer / (1.0 + self.failures_per_answer);
            self.failures_in_a_row >= MAX_FAILURES
                || failure_rate.powf(self.failures_in_a_row.into()) < CHANCE_OF_FALSE_OUTAGE
        };
        self.failing_calls() >= MIN_FAILING_CALLS
            && self.failures_in_a_row >= MIN_FAILURES
            && is_no_bad_luck()
            && !is_outlived
    }
}

impl LastFailure {
    fn probe_interval(&self) -> Duration {
        let shortest = if self.is_billed { BILLED_PROBE_INTERVAL } else { PROBE_INTERVAL };
        (self.took / PROBES_IN_FLIGHT).clamp(shortest, MAX_PROBE_INTERVAL)
    }
}
