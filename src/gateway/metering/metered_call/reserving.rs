//! Before each attempt: its price, and its reservation.

use std::sync::Arc;

use super::MeteredCall;
use crate::budget::{ASSUMED_OUTPUT, AttemptCeiling};
use crate::gateway::metering::refusals;
use crate::money::Usd;
use crate::pricing::{Price, PricedModel};
use crate::upstream::{AttemptRefusal, PendingAttempt};
use crate::wire::{ErrorReply, RequestedUsage};

impl MeteredCall {
    pub(super) async fn price_and_reserve(
        &self,
        due: &PendingAttempt<'_>,
    ) -> Result<(), AttemptRefusal> {
        let bill = self.calculator();
        let item = bill.item(due.upstream());
        self.reservation.refresh().await;
        if !self.is_metered && self.reservation.is_capped() {
            return Err(AttemptRefusal::Everywhere(refusals::not_metered()));
        }
        if !self.is_metered || self.metering.pricing.is_free(item, self.demand.names_other_models) {
            return Ok(());
        }
        let need = if self.reservation.is_capped() {
            self.charge_failed_attempts();
            self.need_under_cap(due, item).await.map_err(AttemptRefusal::Here)?
        } else {
            // The list travels beside the attempt, and only the record needs it.
            self.builder().awaited_list =
                self.metering.price_lists.fetch_if_due(due, item, due.is_retry);
            // It reserves all the same, since a cap may come while it is in flight.
            self.need(item).unwrap_or_default()
        };
        let reserved = if due.is_hedge {
            self.reservation.reserve_more(need).await
        } else {
            self.reservation.reserve(need, due.deadline).await
        };
        reserved.map_err(|shortage| {
            AttemptRefusal::Everywhere(refusals::short(
                &shortage,
                self.asked_cap,
                self.metering.run.is_some(),
            ))
        })
    }

    pub(super) fn charge_failed_attempts(&self) {
        let guess = |max_output| self.reservation.usage_history(|it| it.guess(max_output));
        let possibly_billed = self.builder().possibly_billed_cost(&self.calculator(), guess);
        self.reservation.charge(possibly_billed);
    }

    /// `None` for a model without a price.
    fn need(&self, item: PricedModel<'_>) -> Option<AttemptCeiling> {
        let ceiling = |demand: &RequestedUsage| self.metering.pricing.ceiling(item, demand);
        let mut need =
            AttemptCeiling { ceiling: ceiling(&self.demand)?, further_answers: Usd::ZERO };
        if self.demand.answers > 1 {
            // The model's own limit would refuse two answers to a short question.
            let output_limit = self.demand.output_limit.or(ASSUMED_OUTPUT.try_into().ok());
            let all = RequestedUsage { output_limit, ..self.demand.clone() };
            need.further_answers = ceiling(&all)? - ceiling(&RequestedUsage { answers: 1, ..all })?;
        }
        Some(need)
    }

    async fn need_under_cap(
        &self,
        due: &PendingAttempt<'_>,
        item: PricedModel<'_>,
    ) -> Result<AttemptCeiling, ErrorReply> {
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
            self.builder().awaited_list = metering.price_lists.fetch_if_due(due, item, false);
            let need = self.need(PricedModel { inferred: Some(&stand_in), ..item });
            self.builder().stand_in = Some(stand_in);
            return Ok(need.unwrap_or_default());
        }
        if inferred.is_none()
            && let Some(fetch) = metering.price_lists.fetch_if_due(due, item, true)
        {
            fetch.wait().await;
        }
        let need = self.need(PricedModel { inferred: inferred.as_ref(), ..item });
        self.builder().inferred = inferred.map(Arc::new);
        need.ok_or_else(|| refusals::unpriced(&self.model, metering.price_lists.trouble(due, item)))
    }
}
