//! One attempt's cost: what the upstream reported, or else the sum of its tokens, searches and side
//! calls.

use rust_decimal::Decimal;

use super::quote::Quote;
use super::{CostSource, PricedModel, Pricing, round_to_usd};
use crate::money::Usd;
use crate::wire::{
    BillingDetails, EstimateReason, LiteLlm, ServiceTerms, SideUsage, Tokens, Usage,
};

/// What one attempt cost, and how that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    pub amount: Usd,
    pub source: CostSource,
    /// `None`: it is the provider's bill for this usage.
    pub estimated_because: Option<EstimateReason>,
}

/// What one attempt used, with all else that decides its cost.
#[derive(Clone, Copy, Debug)]
pub struct BilledUsage<'a> {
    pub priced: PricedModel<'a>,
    pub usage: Usage,
    /// What the answer said, and what the request adds to that.
    pub details: &'a BillingDetails,
}

impl Pricing {
    /// The first that is known: the configured price, the upstream's report, its list, the catalogue.
    pub fn cost(&self, billed: &BilledUsage<'_>) -> Option<Cost> {
        let BilledUsage { priced, usage, details } = *billed;
        let reported = details.reported_cost().filter(|_| !self.is_configured(priced));
        let as_reported = |amount, estimated_because| {
            Some(Cost { amount, source: CostSource::Reported, estimated_because })
        };

        let Some(amount) = reported.and_then(round_to_usd) else { return self.by_rates(billed) };
        if amount == Usd::ZERO {
            // Upstreams also report 0 for models whose price they do not know.
            let cost = self.by_rates(billed)?;
            let is_inferred = cost.source == CostSource::Inferred;
            return if is_inferred { Some(cost) } else { as_reported(amount, None) };
        }

        let Some(litellm) = details.litellm.as_ref().filter(|_| usage.tokens.cached() > 0) else {
            return as_reported(amount, None);
        };
        let reason = Some(EstimateReason::ReportedCost);
        let Some(cost) = self.by_rates(billed).filter(|it| it.source != CostSource::Inferred)
        else {
            return as_reported(amount, reason.filter(|_| litellm.may_omit_cache));
        };
        if self.omits_cache(billed, amount, cost.amount, litellm.may_omit_cache) {
            Some(Cost { estimated_because: reason, ..cost })
        } else {
            as_reported(amount, None)
        }
    }

    /// How much less the call would have cost, by its rates, with `count` more tokens read from the cache.
    pub fn saving_by_cache(&self, billed: &BilledUsage<'_>, count: u64) -> Option<Usd> {
        let mut usage = billed.usage;
        let written = count.min(usage.tokens.cache_write);
        usage.tokens.cache_write -= written;
        usage.tokens.input = usage.tokens.input.saturating_sub(count - written);
        usage.tokens.cache_read += count;
        usage.cache_write_1h = usage.cache_write_1h.min(usage.tokens.cache_write);
        usage.cache_write_12h =
            usage.cache_write_12h.min(usage.tokens.cache_write - usage.cache_write_1h);

        let as_billed = self.by_rates(billed).filter(|it| it.source != CostSource::Inferred)?;
        Some(as_billed.amount - self.by_rates(&BilledUsage { usage, ..*billed })?.amount)
    }

    /// Whether `reported` leaves out the cached tokens, where `whole` is the cost with them. It
    /// must match the cost without them, or if that `is_likely`, only be nearer to it than to
    /// `whole`.
    fn omits_cache(
        &self,
        billed: &BilledUsage<'_>,
        reported: Usd,
        whole: Usd,
        is_likely: bool,
    ) -> bool {
        let tokens = Tokens { cache_read: 0, cache_write: 0, ..billed.usage.tokens };
        let usage = Usage { tokens, cache_write_1h: 0, cache_write_12h: 0, ..billed.usage };
        let Some(uncached) = self.by_rates(&BilledUsage { usage, ..*billed }) else {
            return false;
        };

        let distance = |to: Usd| reported.nanos().abs_diff(to.nanos());
        let is_same = distance(uncached.amount) <= reported.nanos().unsigned_abs() / 100;
        distance(uncached.amount) < distance(whole) && (is_likely || is_same)
    }

    fn by_rates(&self, &BilledUsage { priced, usage, details }: &BilledUsage<'_>) -> Option<Cost> {
        let (mut sum, source) = self.quote(priced, &usage, &details.terms)?;
        sum.add(self.search_fees(priced, &usage));
        for side in details.side_usage.iter() {
            sum.add(self.quote_side(priced, side, &details.terms)?);
        }
        sum.note_estimate(details.unmeasured);

        // A configured price is final, and an inferred one has the markup in it.
        let is_list_price = matches!(source, CostSource::Listed | CostSource::Catalogue);
        if let Some(litellm) = details.litellm.as_deref().filter(|_| is_list_price) {
            sum = marked_up(sum, litellm);
        }
        Some(Cost {
            amount: round_to_usd(sum.dollars)?,
            source,
            estimated_because: sum.estimate_reason,
        })
    }

    /// Prices a side call at its own model's rates, or else as an estimate at those of the model
    /// that answered.
    fn quote_side(
        &self,
        priced: PricedModel<'_>,
        side: &SideUsage,
        terms: &ServiceTerms,
    ) -> Option<Quote> {
        let as_answering = || Some(self.quote(priced, &side.usage, terms)?.0);
        let Some(model) = side.model.as_deref().filter(|model| priced.answered != Some(model))
        else {
            return as_answering();
        };

        let own = PricedModel::new(model, priced.seller, priced.at);
        let in_region = ServiceTerms { region: terms.region.clone(), ..ServiceTerms::default() };
        if let Some((quote, _)) = self.quote(own, &side.usage, &in_region) {
            return Some(quote);
        }
        Some(Quote { estimate_reason: Some(EstimateReason::OtherModel), ..as_answering()? })
    }
}

fn marked_up(mut quote: Quote, litellm: &LiteLlm) -> Quote {
    quote.dollars = litellm.markup.apply(quote.dollars).max(Decimal::ZERO);
    quote.note_estimate(litellm.markup_is_guess.then_some(EstimateReason::Margin));
    quote
}
