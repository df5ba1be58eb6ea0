//! What is known of a call so far, which can become a record at any moment.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::time::Instant;

use super::Opening;
use crate::gateway::bill::{Bill, Charge};
use crate::gateway::price_lists::Fetch;
use crate::ledger::labels::to_label;
use crate::ledger::{AttemptRecord, FailureRecord, Outcome, Record};
use crate::money::Usd;
use crate::pricing::Price;
use crate::upstream::{Billing, Failed, Failure, Head, Upstream};
use crate::wire::{Progress, Tokens};

#[derive(Debug)]
pub struct Tally {
    /// Complete but for its outcome, end, tokens and money.
    pub record: Record,
    started: Instant,
    /// A price list on its way, which may price the latest attempt.
    pub awaited_list: Option<Fetch>,
    /// For the attempt that starts next.
    pub inferred: Option<Arc<Price>>,
    /// The attempt under way, which has committed if the record has a first token.
    current: Option<Charge>,
    /// Failed attempts that may have run.
    doubtful: Vec<Charge>,
}

impl Tally {
    pub fn new(
        Opening { id, request, session, key, tags, had_choice, notes, .. }: Opening<'_>,
        now: Timestamp,
    ) -> Self {
        let record = Record {
            id: id.to_owned(),
            outcome: Outcome::Running,
            refusal: None,
            started_at: now,
            ended_at: now,
            first_token_ms: None,
            session,
            key: key.map(|key| key.name.clone()),
            tags,
            endpoint: request.endpoint.path.to_owned(),
            model: to_label(&request.model),
            streamed: request.streamed,
            status: None,
            upstream: String::new(),
            upstream_model: None,
            upstream_request_id: None,
            had_choice,
            response_id: None,
            attempts: Vec::new(),
            rules: notes.injected.clone(),
            observed_rules: notes.observed.clone(),
            thinking_dropped: false,
            tokens: Tokens::default(),
            reasoning_tokens: 0,
            cost_usd: Some(Usd::ZERO),
            cost_source: None,
            reported_cost_usd: None,
            estimated: false,
            possibly_billed_usd: Some(Usd::ZERO),
        };
        Self {
            record,
            started: Instant::now(),
            awaited_list: None,
            inferred: None,
            current: None,
            doubtful: Vec::new(),
        }
    }

    pub fn start(&mut self, upstream: &Arc<Upstream>) {
        self.record.upstream.clone_from(&upstream.name);
        self.record.upstream_model = upstream.name_for(&self.record.model).map(str::to_owned);
        self.record.upstream_request_id = None;
        self.record.attempts.push(AttemptRecord {
            upstream: upstream.name.clone(),
            start_ms: self.elapsed_ms(),
            duration_ms: 0,
            status: None,
            failure: None,
        });
        let (upstream, progress) = (Arc::clone(upstream), Progress::default());
        self.current = Some(Charge {
            upstream,
            progress,
            billing: Billing::Prompt,
            inferred: self.inferred.take(),
            fixed: None,
        });
    }

    pub fn fail(&mut self, failed: &Failed) {
        let billing = match failed.failure.billing() {
            Billing::Nothing if failed.progress.has_output() => Billing::Prompt,
            billing => billing,
        };
        self.note_head(failed.head.as_ref());
        self.note_failure(&failed.failure, billing != Billing::Nothing);
        if let Some(charge) = self.current.take().filter(|_| billing != Billing::Nothing) {
            self.doubtful.push(Charge {
                progress: failed.progress.without_text(),
                billing,
                ..charge
            });
        }
    }

    pub fn commit(&mut self, head: &Head, progress: &Progress) {
        self.record.first_token_ms = Some(self.elapsed_ms());
        self.note_head(Some(head));
        self.advance(progress);
    }

    pub fn advance(&mut self, progress: &Progress) {
        if let Some(current) = &mut self.current {
            current.progress = progress.without_text();
        }
    }

    /// What such an attempt used is in the cost, and so not also in what was possibly billed.
    pub fn break_off(&mut self, failure: &Failure) {
        self.note_failure(failure, false);
    }

    /// Fixes the likely cost of the attempts that have failed, and gives the sum. One that was left
    /// running is taken to have cost as much as the session's `last_answer`.
    pub fn fix_doubtful(&mut self, bill: &Bill<'_>, last_answer: Usd) -> Usd {
        for charge in &mut self.doubtful {
            let floor = if charge.billing == Billing::Answer { last_answer } else { Usd::ZERO };
            charge.fixed =
                charge.fixed.or_else(|| Some(bill.likely_cost(charge, None)?.max(floor)));
        }
        self.doubtful.iter().filter_map(|charge| charge.fixed).sum()
    }

    /// Whether any attempt has a cost that only a price can tell.
    pub fn needs_price(&self) -> bool {
        let is_unreported =
            |it: &Charge| it.progress.reported_cost.is_none_or(|cost| cost.is_zero());
        self.current.iter().chain(&self.doubtful).any(is_unreported)
    }

    pub fn record(&self, outcome: Outcome, bill: &Bill<'_>) -> Record {
        let mut record = Record { outcome, ended_at: Timestamp::now(), ..self.record.clone() };
        if let Some(last) = record.attempts.last_mut().filter(|_| self.current.is_some()) {
            last.duration_ms = self.elapsed_ms() - last.start_ms;
        }
        let (answer, pending) = match self.record.first_token_ms {
            Some(_) => (self.current.as_ref(), None),
            None => (None, self.current.as_ref()),
        };
        record.response_id = answer.and_then(|it| it.progress.response_id.as_deref()).map(to_label);
        bill.write_into(&mut record, answer, self.doubtful.iter().chain(pending));
        record
    }

    fn note_head(&mut self, head: Option<&Head>) {
        self.record.upstream_request_id = head.and_then(Head::request_id).map(to_label);
        if let Some(last) = self.record.attempts.last_mut() {
            last.status = head.map(|head| head.status.as_u16());
        }
    }

    fn note_failure(&mut self, failure: &Failure, possibly_billed: bool) {
        let now = self.elapsed_ms();
        if let Some(last) = self.record.attempts.last_mut() {
            last.duration_ms = now - last.start_ms;
            last.failure = Some(FailureRecord {
                class: <&str>::from(failure.class()).to_owned(),
                kind: <&str>::from(failure).to_owned(),
                code: failure.code().map(str::to_owned),
                possibly_billed,
            });
        }
    }

    fn elapsed_ms(&self) -> u32 {
        self.started.elapsed().as_millis().try_into().unwrap_or(u32::MAX)
    }
}
