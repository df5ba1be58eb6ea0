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
        let (input, tokens) = (demand.input_tokens, Tokens { output, ..Tokens::default() });
        let plain = Usage { tokens: Tokens { input, ..tokens }, ..Usage::default() };
        // All of the prompt may be cached for an hour, and all of the answer may be reasoning.
        let tokens = Tokens { cache_write: input, ..tokens };
        let dear = Usage { tokens, cache_write_1h: input, reasoning: output, web_searches: 0 };
        // `auto` or `fast` may come back as `priority`.
        let asked_for = demand.service_tier.iter().flat_map(|tier| [tier, "priority"]);
        let costs = asked_for.map(Some).chain([None]).flat_map(|service_tier| {
            let cost =
                |usage| self.by_price(&Purchase { item, usage, service_tier, reported: None });
            [plain, dear].map(cost).into_iter().flatten().map(|(dollars, _)| dollars)
        });
        Usd::round(costs.max()?.min(MAX_CALL_DOLLARS.into()))
    }

    fn output_limit(&self, item: Item<'_>) -> u32 {
        let configured = self.configured(item).and_then(|price| price.max_output_tokens);
        let known = configured.or_else(|| self.listed(item, |price| price.max_output_tokens));
        known.map_or(USUAL_OUTPUT_LIMIT, |limit| limit.0)
    }
}
