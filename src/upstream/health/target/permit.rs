//! An attempt's permission to run, through which it reports its outcome to the shared state.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::Instant;

use super::TargetHealth;
use crate::upstream::failure::{Cause, Failure, Fault};
use crate::upstream::health::outage::{FailureMark, Outage};
use crate::upstream::health::rate_limit::AttemptStart;

/// How long a spent or denied key is left to the others of its pool.
const KEY_COOLDOWN: Duration = Duration::from_mins(1);

/// One attempt's permission to run, and its handle for reporting how it went.
///
/// The attempt counts as in flight until this is dropped, which for a stream is at its end.
#[derive(Debug)]
pub struct Permit {
    health: TargetHealth,
    start: AttemptStart,
    started_at: Instant,
    /// It is for a call's first attempt.
    is_first: bool,
    has_responded: AtomicBool,
}

/// How other calls of the same upstream and model were doing when an attempt failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerOutcomes {
    /// There were none.
    Alone,
    Failing,
    /// Another call has both started and been answered since this call last got this outcome.
    Answered,
}

/// The marks by which outage detectors count one call as failing, for as long as it goes on.
#[derive(Debug)]
pub struct FailureMarks {
    marks: Vec<FailureMark>,
    /// Answers to attempts that began before this have been compared with already.
    compared_until: Instant,
}

impl FailureMarks {
    pub fn new(call_started: Instant) -> Self {
        Self { marks: Vec::new(), compared_until: call_started }
    }

    fn add_failure(&mut self, outage: &mut Outage, failure: &Failure, now: Instant) {
        let mark = outage.mark();
        if !self.marks.iter().any(|held| Arc::ptr_eq(held, mark)) {
            self.marks.push(Arc::clone(mark));
        }
        outage.failed(failure, now);
    }
}

impl Permit {
    pub(super) fn new(
        health: TargetHealth,
        start: AttemptStart,
        started_at: Instant,
        is_first: bool,
    ) -> Self {
        Self { health, start, started_at, is_first, has_responded: AtomicBool::new(false) }
    }

    /// Records how long the stream `took` to send its first byte.
    pub fn first_byte(&self, took: Duration) {
        self.health.model.state().first_bytes.add(took);
    }

    /// Records that the model is at work on the attempt, which ends an outage.
    pub fn responded(&self) {
        if self.has_responded.swap(true, Ordering::Relaxed) {
            return;
        }
        let now = Instant::now();
        self.health.model.change(|model| model.outage.responded(now));
        self.upstream_responded(now);
    }

    /// Records that the attempt has committed.
    pub fn answered(&self) {
        self.responded();

        let started = Some(self.started_at);
        self.health.model.change(|model| {
            model.outage.latest_answered = model.outage.latest_answered.max(started);
            if self.is_first {
                model.count_first_attempt(false);
            }
        });
        {
            let outage = &mut self.health.upstream.queue.state().outage;
            outage.latest_answered = outage.latest_answered.max(started);
        }
        self.health.credential.change(|credential| {
            credential.cooldown_until = None;
            credential.rate_limit.answered(self.start);
        });
    }

    pub fn stream_was_whole(&self) {
        self.health.upstream.queue.state().cuts.stream_was_whole();
    }

    pub fn stream_was_cut(&self) {
        self.health.upstream.queue.state().cuts.stream_was_cut(Instant::now());
    }

    /// Records a failure with the rate limit, the outage detectors and the breaker, as its fault
    /// requires.
    pub fn failed(
        &self,
        failure: &Failure,
        marks: &mut FailureMarks,
        is_own_key: bool,
    ) -> PeerOutcomes {
        let now = Instant::now();
        let stated_wait = failure.cause.stated_wait();
        let is_transient = matches!(failure.fault, Fault::Upstream | Fault::RateLimit);
        if failure.fault == Fault::RateLimit || (stated_wait.is_some() && is_transient) {
            self.health.credential.change(|credential| {
                credential.rate_limit.rejected(self.start, failure.took, stated_wait, now);
            });
        }

        match failure.fault {
            // No queue forms before an address that may be wrong, so that its calls fail quickly.
            Fault::Address if !self.health.upstream.has_answered() => {
                self.health.upstream.breaker.failed();
            }
            Fault::Address | Fault::Upstream => return self.count_in_outage(failure, marks, now),
            Fault::Credential => {
                self.health.credential.state().cooldown_until = Some(now + KEY_COOLDOWN);
                // A 403 or a 404 may be meant for this model alone.
                if is_own_key && !matches!(failure.cause.status(), Some(403 | 404)) {
                    self.health.upstream.breaker.failed();
                }
            }
            Fault::Placement if !is_refusal(&failure.cause) => {
                self.health.upstream.breaker.failed();
            }
            // A refusal shows that the upstream is there, though not that the model works.
            Fault::Placement | Fault::Request => self.upstream_responded(now),
            Fault::RateLimit | Fault::Nobody => {}
        }
        PeerOutcomes::Alone
    }

    fn count_in_outage(
        &self,
        failure: &Failure,
        marks: &mut FailureMarks,
        now: Instant,
    ) -> PeerOutcomes {
        let mut model = self.health.model.state();
        let mut upstream = self.health.upstream.queue.state();
        if self.is_first {
            model.count_first_attempt(true);
        }

        let model = &mut model.outage;
        let upstream = &mut upstream.outage;
        marks.add_failure(model, failure, now);

        let others_work =
            model.down_since().is_some_and(|since| upstream.latest_answered > Some(since));
        if failure.fault == Fault::Address || !others_work {
            marks.add_failure(upstream, failure, now);
            self.health.upstream.breaker.failed();
        }

        let is_down = model.down_since().or(upstream.down_since()).is_some();
        if !is_down && model.latest_answered > Some(marks.compared_until) {
            marks.compared_until = now;
            PeerOutcomes::Answered
        } else if model.failing_calls().max(upstream.failing_calls()) > 1 {
            PeerOutcomes::Failing
        } else {
            PeerOutcomes::Alone
        }
    }

    fn upstream_responded(&self, now: Instant) {
        self.health.upstream.queue.change(|upstream| upstream.outage.responded(now));
        self.health.upstream.breaker.answered();
    }
}

/// Whether the upstream refused the request, as opposed to a server error that the upstream has
/// made final.
fn is_refusal(cause: &Cause) -> bool {
    matches!(cause, Cause::InBand(_)) || cause.status().is_some_and(|status| status < 500)
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.health.credential.change(|credential| credential.rate_limit.ended());
        if self.health.is_model_call {
            self.health.upstream.queue.change(|upstream| upstream.in_flight -= 1);
        }
    }
}
