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
use crate::wire::{AnswerProgress, ErrorReply};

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

    /// What the retry loop reports its attempts to.
    pub fn observer(&self) -> Arc<impl AttemptObserver + use<>> {
        Arc::clone(&self.call)
    }

    /// Notes the head and the start of the answer that goes to the client. The retry loop has
    /// already said which attempt that is, by [`AttemptObserver::committed`].
    pub fn commit(&self, head: &ResponseHead, progress: &AnswerProgress) {
        self.call.builder().commit(head, progress);
        self.call.committed.notify_one();
    }

    /// Notes the usage that the committed answer has shown so far.
    pub fn advance(&self, progress: &AnswerProgress) {
        self.call.builder().advance(progress);
    }

    /// Notes that the answer is whole. A headless agent never sends its last answer back in a
    /// request, so its evidence is recorded here.
    pub fn finish_answer(&mut self, progress: &AnswerProgress) {
        if let Some(id) = self.first_call.take().and_then(|it| it.answered(progress.signature())) {
            self.call.builder().move_to_session(id);
        }
        if let Some((run, answer)) = self.open_run.as_ref().zip(progress.final_text()) {
            self.call.metering.evidence.record(
                &self.call.builder().record.session,
                &[],
                &run.findings_for_answer(answer),
            );
        }
    }

    /// Notes that an answer which had begun ends in `failure`.
    pub fn fail_after_commit(&self, failure: &Failure) {
        let mut builder = self.call.builder();
        builder.fail_after_commit(failure);
        tracing::warn!(id = %builder.record.id, upstream = builder.record.upstream, "broke off: {failure}");
    }

    pub fn refuse(&self, refusal: &ErrorReply) {
        self.call.builder().record.refusal = refusal.code.as_str().map(str::to_owned);
        self.call.metering.run.iter().for_each(|run| run.note_final_refusal(refusal));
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
        let builder = self.call.builder();
        respond::set(response, respond::ATTEMPTS, &builder.attempts().to_string());
        if builder.attempts() > 0 {
            respond::set(response, respond::UPSTREAM, &builder.record.upstream);
            if !builder.record.model.is_empty() {
                respond::set(response, respond::MODEL, &builder.record.model);
            }
        }
    }

    /// Ends the call: settles its budgets, and appends its record to the journal. Call it once, and
    /// before the response's last bytes are sent.
    pub async fn settle(&mut self, outcome: Outcome) -> SettledCost {
        let pending_price_list = {
            let builder = self.call.builder();
            builder.pending_price_list.clone().filter(|_| builder.needs_price())
        };
        if let Some(fetch) = pending_price_list {
            fetch.wait_briefly().await;
        }

        let record = self.final_record(outcome);
        let cost = record.cost_usd.filter(|_| record.outcome != Outcome::Running);
        self.call.metering.ledger.add_record(record);
        SettledCost { call: cost, session: self.call.builder().session_cost }
    }

    /// Stops the checkpoints, and returns the last record that this meter writes.
    ///
    /// If the answer goes on in the background, the record says `running`, and
    /// [`BackgroundResponses`] settles the call later.
    fn final_record(&mut self, outcome: Outcome) -> Record {
        self.checkpoints = None;
        self.first_call = None;
        let call = &self.call;
        let Some(response) = call.background_response() else { return call.close(outcome) };

        let record = call.record(Outcome::Running);
        call.reservation.charge(record.spend());
        call.reservation.release();
        call.builder().session_cost = call.reservation.session_cost();
        self.background.track(response, call, outcome);
        record
    }
}

impl Drop for CallMeter {
    fn drop(&mut self) {
        if self.is_open() {
            let is_stopping = self.call.metering.shutdown.cut_off.is_cancelled();
            let outcome = if is_stopping { Outcome::Interrupted } else { Outcome::Abandoned };
            let record = self.final_record(outcome);
            self.call.metering.ledger.add_record(record);
        }
    }
}
