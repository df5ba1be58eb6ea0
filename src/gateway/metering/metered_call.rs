//! The state of one call that its meter, its attempts and its checkpoints share.

mod closing;
mod reserving;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::cost_calculator::CostCalculator;
use super::record_builder::{CallStart, RecordBuilder};
use super::services::Metering;
use crate::budget::Reservation;
use crate::capture::CallCapture;
use crate::ledger::{Outcome, Record};
use crate::money::Usd;
use crate::sessions::PromptWatch;
use crate::telemetry::TraceParent;
use crate::upstream::{
    AttemptObserver, AttemptRefusal, FailedAttempt, PendingAttempt, RequestChanges, Target,
};
use crate::wire::{AnswerProgress, RequestedUsage, Tokens};

/// A call that lasts this long is written down as running, so that a crash cannot hide it.
const FIRST_CHECKPOINT: Duration = Duration::from_millis(500);
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(15);

/// The shared state of a call in flight. The retry loop tells it of each attempt, through
/// [`AttemptObserver`].
#[derive(Debug)]
pub struct MeteredCall {
    pub metering: Arc<Metering>,
    pub reservation: Reservation,
    /// Told at the commit, which is worth a checkpoint.
    pub committed: Notify,
    started_at: Timestamp,
    requested_usage: RequestedUsage,
    is_metered: bool,
    estimated_prompt: Tokens,
    asked_cap: Option<Usd>,
    parent: Option<TraceParent>,
    prompt: Option<PromptWatch>,
    capture: Option<CallCapture>,
    builder: Mutex<RecordBuilder>,
}

impl MeteredCall {
    pub fn new(metering: &Arc<Metering>, mut start: CallStart<'_>) -> Self {
        let started_at = Timestamp::now();
        let CallStart { id, session, budgets, .. } = &start;
        let reservation =
            metering.budgets.reservation(id, &session.id, &session.owner, budgets, started_at);
        let usual_prompt = reservation.usage_history(|it| it.prompt());

        Self {
            metering: Arc::clone(metering),
            reservation,
            committed: Notify::new(),
            started_at,
            requested_usage: start.requested_usage.clone(),
            is_metered: start.request.endpoint.is_metered,
            estimated_prompt: usual_prompt.prompt_alike(start.requested_usage.input_tokens),
            asked_cap: start.asked_cap,
            parent: start.parent.take(),
            prompt: start.prompt.take(),
            capture: start.capture.take(),
            builder: Mutex::new(RecordBuilder::new(start, started_at)),
        }
    }

    pub fn builder(&self) -> MutexGuard<'_, RecordBuilder> {
        self.builder.lock()
    }

    pub fn record(&self, outcome: Outcome) -> Record {
        self.builder().record(outcome, &self.calculator())
    }

    fn calculator(&self) -> CostCalculator<'_> {
        CostCalculator {
            pricing: &self.metering.pricing,
            at: self.started_at,
            requested_usage: &self.requested_usage,
            estimated_prompt: self.estimated_prompt,
            is_metered: self.is_metered,
        }
    }

    /// Appends a `running` record at intervals and at the commit, until it is dropped. After a
    /// crash, the last of them becomes the call's record.
    pub async fn write_checkpoints(self: Arc<Self>) {
        sleep(FIRST_CHECKPOINT).await;
        // Forgets a commit that this checkpoint already covers.
        let _ = timeout(Duration::ZERO, self.committed.notified()).await;
        loop {
            self.metering.ledger.add_record(self.record(Outcome::Running));
            let _ = timeout(CHECKPOINT_INTERVAL, self.committed.notified()).await;
        }
    }
}

impl AttemptObserver for MeteredCall {
    fn admit(
        &self,
        pending: &PendingAttempt<'_>,
    ) -> impl Future<Output = Result<(), AttemptRefusal>> {
        self.price_and_reserve(pending)
    }

    fn waiting(&self, is_waiting: bool) {
        self.builder().set_waiting(is_waiting);
        // It may wait out an outage, while others of its budget have somewhere to go.
        self.reservation.release();
    }

    fn started(&self, target: &Target) {
        self.builder().start(target);
    }

    fn sends(&self, attempt: usize, changes: RequestChanges) {
        self.builder().note_changes(attempt, changes);
    }

    fn progressed(&self, attempt: usize, progress: &AnswerProgress) {
        self.builder().advance_uncommitted(attempt, progress);
    }

    fn failed(&self, attempt: usize, failed: &FailedAttempt, was_mended: bool) {
        self.builder().fail(attempt, failed, was_mended);
        if self.reservation.is_capped() {
            self.charge_failed_attempts();
        }
    }

    fn committed(&self, attempt: usize) {
        self.builder().cancel_other_attempts(attempt);
    }

    fn drops_thinking(&self) {
        self.builder().record.thinking_dropped = true;
    }
}
