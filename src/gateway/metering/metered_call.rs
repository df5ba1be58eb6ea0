//! The state of one call that its meter, its attempts and its checkpoints share.

mod closing;
mod reserving;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::cost_calculator::Bill;
use super::record_builder::{Opening, Tally};
use super::services::Metering;
use crate::budget::Hold;
use crate::ledger::labels::to_label;
use crate::ledger::{Outcome, Record};
use crate::money::Usd;
use crate::telemetry::Parent;
use crate::upstream::{Barred, Due, FailedAttempt, Observer, Upstream};
use crate::wire::{Demand, Progress, Tokens};

/// A call that lasts this long is written down as running, so that a crash cannot hide it.
const FIRST_CHECKPOINT: Duration = Duration::from_millis(500);
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(15);

/// A call in flight, as metering sees it. The retry loop tells it of each attempt, as its [`Observer`].
#[derive(Debug)]
pub struct Shared {
    pub metering: Arc<Metering>,
    pub hold: Hold,
    /// Told at the commit, which is worth a checkpoint.
    pub committed: Notify,
    model: String,
    started_at: Timestamp,
    demand: Demand,
    is_metered: bool,
    estimated_prompt: Tokens,
    asked_cap: Option<Usd>,
    parent: Option<Parent>,
    tally: Mutex<Tally>,
}

impl Shared {
    pub fn new(metering: &Arc<Metering>, mut start: Opening<'_>) -> Self {
        let started_at = Timestamp::now();
        let Opening { id, session, key, .. } = &start;
        let hold = metering.budgets.hold(id, &session.id, &session.owner, *key, started_at);
        let usual_prompt = hold.precedent(|it| it.prompt());
        Self {
            metering: Arc::clone(metering),
            hold,
            committed: Notify::new(),
            model: to_label(&start.request.model),
            started_at,
            demand: start.demand.clone(),
            is_metered: start.request.endpoint.is_metered,
            estimated_prompt: usual_prompt.prompt_alike(start.demand.input_tokens),
            asked_cap: start.asked_cap,
            parent: start.parent.take(),
            tally: Mutex::new(Tally::new(start, started_at)),
        }
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock()
    }

    pub fn record(&self, outcome: Outcome) -> Record {
        self.tally().record(outcome, &self.bill())
    }

    fn bill(&self) -> Bill<'_> {
        Bill {
            pricing: &self.metering.pricing,
            model: &self.model,
            at: self.started_at,
            demand: &self.demand,
            estimated_prompt: self.estimated_prompt,
            is_metered: self.is_metered,
        }
    }

    /// Runs until it is dropped.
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

impl Observer for Shared {
    fn admit(&self, due: &Due<'_>) -> impl Future<Output = Result<(), Barred>> {
        self.price_and_reserve(due)
    }

    fn waiting(&self, is_waiting: bool) {
        self.tally().set_waiting(is_waiting);
        // It may wait out an outage, while others of its budget have somewhere to go.
        self.hold.release();
    }

    fn started(&self, upstream: &Arc<Upstream>) {
        self.tally().start(upstream);
    }

    fn progressed(&self, attempt: usize, progress: &Progress) {
        self.tally().advance_held(attempt, progress);
    }

    fn failed(&self, attempt: usize, failed: &FailedAttempt, was_mended: bool) {
        self.tally().fail(attempt, failed, was_mended);
        if self.hold.is_capped() {
            self.charge_failed_attempts();
        }
    }

    fn committed(&self, attempt: usize) {
        self.tally().keep_only(attempt);
    }

    fn drops_thinking(&self) {
        self.tally().record.thinking_dropped = true;
    }
}
