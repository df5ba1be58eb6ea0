//! A call's open account. However the call ends, it leaves exactly one record.

mod background;
mod closing;
mod gate;
mod tally;

use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
pub use background::BackgroundResponses;
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::bill::Bill;
use super::reading::RequestFacts;
use super::{Gateway, respond};
use crate::budget::Hold;
use crate::evidence::Run;
use crate::ledger::labels::to_label;
use crate::ledger::{Key, Outcome, Record, Session, Tags};
use crate::money::Usd;
use crate::rules::Notes;
use crate::sessions::FirstCall;
use crate::telemetry::Parent;
use crate::upstream::{Barred, Due, FailedAttempt, Failure, Head, Observer, Upstream};
use crate::wire::{Demand, ErrorReply, Progress, Tokens};
use tally::Tally;

/// A call that lasts this long is written down as running, so that a crash cannot hide it.
const FIRST_CHECKPOINT: Duration = Duration::from_millis(500);
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(15);

pub struct Opening<'a> {
    pub id: &'a str,
    pub request: &'a RequestFacts,
    pub demand: Demand,
    pub session: Session,
    pub first_call: Option<FirstCall>,
    pub key: Option<&'a Key>,
    pub tags: Tags,
    /// The cap in the request's own header.
    pub asked_cap: Option<Usd>,
    /// Several upstreams may take the call.
    pub had_choice: bool,
    pub parent: Option<Parent>,
    pub notes: &'a Notes,
    /// The run that the answer may end.
    pub open_run: Option<Run>,
}

/// Dropping it unsettled, as happens when the client leaves, queues an estimate.
#[derive(Debug)]
pub struct Tab {
    shared: Arc<Shared>,
    /// `None` once the call is settled.
    checkpoints: Option<AbortOnDropHandle<()>>,
    open_run: Option<Run>,
    first_call: Option<FirstCall>,
}

#[derive(Debug)]
struct Shared {
    gateway: Arc<Gateway>,
    model: String,
    started_at: Timestamp,
    demand: Demand,
    is_metered: bool,
    estimated_prompt: Tokens,
    asked_cap: Option<Usd>,
    hold: Hold,
    parent: Option<Parent>,
    tally: Mutex<Tally>,
    committed: Notify,
}

#[derive(Clone, Copy, Debug)]
pub struct Receipt {
    pub cost: Option<Usd>,
    /// With this call in it, if that is known.
    pub session_spend: Option<Usd>,
}

impl Tab {
    pub fn open(gateway: &Arc<Gateway>, mut opening: Opening<'_>) -> Self {
        let (open_run, first_call) = (opening.open_run.take(), opening.first_call.take());
        let parent = opening.parent.take();
        gateway.telemetry.metrics.in_flight.inc();
        let (Opening { id, request, demand, session, key, .. }, started_at) =
            (&opening, Timestamp::now());
        let hold = gateway.budgets.hold(id, &session.id, &session.owner, *key, started_at);
        let shared = Arc::new(Shared {
            gateway: Arc::clone(gateway),
            model: to_label(&request.model),
            started_at,
            demand: demand.clone(),
            is_metered: request.endpoint.is_metered,
            estimated_prompt: hold.precedent(|it| it.prompt()).prompt_alike(demand.input_tokens),
            asked_cap: opening.asked_cap,
            hold,
            parent,
            tally: Mutex::new(Tally::new(opening, started_at)),
            committed: Notify::new(),
        });
        let checkpoints = tokio::spawn(Arc::clone(&shared).write_checkpoints());
        Self {
            shared,
            checkpoints: Some(AbortOnDropHandle::new(checkpoints)),
            open_run,
            first_call,
        }
    }

    pub fn is_open(&self) -> bool {
        self.checkpoints.is_some()
    }

    pub fn observer(&self) -> Arc<impl Observer + use<>> {
        Arc::clone(&self.shared)
    }

    pub fn commit(&self, head: &Head, progress: &Progress) {
        self.shared.tally().commit(head, progress);
        self.shared.committed.notify_one();
    }

    pub fn advance(&self, progress: &Progress) {
        self.shared.tally().advance(progress);
    }

    /// The answer is whole. A headless agent never sends its last one back, so it is judged here.
    pub fn witness(&mut self, progress: &Progress) {
        if let Some(id) = self.first_call.take().and_then(|it| it.answered(progress.signature())) {
            self.shared.tally().move_to_session(id);
        }
        if let Some((run, answer)) = self.open_run.as_ref().zip(progress.final_text()) {
            self.shared.gateway.witness.tell(
                &self.shared.tally().record.session,
                &[],
                &run.ending_in(answer),
            );
        }
    }

    /// The answer had begun, and ends in `failure`.
    pub fn break_off(&self, failure: &Failure) {
        let mut tally = self.shared.tally();
        tally.break_off(failure);
        tracing::warn!(id = %tally.record.id, upstream = tally.record.upstream, "broke off: {failure}");
    }

    pub fn refuse(&self, refusal: &ErrorReply) {
        self.shared.tally().record.refusal = refusal.code.as_str().map(str::to_owned);
        self.shared.gateway.run.iter().for_each(|run| run.refused(refusal));
    }

    /// Adds the headers that describe the call, and notes the status that the client gets.
    pub fn stamp(&self, response: &mut Response) {
        let record = &mut self.shared.tally().record;
        record.status = Some(response.status().as_u16());
        respond::set(response, respond::SESSION, &record.session.id);
        if !record.rules.is_empty() {
            respond::set(response, respond::RULES, &record.rules.join(","));
        }
    }

    /// Adds the headers that are known only once the attempts are over.
    pub fn stamp_attempts(&self, response: &mut Response) {
        let tally = self.shared.tally();
        respond::set(response, respond::ATTEMPTS, &tally.attempts().to_string());
        if tally.attempts() > 0 {
            respond::set(response, respond::UPSTREAM, &tally.record.upstream);
        }
    }

    /// Writes the record. The answer's ending must wait for this.
    pub async fn settle(&mut self, outcome: Outcome) -> Receipt {
        let awaited_list = {
            let tally = self.shared.tally();
            tally.awaited_list.clone().filter(|_| tally.needs_price())
        };
        if let Some(fetch) = awaited_list {
            fetch.wait_briefly().await;
        }
        let record = self.close(outcome);
        let cost = record.cost_usd.filter(|_| record.outcome != Outcome::Running);
        self.shared.gateway.ledger.add_record(record);
        Receipt { cost, session_spend: self.shared.tally().session_cost }
    }

    /// Gives the record, which says `running` if the answer goes on in the background.
    fn close(&mut self, outcome: Outcome) -> Record {
        (self.checkpoints, self.first_call) = (None, None);
        let shared = &self.shared;
        let Some(response) = shared.background_response() else { return shared.close(outcome) };
        let record = shared.record(Outcome::Running);
        shared.hold.charge(record.spend());
        shared.hold.release();
        shared.tally().session_cost = shared.hold.session_cost();
        shared.gateway.background.keep(response, shared, outcome);
        record
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        if self.is_open() {
            let is_stopping = self.shared.gateway.cut_off.is_cancelled();
            let record =
                self.close(if is_stopping { Outcome::Interrupted } else { Outcome::Abandoned });
            self.shared.gateway.ledger.add_record(record);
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

impl Shared {
    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock()
    }

    fn record(&self, outcome: Outcome) -> Record {
        self.tally().record(outcome, &self.bill())
    }

    fn bill(&self) -> Bill<'_> {
        Bill {
            pricing: &self.gateway.pricing,
            model: &self.model,
            at: self.started_at,
            demand: &self.demand,
            estimated_prompt: self.estimated_prompt,
            is_metered: self.is_metered,
        }
    }

    async fn write_checkpoints(self: Arc<Self>) {
        sleep(FIRST_CHECKPOINT).await;
        // Forgets a commit that this checkpoint already covers.
        let _ = timeout(Duration::ZERO, self.committed.notified()).await;
        loop {
            self.gateway.ledger.add_record(self.record(Outcome::Running));
            let _ = timeout(CHECKPOINT_INTERVAL, self.committed.notified()).await;
        }
    }
}
