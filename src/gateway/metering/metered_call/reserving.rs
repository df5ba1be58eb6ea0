//! Before each attempt: its price, and its reservation.

use std::sync::Arc;

use super::Shared;
use crate::budget::{ASSUMED_OUTPUT, Need};
use crate::gateway::metering::refusals;
use crate::money::Usd;
use crate::pricing::{Item, Price};
use crate::upstream::{Barred, Due};
use crate::wire::{Demand, ErrorReply};

impl Shared {
    pub(super) async fn price_and_reserve(&self, due: &Due<'_>) -> Result<(), Barred> {
        let bill = self.bill();
        let item = bill.item(due.upstream());
        self.hold.refresh().await;
        if !self.is_metered && self.hold.is_capped() {
            return Err(Barred::Everywhere(refusals::not_metered()));
        }
        if !self.is_metered || self.metering.pricing.is_free(item, self.demand.names_other_models) {
            return Ok(());
        }
        let need = if self.hold.is_capped() {
            self.charge_failed_attempts();
            self.need_under_cap(due, item).await.map_err(Barred::Here)?
        } else {
            // The list travels beside the attempt, and only the record needs it.
            self.tally().awaited_list =
                self.metering.price_lists.fetch_if_due(due, item, due.is_retry);
            // It reserves all the same, since a cap may come while it is in flight.
            self.need(item).unwrap_or_default()
        };
        let reserved = if due.is_hedge {
            self.hold.reserve_more(need).await
        } else {
            self.hold.reserve(need, due.deadline).await
        };
        reserved.map_err(|shortage| {
            Barred::Everywhere(refusals::short(
                &shortage,
                self.asked_cap,
                self.metering.run.is_some(),
            ))
        })
    }

    pub(super) fn charge_failed_attempts(&self) {
        let guess = |max_output| self.hold.precedent(|it| it.guess(max_output));
        let possibly_billed = self.tally().possibly_billed_cost(&self.bill(), guess);
        self.hold.charge(possibly_billed);
    }

    /// `None` for a model without a price.
    fn need(&self, item: Item<'_>) -> Option<Need> {
        let ceiling = |demand: &Demand| self.metering.pricing.ceiling(item, demand);
        let mut need = Need { ceiling: ceiling(&self.demand)?, further_answers: Usd::ZERO };
        if self.demand.answers > 1 {
            // The model's own limit would refuse two answers to a short question.
            let output_limit = self.demand.output_limit.or(ASSUMED_OUTPUT.try_into().ok());
            let all = Demand { output_limit, ..self.demand.clone() };
            need.further_answers = ceiling(&all)? - ceiling(&Demand { answers: 1, ..all })?;
        }
        Some(need)
    }

    async fn need_under_cap(&self, due: &Due<'_>, item: Item<'_>) -> Result<Need, ErrorReply> {
        let metering = &self.metering;
        if let Some(fetch) = metering.price_lists.fetch_if_due(due, item, due.is_retry) {
            fetch.wait_briefly().await;
        }
        if let Some(need) = self.need(item) {
            return Ok(need);
        }
        let earlier =
            metering.ledger.lookups.last_reported_cost(&due.upstream().name, &self.model).await;
        let inferred = earlier.and_then(|(tokens, cost)| Price::inferred(tokens, cost));
        if inferred.is_none()
            && let Some(stand_in) = metering.budgets.stand_in_price()
        {
            // The list may yet arrive in time for the record.
            self.tally().awaited_list = metering.price_lists.fetch_if_due(due, item, false);
            let need = self.need(Item { inferred: Some(&stand_in), ..item });
            self.tally().stand_in = Some(stand_in);
            return Ok(need.unwrap_or_default());
        }
        if inferred.is_none()
            && let Some(fetch) = metering.price_lists.fetch_if_due(due, item, true)
        {
            fetch.wait().await;
        }
        let need = self.need(Item { inferred: inferred.as_ref(), ..item });
        self.tally().inferred = inferred.map(Arc::new);
        need.ok_or_else(|| refusals::unpriced(&self.model, metering.price_lists.trouble(due, item)))
    }
}
