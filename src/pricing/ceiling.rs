//! The most that an attempt should cost, which is what it reserves of a budget.

use jiff::Timestamp;

use super::{MAX_CALL_DOLLARS, PricedModel, Pricing};
use crate::money::Usd;
use crate::wire::{RequestedUsage, ServiceTerms, Tokens, Usage};

/// For a model whose own limit is not known: the most that agents ask for.
const USUAL_OUTPUT_LIMIT: u32 = 128_000;

impl Pricing {
    /// The most that an attempt should cost. `None` for a model without a price.
    pub fn ceiling(&self, priced: PricedModel<'_>, requested: &RequestedUsage) -> Option<Usd> {
        // The input is a guess anyway. With it and the time rounded, the catalogue's quotes recur.
        let input = round_up(requested.input_tokens);
        let minute = Timestamp::from_second(priced.at.as_second() / 60 * 60);
        let priced = PricedModel { at: minute.unwrap_or(priced.at), ..priced };
        let output = self.max_output(priced, requested);
        let tokens = Tokens { input, output, ..Tokens::default() };
        let plain = Usage { quantity: requested.quantity, ..Usage::from(tokens) };
        // All of the prompt may be cached for an hour, and all of the answer may be reasoning.
        let tokens = Tokens { cache_write: input, output, ..Tokens::default() };
        let worst_case = Usage { cache_write_1h: input, reasoning: output, tokens, ..plain };

        // It may not be served as it asks, and `auto` or `fast` may come back as `priority`.
        let usual = ServiceTerms::default();
        let priority = (requested.terms.service_tier.is_some()).then(|| ServiceTerms {
            service_tier: Some("priority".into()),
            ..requested.terms.clone()
        });
        let asked = Some(&requested.terms).filter(|asked| **asked != usual);
        let possible_terms = [Some(&usual), asked, priority.as_ref()].into_iter().flatten();

        let costs = possible_terms.flat_map(|terms| {
            [plain, worst_case].map(|usage| Some(self.quote(priced, &usage, terms)?.0.dollars))
        });
        Usd::round(costs.flatten().max()?.min(MAX_CALL_DOLLARS.into()))
    }

    /// The most tokens that a request can put out, in all its answers together.
    pub fn max_output(&self, priced: PricedModel<'_>, requested: &RequestedUsage) -> u64 {
        let limit = requested.output_limit.unwrap_or_else(|| {
            let configured = self.configured(priced).and_then(|price| price.max_output_tokens);
            let listed = || Some(self.listed(priced, |price| price.max_output_tokens)?.0);
            configured.or_else(listed).map_or(USUAL_OUTPUT_LIMIT, |limit| limit.0)
        });
        limit.saturating_mul(requested.answers).into()
    }
}

/// Adds an eighth at most. It passes no large whole thousand, where a dearer tier may begin.
fn round_up(tokens: u64) -> u64 {
    let step = 1 << tokens.max(1).ilog2().saturating_sub(3);
    tokens.next_multiple_of(step.min(1000))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_adds_little_and_reaches_no_dearer_tier() {
        for tokens in 0..300_000 {
            let rounded = round_up(tokens);
            assert!((tokens..=tokens + tokens / 8).contains(&rounded), "{tokens}");
            for tier in [32_000, 128_000, 200_000, 272_000] {
                assert_eq!(tokens > tier, rounded > tier, "{tokens}");
            }
        }
    }
}
