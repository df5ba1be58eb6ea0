//! Before each attempt: its price, and its reservation.

use std::sync::Arc;

use super::Shared;
use crate::gateway::refusals;
use crate::money::Usd;
use crate::pricing::{Item, Price};
use crate::upstream::{Barred, Due};
use crate::wire::ErrorReply;

impl Shared {
    pub(super) async fn price_and_reserve(&self, due: &Due<'_>) -> Result<(), Barred> {
        let bill = self.bill();
        let item = bill.item(due.upstream());
        self.hold.refresh().await;
        if self.gateway.pricing.is_free(item) {
            return Ok(());
        }
        let ceiling = if self.hold.is_capped() {
            self.charge_failed_attempts();
            self.ceiling(due, item).await.map_err(Barred::Here)?
        } else {
            // The list travels beside the attempt, and only the record needs it.
            self.tally().awaited_list = self.gateway.ask_for_list(due, item, due.is_retry);
            // It reserves all the same, since a cap may come while it is in flight.
            self.gateway.pricing.ceiling(item, &self.demand).unwrap_or_default()
        };
        let reserved = if due.is_hedge {
            self.hold.reserve_more(ceiling)
        } else {
            self.hold.reserve(ceiling, due.deadline).await
        };
        reserved.map_err(|shortage| {
            Barred::Everywhere(refusals::short(
                &shortage,
                self.asked_cap,
                self.gateway.run.is_some(),
            ))
        })
    }

    pub(super) fn charge_failed_attempts(&self) {
        let last_answer = self.hold.last_answer();
        let possibly_billed = self.tally().fix_doubtful(&self.bill(), last_answer);
        self.hold.charge(possibly_billed);
    }

    async fn ceiling(&self, due: &Due<'_>, item: Item<'_>) -> Result<Usd, ErrorReply> {
        let gateway = &self.gateway;
        if let Some(fetch) = gateway.ask_for_list(due, item, due.is_retry) {
            fetch.wait_briefly().await;
        }
        if let Some(ceiling) = gateway.pricing.ceiling(item, &self.demand) {
            return Ok(ceiling);
        }
        let earlier = gateway.ledger.last_reported_cost(&due.upstream().name, &self.model).await;
        let inferred = earlier.and_then(|(tokens, cost)| Price::inferred(tokens, cost));
        if inferred.is_none()
            && let Some(stand_in) = gateway.budgets.stand_in_price()
        {
            // The list may yet arrive in time for the record.
            self.tally().awaited_list = gateway.ask_for_list(due, item, false);
            return Ok(self.ceiling_at_stand_in(item, stand_in));
        }
        if inferred.is_none()
            && let Some(fetch) = gateway.ask_for_list(due, item, true)
        {
            fetch.wait().await;
        }
        let ceiling =
            gateway.pricing.ceiling(Item { inferred: inferred.as_ref(), ..item }, &self.demand);
        self.tally().inferred = inferred.map(Arc::new);
        ceiling
            .ok_or_else(|| refusals::unpriced(&self.model, gateway.price_lists.trouble(due, item)))
    }

    fn ceiling_at_stand_in(&self, item: Item<'_>, price: Arc<Price>) -> Usd {
        let item = Item { inferred: Some(&price), ..item };
        let ceiling = self.gateway.pricing.ceiling(item, &self.demand).unwrap_or_default();
        self.tally().stand_in = Some(price);
        ceiling
    }
}
