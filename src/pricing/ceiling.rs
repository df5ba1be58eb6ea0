//! The most that an attempt should cost, which is what it reserves of a budget.

use super::{Item, MAX_CALL_DOLLARS, Pricing, Purchase};
use crate::money::Usd;
use crate::wire::{Demand, Tokens, Usage};

/// For a model whose own limit is not known: the most that agents ask for.
const USUAL_OUTPUT_LIMIT: u32 = 128_000;

impl Pricing {
    /// `None` for a model without a price.
    pub fn ceiling(&self, item: Item<'_>, demand: &Demand) -> Option<Usd> {
        let limit = demand.output_limit.unwrap_or_else(|| self.output_limit(item));
        let output = (u64::from(limit) * u64::from(demand.answers)).min(u32::MAX.into());
        let tokens = Tokens { output, ..Tokens::default() };
        // A prompt may be written to the cache, and `auto` or `fast` may come back as `priority`.
        let prompts = [
            Tokens { input: demand.input_tokens, ..tokens },
            Tokens { cache_write: demand.input_tokens, ..tokens },
        ];
        let asked_for = demand.service_tier.as_deref();
        let services = [None, asked_for, asked_for.and(Some("priority"))];
        let costs = prompts.into_iter().flat_map(|tokens| {
            services.into_iter().filter_map(move |service_tier| {
                let usage = Usage { tokens, ..Usage::default() };
                Some(self.by_price(&Purchase { item, usage, service_tier, reported: None })?.0)
            })
        });
        Usd::round(costs.max()?.min(MAX_CALL_DOLLARS.into()))
    }

    fn output_limit(&self, item: Item<'_>) -> u32 {
        let configured = self.configured(item).and_then(|price| price.max_output_tokens);
        let known = configured.or_else(|| self.listed(item, |price| price.max_output_tokens));
        known.map_or(USUAL_OUTPUT_LIMIT, |limit| limit.0)
    }
}
