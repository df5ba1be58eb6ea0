//! A call's open account. However the call ends, it leaves exactly one record.

mod tally;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::response::Response;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{Gateway, log, respond};
use crate::ledger::{Outcome, Record, Session, Tags};
use crate::money::Usd;
use crate::rules::Notes;
use crate::upstream::{Failed, Failure, Head, Observer, Upstream};
use crate::wire::{Progress, Request};
use tally::Tally;

/// A call that lasts this long is written down as running, so that a crash cannot hide it.
const FIRST_CHECKPOINT: Duration = Duration::from_millis(500);
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(15);

/// A header is not worth a longer wait for the store.
const MAX_SPEND_WAIT: Duration = Duration::from_millis(250);

pub struct Opening<'a> {
    pub id: &'a str,
    pub request: &'a Request<'a>,
    pub session: Session,
    pub tags: Tags,
    pub notes: &'a Notes,
}

/// Dropping it unsettled, as happens when the client leaves, queues an estimate.
#[derive(Debug)]
pub struct Tab {
    shared: Arc<Shared>,
    /// `None` once the call is settled.
    checkpoints: Option<AbortOnDropHandle<()>>,
}

#[derive(Debug)]
struct Shared {
    gateway: Arc<Gateway>,
    tally: Mutex<Tally>,
    committed: Notify,
}

#[derive(Clone, Copy, Debug)]
pub struct Receipt {
    pub cost: Option<Usd>,
    is_durable: bool,
}

impl Tab {
    pub fn open(gateway: &Arc<Gateway>, opening: Opening<'_>) -> Self {
        let tally = Mutex::new(Tally::new(opening));
        let shared =
            Arc::new(Shared { gateway: Arc::clone(gateway), tally, committed: Notify::new() });
        let checkpoints = tokio::spawn(Arc::clone(&shared).write_checkpoints());
        Self { shared, checkpoints: Some(AbortOnDropHandle::new(checkpoints)) }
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

    /// The answer had begun, and ends in `failure`.
    pub fn break_off(&self, failure: &Failure) {
        self.shared.tally().break_off(failure);
    }

    /// Adds the headers that describe the call, and notes the status that the client gets.
    pub fn stamp(&self, response: &mut Response) {
        let record = &mut self.shared.tally().record;
        record.status = Some(response.status().as_u16());
        respond::set(response, "session", &record.session.id);
        if !record.rules.is_empty() {
            respond::set(response, "rules", &record.rules.join(","));
        }
    }

    /// Adds the headers that are known only once the attempts are over.
    pub fn stamp_attempts(&self, response: &mut Response) {
        let record = &self.shared.tally().record;
        respond::set(response, "attempts", &record.attempts.len().to_string());
        respond::set(response, "upstream", &record.upstream);
    }

    /// Writes the record. The answer's ending must wait for this.
    pub async fn settle(&mut self, outcome: Outcome) -> Receipt {
        let record = self.close(outcome);
        let cost = record.cost_usd;
        Receipt { cost, is_durable: self.shared.gateway.ledger.settle(record).await }
    }

    /// The session's spend with this call in it, if the store can tell.
    pub async fn session_spend(&self, receipt: Receipt) -> Option<Usd> {
        let session = receipt.is_durable.then(|| self.shared.tally().record.session.clone())?;
        let spend = self.shared.gateway.ledger.store().spend_of(&session);
        timeout(MAX_SPEND_WAIT, spend).await.ok()?.ok()?
    }

    fn close(&mut self, outcome: Outcome) -> Record {
        self.checkpoints = None;
        let record = self.shared.record(outcome);
        log::call(&record);
        record
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        if self.checkpoints.is_some() {
            let is_stopping = self.shared.gateway.cut_off.is_cancelled();
            let record =
                self.close(if is_stopping { Outcome::Interrupted } else { Outcome::Abandoned });
            self.shared.gateway.ledger.submit(record);
        }
    }
}

impl Observer for Shared {
    fn started(&self, upstream: &Arc<Upstream>) {
        self.tally().start(upstream);
    }

    fn progressed(&self, progress: &Progress) {
        self.tally().advance(progress);
    }

    fn failed(&self, failed: &Failed, retry_in: Option<Duration>) {
        let mut tally = self.tally();
        tally.fail(failed);
        let record = &tally.record;
        log::retry(&record.id, &record.upstream, record.attempts.len(), &failed.failure, retry_in);
    }

    fn drops_thinking(&self) {
        self.tally().record.thinking_dropped = true;
    }
}

impl Shared {
    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record(&self, outcome: Outcome) -> Record {
        self.tally().record(outcome, &self.gateway.pricing)
    }

    async fn write_checkpoints(self: Arc<Self>) {
        sleep(FIRST_CHECKPOINT).await;
        // Forgets a commit that this checkpoint already covers.
        let _ = timeout(Duration::ZERO, self.committed.notified()).await;
        loop {
            self.gateway.ledger.submit(self.record(Outcome::Running));
            let _ = timeout(CHECKPOINT_INTERVAL, self.committed.notified()).await;
        }
    }
}
