//! Before each attempt: its price, and under a budget its reservation.

use std::sync::Arc;

use super::Shared;
use crate::gateway::refusals;
use crate::money::Usd;
use crate::pricing::{Item, Price};
use crate::upstream::{Barred, Due, Gate};
use crate::wire::ErrorReply;

impl Gate for Shared {
    async fn admit(&self, due: &Due<'_>) -> Result<(), Barred> {
        let bill = self.bill();
        let item = bill.item(due.upstream());
        if !self.hold.is_capped().await {
            // The list travels beside the attempt, and only the record needs it.
            self.tally().awaited_list = self.gateway.ask_for_list(due, item, due.is_retry);
            return Ok(());
        }
        let last_answer = self.hold.last_answer();
        let possibly_billed = self.tally().fix_doubtful(&bill, last_answer);
        self.hold.charge(possibly_billed);
        let ceiling = self.ceiling(due, item).await.map_err(Barred::Here)?;
        // A request does not show a stored conversation or a search's results, but its cost does.
        let reserved = self.hold.reserve(ceiling.max(last_answer), due.deadline).await;
        reserved.map_err(|shortage| {
            Barred::Everywhere(refusals::short(
                &shortage,
                self.asked_cap,
                self.gateway.run.is_some(),
            ))
        })
    }
}

impl Shared {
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
            && let Some(fetch) = gateway.ask_for_list(due, item, true)
        {
            fetch.wait().await;
        }
        let ceiling =
            gateway.pricing.ceiling(Item { inferred: inferred.as_ref(), ..item }, &self.demand);
        self.tally().inferred = inferred.map(Arc::new);
        ceiling.ok_or_else(|| refusals::unpriced(&self.model, gateway.price_lists.trouble(item)))
    }
}
