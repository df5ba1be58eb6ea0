//! The meter that the relay holds. However a call ends, it leaves exactly one record.

use std::sync::Arc;

use axum::response::Response;
use tokio_util::task::AbortOnDropHandle;

use super::background::BackgroundResponses;
use super::metered_call::MeteredCall;
use super::record_builder::CallStart;
use super::services::Metering;
use crate::evidence::RunEvidence;
use crate::gateway::respond;
use crate::ledger::{Outcome, Record};
use crate::money::Usd;
use crate::sessions::FirstCall;
use crate::upstream::{AttemptObserver, Failure, ResponseHead};
use crate::wire::{ErrorReply, Progress};

/// Meters one call, from its first attempt to its record in the ledger.
///
/// If the client leaves, the meter is dropped unsettled, and writes an estimated record.
#[derive(Debug)]
pub struct CallMeter {
    call: Arc<MeteredCall>,
    background: Arc<BackgroundResponses>,
    /// `None` once the call is settled.
    checkpoints: Option<AbortOnDropHandle<()>>,
    open_run: Option<RunEvidence>,
    first_call: Option<FirstCall>,
}

/// The amounts that a response's headers show. Each is `None` while it is unknown.
#[derive(Clone, Copy, Debug)]
pub struct SettledCost {
    pub call: Option<Usd>,
    /// With this call in it.
    pub session: Option<Usd>,
}

impl CallMeter {
    pub fn open(
        metering: &Arc<Metering>,
        background: &Arc<BackgroundResponses>,
        mut start: CallStart<'_>,
    ) -> Self {
        metering.telemetry.metrics.in_flight.inc();
        let open_run = start.open_run.take();
        let first_call = start.first_call.take();

        let call = Arc::new(MeteredCall::new(metering, start));
        let checkpoints = tokio::spawn(Arc::clone(&call).write_checkpoints());
        Self {
            call,
            background: Arc::clone(background),
            checkpoints: Some(AbortOnDropHandle::new(checkpoints)),
            open_run,
            first_call,
        }
    }

    pub fn is_open(&self) -> bool {
        self.checkpoints.is_some()
    }

    pub fn observer(&self) -> Arc<impl AttemptObserver + use<>> {
        Arc::clone(&self.call)
    }

    pub fn commit(&self, head: &ResponseHead, progress: &Progress) {
        self.call.builder().commit(head, progress);
        self.call.committed.notify_one();
    }

    pub fn advance(&self, progress: &Progress) {
        self.call.builder().advance(progress);
    }

    /// The answer is whole. A headless agent never sends its last one back, so it is judged here.
    pub fn finish_answer(&mut self, progress: &Progress) {
        if let Some(id) = self.first_call.take().and_then(|it| it.answered(progress.signature())) {
            self.call.builder().move_to_session(id);
        }
        if let Some((run, answer)) = self.open_run.as_ref().zip(progress.final_text()) {
            self.call.metering.evidence.record(
                &self.call.builder().record.session,
                &[],
                &run.ending_in(answer),
            );
        }
    }

    /// The answer had begun, and ends in `failure`.
    pub fn break_off(&self, failure: &Failure) {
        let mut tally = self.call.builder();
        tally.break_off(failure);
        tracing::warn!(id = %tally.record.id, upstream = tally.record.upstream, "broke off: {failure}");
    }

    pub fn refuse(&self, refusal: &ErrorReply) {
        self.call.builder().record.refusal = refusal.code.as_str().map(str::to_owned);
        self.call.metering.run.iter().for_each(|run| run.refused(refusal));
    }

    /// Adds the headers that describe the call, and notes the status that the client gets.
    pub fn add_call_headers(&self, response: &mut Response) {
        let record = &mut self.call.builder().record;
        record.status = Some(response.status().as_u16());
        respond::set(response, respond::SESSION, &record.session.id);
        if !record.rules.is_empty() {
            respond::set(response, respond::RULES, &record.rules.join(","));
        }
    }

    /// Adds the headers that are known only once the attempts are over.
    pub fn add_attempt_headers(&self, response: &mut Response) {
        let tally = self.call.builder();
        respond::set(response, respond::ATTEMPTS, &tally.attempts().to_string());
        if tally.attempts() > 0 {
            respond::set(response, respond::UPSTREAM, &tally.record.upstream);
        }
    }

    /// Appends the record to the journal. The answer's ending must wait for this.
    pub async fn settle(&mut self, outcome: Outcome) -> SettledCost {
        let awaited_list = {
            let tally = self.call.builder();
            tally.awaited_list.clone().filter(|_| tally.needs_price())
        };
        if let Some(fetch) = awaited_list {
            fetch.wait_briefly().await;
        }
        let record = self.close(outcome);
        let cost = record.cost_usd.filter(|_| record.outcome != Outcome::Running);
        self.call.metering.ledger.add_record(record);
        SettledCost { call: cost, session: self.call.builder().session_cost }
    }

    /// Gives the record, which says `running` if the answer goes on in the background.
    fn close(&mut self, outcome: Outcome) -> Record {
        (self.checkpoints, self.first_call) = (None, None);
        let call = &self.call;
        let Some(response) = call.background_response() else { return call.close(outcome) };
        let record = call.record(Outcome::Running);
        call.reservation.charge(record.spend());
        call.reservation.release();
        call.builder().session_cost = call.reservation.session_cost();
        self.background.keep(response, call, outcome);
        record
    }
}

impl Drop for CallMeter {
    fn drop(&mut self) {
        if self.is_open() {
            let is_stopping = self.call.metering.shutdown.cut_off.is_cancelled();
            let record =
                self.close(if is_stopping { Outcome::Interrupted } else { Outcome::Abandoned });
            self.call.metering.ledger.add_record(record);
        }
    }
}
