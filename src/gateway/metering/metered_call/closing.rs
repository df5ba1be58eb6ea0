//! A call's end: its record, and the budgets, metrics and log that count it.

use super::MeteredCall;
use crate::gateway::metering::log;
use crate::ledger::{Outcome, Record};
use crate::money::Usd;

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

        let record = self.record(outcome);
        self.settle_budgets(&record);

        let metering = &self.metering;
        if record.stand_in_usd > Usd::ZERO {
            metering.budgets.warn_once_of_unpriced(&record.model);
        }
        metering.run.iter().for_each(|run| run.add_record(&record));
        metering.telemetry.metrics.in_flight.dec();
        metering.telemetry.call_ended(&record, self.parent.as_ref());
        log::call(&record);
        record
    }

    fn settle_budgets(&self, record: &Record) {
        let has_moved = self.builder().has_moved;
        let moved = has_moved
            .then(|| self.reservation.in_session(&record.session.id, &record.session.owner));
        let reservation = moved.as_ref().unwrap_or(&self.reservation);

        if self.is_metered && record.has_reported_usage() {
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
