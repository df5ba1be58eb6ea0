//! A call's end: its record, and all who count by it.

use super::Shared;
use super::background::ResponseKey;
use crate::gateway::log;
use crate::ledger::{Outcome, Record};
use crate::money::Usd;

impl Shared {
    /// The response that the model is still working on, if a client can fetch it through us.
    pub(super) fn background_response(&self) -> Option<ResponseKey> {
        let tally = self.tally();
        let answer = tally.answer().filter(|answer| self.bill().runs_on(answer))?;
        let id = answer
            .progress
            .response_id
            .as_deref()
            .filter(|_| !self.gateway.cut_off.is_cancelled())?;
        Some((tally.record.session.owner.clone(), id.to_owned()))
    }

    /// Must be called once, and its record stored.
    pub(super) fn close(&self, outcome: Outcome) -> Record {
        if self.hold.is_capped() && self.is_metered {
            self.charge_failed_attempts();
        }
        let record = self.record(outcome);
        self.settle_budgets(&record);
        let gateway = &self.gateway;
        if record.stand_in_usd > Usd::ZERO {
            gateway.budgets.warn_once_of_unpriced(&record.model);
        }
        gateway.run.iter().for_each(|run| run.count(&record));
        gateway.telemetry.metrics.in_flight.dec();
        gateway.telemetry.call_ended(&record, self.parent.as_ref());
        log::call(&record);
        record
    }

    fn settle_budgets(&self, record: &Record) {
        let has_moved = self.tally().has_moved;
        let moved =
            has_moved.then(|| self.hold.in_session(&record.session.id, &record.session.owner));
        let hold = moved.as_ref().unwrap_or(&self.hold);
        if self.is_metered && record.has_reported_usage() {
            hold.precedent(|it| it.note_answer(record.cost_usd.unwrap_or_default(), record.tokens));
        }
        hold.settle(record.spend());
        hold.add_cost(record.cost_usd);
        self.tally().session_cost = hold.session_cost();
        if has_moved {
            self.hold.settle(Usd::ZERO);
        }
    }
}
