//! What is known of a call so far, which can become a record at any moment.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::cost_calculator::{BilledAttempt, CostCalculator};
use super::price_lists::ListFetch;
use crate::capture::CallCapture;
use crate::evidence::RunEvidence;
use crate::gateway::request_facts::RequestFacts;
use crate::ledger::labels::{is_response_id, to_label};
use crate::ledger::{
    AttemptRecord, FailureRecord, Key, Outcome, PeriodicBudget, Record, Session, Tags,
};
use crate::money::Usd;
use crate::pricing::Price;
use crate::rules::Notes;
use crate::sessions::{FirstCall, PromptWatch};
use crate::telemetry::TraceParent;
use crate::upstream::{Billing, FailedAttempt, Failure, RequestChanges, ResponseHead, Target};
use crate::wire::{AnswerProgress, RequestedUsage, Tokens};

/// What is known of a call before its first attempt.
pub struct CallStart<'a> {
    pub id: &'a str,
    pub request: &'a RequestFacts,
    pub requested_usage: RequestedUsage,
    pub session: Session,
    pub first_call: Option<FirstCall>,
    pub key: Option<&'a Key>,
    pub tags: Tags,
    /// Those of its key and its tags.
    pub budgets: Vec<PeriodicBudget>,
    /// The cap in the request's own header.
    pub asked_cap: Option<Usd>,
    /// Several upstreams may take the call.
    pub had_choice: bool,
    pub parent: Option<TraceParent>,
    pub notes: &'a Notes,
    /// Evidence from the agent's turns since the user's last prompt, which this answer may end.
    pub open_run: Option<RunEvidence>,
    pub prompt: Option<PromptWatch>,
    pub capture: Option<CallCapture>,
}

/// Collects what happens to a call, and can make a record of it at any moment.
#[derive(Debug)]
pub struct RecordBuilder {
    /// Complete but for its outcome, end, waits, tokens and money, and the attempts that are running.
    pub record: Record,
    /// The model that the request names.
    asked_for: String,
    /// Several upstreams may take the call.
    had_choice: bool,
    /// Its answer has put it in another session than the one in which it reserved.
    pub has_moved: bool,
    /// What the session has cost, once the call is settled.
    pub session_cost: Option<Usd>,
    started: Instant,
    /// A price list on its way, which may price the latest attempt.
    pub pending_price_list: Option<ListFetch>,
    /// The inferred price for the attempt that starts next.
    pub inferred: Option<Arc<Price>>,
    /// The stand-in price for the attempt that starts next.
    pub stand_in: Option<Arc<Price>>,
    /// Several while one has stalled. The one that is left has committed if the record has a first token.
    running: Vec<RunningAttempt>,
    /// Failed attempts that may have run.
    possibly_billed: Vec<BilledAttempt>,
    queued: Duration,
    queued_since: Option<Instant>,
}

/// An attempt that has started and not failed.
#[derive(Debug)]
struct RunningAttempt {
    number: usize,
    record: AttemptRecord,
    billed: BilledAttempt,
    is_fallback: bool,
    changes: RequestChanges,
}

impl RecordBuilder {
    pub fn new(
        CallStart { id, request, session, key, tags, had_choice, notes, .. }: CallStart<'_>,
        now: Timestamp,
    ) -> Self {
        let record = Record {
            id: id.to_owned(),
            outcome: Outcome::Running,
            refusal: None,
            stopped_by: None,
            started_at: now,
            ended_at: now,
            first_token_ms: None,
            queued_ms: 0,
            session,
            key: key.map(|key| key.name.clone()),
            tags,
            endpoint: request.endpoint.path.to_owned(),
            model: to_label(&request.model),
            requested_model: request.replaced_model.as_deref().map(to_label),
            streamed: request.streamed,
            side_call: request.is_side_call,
            status: None,
            upstream: String::new(),
            upstream_model: None,
            upstream_dialect: None,
            dropped_fields: Vec::new(),
            repairs: Vec::new(),
            answered_model: None,
            upstream_request_id: None,
            had_choice,
            response_id: None,
            attempts: Vec::new(),
            rules: notes.injected.clone(),
            observed_rules: notes.observed.clone(),
            withheld_rules: notes.withheld.clone(),
            thinking_dropped: false,
            tokens: Tokens::default(),
            reasoning_tokens: 0,
            cache_miss: None,
            cost_usd: Some(Usd::ZERO),
            cost_source: None,
            reported_cost_usd: None,
            estimated: false,
            estimated_because: None,
            possibly_billed_usd: Some(Usd::ZERO),
            stand_in_usd: Usd::ZERO,
            billing: None,
        };

        Self {
            asked_for: record.requested_model.clone().unwrap_or_else(|| record.model.clone()),
            had_choice,
            record,
            has_moved: false,
            session_cost: None,
            started: Instant::now(),
            pending_price_list: None,
            inferred: None,
            stand_in: None,
            running: Vec::new(),
            possibly_billed: Vec::new(),
            queued: Duration::ZERO,
            queued_since: None,
        }
    }

    pub fn move_to_session(&mut self, id: String) {
        self.record.session.id = id;
        self.has_moved = true;
    }

    /// How many have started.
    pub fn attempts(&self) -> usize {
        self.record.attempts.len() + self.running.len()
    }

    pub fn set_waiting(&mut self, is_waiting: bool) {
        self.queued = self.queued();
        self.queued_since = is_waiting.then(Instant::now);
    }

    pub fn start(&mut self, target: &Target) {
        let upstream = &target.upstream;
        let record = AttemptRecord {
            upstream: upstream.name.clone(),
            start_ms: self.elapsed_ms(),
            duration_ms: 0,
            status: None,
            failure: None,
            upstream_ids: Vec::new(),
        };
        let billed = BilledAttempt {
            upstream: Arc::clone(upstream),
            model: to_label(target.model()),
            progress: AnswerProgress::default(),
            billing: Billing::Prompt,
            inferred: self.inferred.take(),
            stand_in: self.stand_in.take(),
            guess: None,
        };
        let attempt = RunningAttempt {
            number: self.attempts(),
            record,
            billed,
            is_fallback: target.is_fallback(),
            changes: RequestChanges::default(),
        };
        self.note_attempt(&attempt, None);
        self.running.push(attempt);
    }

    pub fn note_changes(&mut self, attempt: usize, changes: RequestChanges) {
        if let Some(running) = self.running.iter_mut().find(|it| it.number == attempt) {
            running.changes = changes;
            running.write_changes(&mut self.record);
        }
    }

    pub fn fail(&mut self, attempt: usize, failed: &FailedAttempt, was_mended: bool) {
        let Some(mut ended) = self.running.extract_if(.., |it| it.number == attempt).next() else {
            return;
        };

        self.note_attempt(&ended, failed.head.as_ref());
        failed.head.iter().for_each(|head| ended.note_head(head));
        ended.billed.progress = failed.progress.without_text();

        let mut failure = failure_record(&failed.failure);
        if was_mended {
            FailureRecord::EDIT_REFUSED.clone_into(&mut failure.kind);
        }
        self.end(ended, failure, failed.failure.billing);
    }

    /// Ends every running attempt but the one that committed. They count as possibly billed, since
    /// their models may go on to the end.
    pub fn cancel_other_attempts(&mut self, attempt: usize) {
        let closed: Vec<RunningAttempt> =
            self.running.extract_if(.., |it| it.number != attempt).collect();
        for closed in closed {
            let kind = if closed.number < attempt {
                FailureRecord::STALLED
            } else {
                FailureRecord::HEDGE_LOST
            };
            let failure = FailureRecord {
                class: "transient".to_owned(),
                kind: kind.to_owned(),
                code: None,
                error_type: None,
                param: None,
                possibly_billed: true,
            };
            self.end(closed, failure, Billing::Answer);
        }
    }

    pub fn commit(&mut self, head: &ResponseHead, progress: &AnswerProgress) {
        self.record.first_token_ms = Some(self.elapsed_ms());
        self.advance(progress);
        if let Some(mut answering) = self.running.pop() {
            answering.note_head(head);
            self.note_attempt(&answering, Some(head));
            self.running.push(answering);
        }
    }

    /// For the attempt that has committed.
    pub fn advance(&mut self, progress: &AnswerProgress) {
        if let Some(answering) = self.running.first_mut() {
            answering.billed.progress = progress.without_text();
        }
    }

    pub fn advance_uncommitted(&mut self, attempt: usize, progress: &AnswerProgress) {
        if let Some(held) = self.running.iter_mut().find(|it| it.number == attempt) {
            held.billed.progress = progress.without_text();
        }
    }

    /// Marks the committed attempt as failed. What it used is in the cost, and so not also in what
    /// was possibly billed.
    pub fn fail_after_commit(&mut self, failure: &Failure) {
        if let Some(answering) = self.running.first_mut() {
            answering.record.failure =
                Some(FailureRecord { possibly_billed: false, ..failure_record(failure) });
        }
    }

    /// What the attempts that have failed are likely to have cost. `guess` is asked once for
    /// each that was left running, and is told the most that it can have written.
    pub fn possibly_billed_cost(
        &mut self,
        calculator: &CostCalculator<'_>,
        mut guess: impl FnMut(u64) -> Tokens,
    ) -> Usd {
        for billed in self.possibly_billed.iter_mut().filter(|it| it.billing == Billing::Answer) {
            let max_output = || {
                calculator.pricing.max_output(
                    calculator.priced_model(&billed.upstream, &billed.model),
                    calculator.requested_usage,
                )
            };
            billed.guess = billed.guess.or_else(|| Some(guess(max_output())));
        }
        self.possibly_billed.iter().map(|billed| calculator.budgeted_cost(billed, None)).sum()
    }

    /// Whether any attempt has a cost that only a price can tell.
    pub fn needs_price(&self) -> bool {
        let needs_price = |it: &BilledAttempt| it.progress.needs_price();
        self.running.iter().map(|it| &it.billed).chain(&self.possibly_billed).any(needs_price)
    }

    /// Builds a record of the call as it stands, priced by `calculator`.
    pub fn record(&self, outcome: Outcome, calculator: &CostCalculator<'_>) -> Record {
        let ended_at = Timestamp::now();
        let queued_ms = millis(self.queued());
        let mut record = Record { outcome, ended_at, queued_ms, ..self.record.clone() };
        // A budget that only kept a hedge from starting has stopped nothing.
        record.stopped_by.take_if(|_| outcome != Outcome::Refused);
        record.attempts.extend(self.running.iter().map(|it| it.record_at(self.elapsed_ms())));

        let answer = self.answer();
        let pending = self.running.iter().map(|it| &it.billed).skip(answer.iter().len());
        let response_id = answer.and_then(|it| it.progress.response_id.as_deref());
        record.response_id = response_id.filter(|id| is_response_id(id)).map(str::to_owned);
        calculator.write_into(&mut record, answer, self.possibly_billed.iter().chain(pending));
        record
    }

    /// The attempt that has committed.
    pub fn answer(&self) -> Option<&BilledAttempt> {
        self.record.first_token_ms.and(self.running.first()).map(|it| &it.billed)
    }

    fn end(&mut self, mut attempt: RunningAttempt, failure: FailureRecord, billing: Billing) {
        attempt.record.failure = Some(failure);
        self.record.attempts.push(attempt.record_at(self.elapsed_ms()));
        if billing != Billing::Nothing {
            self.possibly_billed.push(BilledAttempt { billing, ..attempt.billed });
        }
    }

    /// The record describes the attempt that answered, or else the latest.
    fn note_attempt(&mut self, attempt: &RunningAttempt, head: Option<&ResponseHead>) {
        let BilledAttempt { upstream, model, .. } = &attempt.billed;
        let if_other = |name: &str| (name != self.asked_for).then(|| name.to_owned());

        let record = &mut self.record;
        record.upstream.clone_from(&upstream.name);
        record.model.clone_from(model);
        record.requested_model = (*model != self.asked_for).then(|| self.asked_for.clone());
        record.upstream_model = if_other(upstream.name_for(model).unwrap_or(model));
        record.upstream_request_id = head.and_then(ResponseHead::request_id).map(to_label);
        // A session does not stay with a fallback.
        record.had_choice = self.had_choice && !attempt.is_fallback;
        attempt.write_changes(record);
    }

    fn queued(&self) -> Duration {
        self.queued + self.queued_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn elapsed_ms(&self) -> u32 {
        millis(self.started.elapsed())
    }
}

impl RunningAttempt {
    fn note_head(&mut self, head: &ResponseHead) {
        self.record.status = Some(head.status.as_u16());
        self.record.upstream_ids = head.ids().map(to_label).collect();
    }

    /// Its record, if it ends that long after the call's start.
    fn record_at(&self, elapsed_ms: u32) -> AttemptRecord {
        let mut record = self.record.clone();
        record.duration_ms = elapsed_ms - record.start_ms;
        record.upstream_ids.extend(self.billed.progress.id().map(to_label));
        record.upstream_ids.dedup();
        record
    }

    fn write_changes(&self, record: &mut Record) {
        record.upstream_dialect = self.changes.dialect.map(str::to_owned);
        record.dropped_fields.clone_from(&self.changes.dropped_fields);
        record.repairs.clone_from(&self.changes.repairs);
    }
}

fn failure_record(failure: &Failure) -> FailureRecord {
    FailureRecord {
        class: <&str>::from(failure.class).to_owned(),
        kind: <&str>::from(&failure.cause).to_owned(),
        code: failure.cause.code().map(str::to_owned),
        error_type: failure.cause.error_type().map(str::to_owned),
        param: failure.cause.param().map(str::to_owned),
        possibly_billed: failure.billing != Billing::Nothing,
    }
}

fn millis(time: Duration) -> u32 {
    time.as_millis().try_into().unwrap_or(u32::MAX)
}
