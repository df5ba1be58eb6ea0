//! The most that an attempt should cost, which is what it reserves of a budget.

use super::{MAX_CALL_DOLLARS, PricedModel, Pricing};
use crate::money::Usd;
use crate::wire::{RequestedUsage, ServiceTerms, Tokens, Usage};

/// For a model whose own limit is not known: the most that agents ask for.
const USUAL_OUTPUT_LIMIT: u32 = 128_000;

impl Pricing {
    /// `None` for a model without a price.
    pub fn ceiling(&self, item: PricedModel<'_>, demand: &RequestedUsage) -> Option<Usd> {
        let (input, output) = (demand.input_tokens, self.max_output(item, demand));
        let plain = Usage::from(Tokens { input, output, ..Tokens::default() });
        // All of the prompt may be cached for an hour, and all of the answer may be reasoning.
        let tokens = Tokens { cache_write: input, output, ..Tokens::default() };
        let dear = Usage { cache_write_1h: input, reasoning: output, ..Usage::from(tokens) };

        // It may not be served as it asks, and `auto` or `fast` may come back as `priority`.
        let usual = ServiceTerms::default();
        let priority = (demand.terms.service_tier.is_some()).then(|| ServiceTerms {
            service_tier: Some("priority".into()),
            ..demand.terms.clone()
        });
        let asked = Some(&demand.terms).filter(|asked| **asked != usual);
        let costs =
            [Some(&usual), asked, priority.as_ref()].into_iter().flatten().flat_map(|terms| {
                [plain, dear].map(|usage| Some(self.quote(item, &usage, terms)?.0.dollars))
            });
        Usd::round(costs.flatten().max()?.min(MAX_CALL_DOLLARS.into()))
    }

    /// In tokens, of all its answers together.
    pub fn max_output(&self, item: PricedModel<'_>, demand: &RequestedUsage) -> u64 {
        let limit = demand.output_limit.unwrap_or_else(|| {
            let configured = self.configured(item).and_then(|price| price.max_output_tokens);
            let listed = || Some(self.listed(item, |price| price.max_output_tokens)?.0);
            configured.or_else(listed).map_or(USUAL_OUTPUT_LIMIT, |limit| limit.0)
        });
        limit.saturating_mul(demand.answers).into()
    }
}
