//! A call's end: its record, and the budgets, metrics and log that count it.

use std::sync::Arc;
use std::time::Duration;

use super::MeteredCall;
use crate::gateway::metering::log;
use crate::ledger::{CacheMiss, Outcome, Record};
use crate::money::Usd;
use crate::sessions::AnsweredPrompt;

impl MeteredCall {
    /// The owner and id of the response that the model is still working on, if a client can fetch it through us.
    pub fn background_response(&self) -> Option<(String, String)> {
        let builder = self.builder();
        let answer =
            builder.answer().filter(|answer| self.calculator().continues_in_background(answer))?;
        let id = answer
            .progress
            .response_id
            .as_deref()
            .filter(|_| !self.metering.shutdown.cut_off.is_cancelled())?;
        Some((builder.record.session.owner.clone(), id.to_owned()))
    }

    /// Builds the settled record, and counts it in budgets, metrics and the log. Call it once, and
    /// add the record to the ledger.
    pub fn close(&self, outcome: Outcome) -> Record {
        if self.reservation.is_capped() && self.is_metered {
            self.charge_failed_attempts();
        }

        let mut record = self.record(outcome);
        if let Some((miss, tokens)) = self.cache_miss(&record) {
            record.cache_miss = Some(miss);
            record.billing.iter_mut().for_each(|it| Arc::make_mut(it).missed_tokens = Some(tokens));
        }
        self.settle_budgets(&record);

        let metering = &self.metering;
        if record.stand_in_usd > Usd::ZERO {
            metering.budgets.warn_once_of_unpriced(&record.model);
        }
        metering.run.iter().for_each(|run| run.add_record(&record));
        metering.telemetry.metrics.in_flight.dec();
        metering.telemetry.call_ended(&record, self.parent.as_ref());
        if let Some(capture) = &self.capture {
            metering.capture.finish(capture, &record);
        }
        log::call(&record);
        record
    }

    /// Judges the answer's use of the prompt cache, and remembers it for the session's next call.
    /// Also gives the tokens that were missed.
    fn cache_miss(&self, record: &Record) -> Option<(CacheMiss, u64)> {
        let watch = self.prompt.as_ref().filter(|_| record.has_reported_usage())?;
        let builder = self.builder();
        let answer = builder.answer()?;
        let (usage, _) = answer.progress.usage(self.estimated_prompt);
        let waited = Duration::from_millis(record.attempts.last()?.start_ms.into());
        let answered = AnsweredPrompt {
            tokens: usage.tokens,
            has_cache_count: answer.progress.has_cache_count(),
            model: &record.model,
            upstream: &record.upstream,
            response_id: answer.progress.response_id.as_deref(),
            sent_at: record.started_at.checked_add(waited).ok()?,
            has_long_cache: self.requested_usage.has_long_cache,
        };
        self.metering.prompts.remember(&record.session, watch, &answered);

        let missed = watch.missed(&answered)?;
        let billed = record.billing.as_ref()?.answer.as_ref()?.billed(self.started_at, None);
        let extra_usd = self.metering.pricing.saving_by_cache(&billed, missed.count);
        let has_cache = missed.has_seen_cache || extra_usd > Some(Usd::ZERO);
        has_cache.then_some((CacheMiss { cause: missed.cause, extra_usd }, missed.count))
    }

    fn settle_budgets(&self, record: &Record) {
        let has_moved = self.builder().has_moved;
        let moved = has_moved
            .then(|| self.reservation.in_session(&record.session.id, &record.session.owner));
        let reservation = moved.as_ref().unwrap_or(&self.reservation);

        if self.is_metered && self.requested_usage.quantity.is_none() && record.has_reported_usage()
        {
            reservation.usage_history(|it| {
                it.note_answer(record.cost_usd.unwrap_or_default(), record.tokens);
            });
        }

        reservation.settle(record.spend());
        reservation.add_cost(record.cost_usd);
        self.builder().session_cost = reservation.session_cost();
        if has_moved {
            self.reservation.settle(Usd::ZERO);
        }
    }
}
