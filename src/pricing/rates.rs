//! A model's rates as a table, whichever source has them.

use rust_decimal::Decimal;

use super::{CostSource, PricedModel, Pricing};
use crate::wire::{ServiceTerms, Tokens, Usage};

/// Few enough to cross no context tier, and enough for a rate's every digit to show.
const SAMPLE: u64 = 1000;

/// A model's effective rates, in dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rates {
    pub source: CostSource,
    pub input: Decimal,
    pub cache_read: Decimal,
    pub cache_write: Decimal,
    pub cache_write_1h: Decimal,
    pub output: Decimal,
}

impl Pricing {
    /// What more tokens of each kind add to a call that has `prompt` tokens of input.
    pub fn rates(&self, priced: PricedModel<'_>, prompt: u64) -> Option<Rates> {
        let cost = |mut usage: Usage| {
            usage.tokens.input += prompt;
            let (quote, source) = self.quote(priced, &usage, &ServiceTerms::default())?;
            Some((quote.dollars, source))
        };
        let (before, source) = cost(Usage::default())?;
        let rate = |tokens: Tokens, cache_write_1h: u64| {
            let (after, _) = cost(Usage { tokens, cache_write_1h, ..Usage::default() })?;
            Some(((after - before) * Decimal::from(1_000_000 / SAMPLE)).round_dp(6).normalize())
        };

        let none = Tokens::default();
        Some(Rates {
            source,
            input: rate(Tokens { input: SAMPLE, ..none }, 0)?,
            cache_read: rate(Tokens { cache_read: SAMPLE, ..none }, 0)?,
            cache_write: rate(Tokens { cache_write: SAMPLE, ..none }, 0)?,
            cache_write_1h: rate(Tokens { cache_write: SAMPLE, ..none }, SAMPLE)?,
            output: rate(Tokens { output: SAMPLE, ..none }, 0)?,
        })
    }
}
