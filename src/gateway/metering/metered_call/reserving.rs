//! Before each attempt: its price, and its reservation.

use std::sync::Arc;

use super::MeteredCall;
use crate::budget::{ASSUMED_OUTPUT, AttemptCeiling};
use crate::gateway::metering::refusals;
use crate::ledger::labels::to_label;
use crate::money::Usd;
use crate::pricing::{Price, PricedModel};
use crate::upstream::{AttemptRefusal, PendingAttempt};
use crate::wire::{ErrorReply, RequestedUsage, Usage};

impl MeteredCall {
    pub(super) async fn price_and_reserve(
        &self,
        pending: &PendingAttempt<'_>,
    ) -> Result<(), AttemptRefusal> {
        let calculator = self.calculator();
        let name = to_label(pending.model());
        let model = calculator.priced_model(pending.upstream(), &name);

        self.reservation.refresh().await;
        if !self.is_metered && self.reservation.is_capped() {
            return Err(AttemptRefusal::Everywhere(refusals::not_metered()));
        }
        if !self.is_metered
            || self.metering.pricing.is_free(model, self.requested_usage.names_other_models)
        {
            return Ok(());
        }

        let ceiling = if self.reservation.is_capped() {
            self.charge_failed_attempts();
            self.ceiling_under_cap(pending, model).await.map_err(AttemptRefusal::Here)?
        } else {
            // The list travels beside the attempt, and only the record needs it.
            self.builder().pending_price_list =
                self.metering.price_lists.fetch_if_due(pending, model, pending.is_retry);
            // It reserves all the same, since a cap may come while it is in flight.
            self.attempt_ceiling(model).unwrap_or_default()
        };

        let reserved = if pending.is_hedge {
            self.reservation.reserve_more(ceiling).await
        } else {
            self.reservation.reserve(ceiling, pending.deadline).await
        };
        reserved.map_err(|over_budget| {
            let is_run = self.metering.run.is_some();
            let budget = refusals::stopping_budget(&over_budget, self.asked_cap, is_run);
            let refusal = refusals::over_budget(&over_budget, self.asked_cap, is_run);
            self.builder().record.stopped_by = Some(budget);
            AttemptRefusal::Everywhere(refusal)
        })
    }

    /// Charges the budgets for the failed attempts that may have been billed.
    pub(super) fn charge_failed_attempts(&self) {
        let guess =
            |max_output| self.reservation.usage_history(|it| it.estimate_unanswered(max_output));
        let possibly_billed = self.builder().possibly_billed_cost(&self.calculator(), guess);
        self.reservation.charge(possibly_billed);
    }

    /// The most that an attempt should cost. `None` for a model without a price.
    fn attempt_ceiling(&self, model: PricedModel<'_>) -> Option<AttemptCeiling> {
        let ceiling_of = |requested_usage: &RequestedUsage| {
            self.metering.pricing.ceiling(model, requested_usage)
        };
        let mut ceiling = AttemptCeiling {
            ceiling: ceiling_of(&self.requested_usage)?,
            further_answers: Usd::ZERO,
        };
        if self.requested_usage.answers > 1 {
            // The model's own limit would refuse two answers to a short question.
            let output_limit = self.requested_usage.output_limit.or(ASSUMED_OUTPUT.try_into().ok());
            let all = RequestedUsage { output_limit, ..self.requested_usage.clone() };
            ceiling.further_answers = ceiling_of(&all)? - ceiling_of(&all.for_one_answer())?;
        }
        Some(ceiling)
    }

    /// The attempt's ceiling where a cap makes a price necessary. It tries, in order: a known
    /// price, one inferred from the last cost that the upstream reported, the budgets' stand-in
    /// price, and a full wait for the upstream's price list.
    async fn ceiling_under_cap(
        &self,
        pending: &PendingAttempt<'_>,
        model: PricedModel<'_>,
    ) -> Result<AttemptCeiling, ErrorReply> {
        let metering = &self.metering;
        if let Some(fetch) = metering.price_lists.fetch_if_due(pending, model, pending.is_retry) {
            fetch.wait_briefly().await;
        }
        if self.requested_usage.quantity.is_some() {
            // A price for tokens is of no use if the answer counts none.
            let stand_in =
                metering.budgets.stand_in_price().unwrap_or_else(|| Price::stand_in().into());
            self.builder().stand_in = Some(stand_in);
        }
        if let Some(ceiling) = self.attempt_ceiling(model) {
            return Ok(ceiling);
        }

        let earlier = metering
            .ledger
            .lookups
            .last_reported_cost(&pending.upstream().name, &to_label(pending.model()))
            .await;
        let inferred = earlier.and_then(|(tokens, cost)| Price::inferred(tokens, cost));

        if inferred.is_none()
            && let Some(stand_in) = metering.budgets.stand_in_price()
        {
            // The list may yet arrive in time for the record.
            self.builder().pending_price_list =
                metering.price_lists.fetch_if_due(pending, model, false);
            let ceiling = self.attempt_ceiling(PricedModel { inferred: Some(&stand_in), ..model });
            let mut ceiling = ceiling.unwrap_or_default();
            let of_quantity = stand_in
                .charge_for(&Usage { quantity: self.requested_usage.quantity, ..Usage::default() });
            ceiling.ceiling = ceiling.ceiling.max(of_quantity.unwrap_or_default());
            self.builder().stand_in = Some(stand_in);
            return Ok(ceiling);
        }

        if inferred.is_none()
            && let Some(fetch) = metering.price_lists.fetch_if_due(pending, model, true)
        {
            fetch.wait().await;
        }

        let ceiling = self.attempt_ceiling(PricedModel { inferred: inferred.as_ref(), ..model });
        self.builder().inferred = inferred.map(Arc::new);
        ceiling.ok_or_else(|| {
            refusals::unpriced(model.alias, metering.price_lists.last_error(pending, model))
        })
    }
}
