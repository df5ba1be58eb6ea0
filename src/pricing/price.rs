//! One model's price, whether it is configured, listed or inferred.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::money::Usd;
use crate::units::{Rate, TokenCount};
use crate::wire::{Tokens, Usage};

/// Dollars per million tokens. Also stored as JSON: a new field needs a default.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table with `input` and `output`")]
pub struct Price {
    input: Rate,
    output: Rate,
    /// Unset: as `input`.
    cache_read: Option<Rate>,
    /// Unset: as `input`.
    cache_write: Option<Rate>,
    /// Unset: as `cache_write`.
    cache_write_1h: Option<Rate>,
    /// Unset: as `output`.
    reasoning: Option<Rate>,
    /// Dollars for one search.
    pub(super) web_search: Option<Rate>,
    pub(super) max_output_tokens: Option<TokenCount>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) tiers: Vec<Tier>,
}

/// Rates that replace the usual ones on every token of the calls that it fits.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `above` or `service`")]
pub struct Tier {
    /// It fits a prompt of more tokens than this, cached ones included.
    pub above: Option<TokenCount>,
    /// It fits an answer that names this service tier.
    pub service: Option<String>,
    pub input: Option<Rate>,
    pub output: Option<Rate>,
    pub cache_read: Option<Rate>,
    pub cache_write: Option<Rate>,
    pub cache_write_1h: Option<Rate>,
    pub reasoning: Option<Rate>,
}

impl Price {
    /// `None` without an input rate. Embedding models have no other.
    pub(super) fn of(usual: &Tier) -> Option<Self> {
        Some(Self {
            input: usual.input?,
            output: usual.output.unwrap_or(Rate(Decimal::ZERO)),
            cache_read: usual.cache_read,
            cache_write: usual.cache_write,
            cache_write_1h: usual.cache_write_1h,
            reasoning: usual.reasoning,
            web_search: None,
            max_output_tokens: None,
            tiers: Vec::new(),
        })
    }

    /// The price at which `tokens` come to `cost`, if its rates stand in the commonest proportions.
    pub fn inferred(tokens: Tokens, cost: Usd) -> Option<Self> {
        let scaled = |input: Decimal| {
            let times = |percent: i64| Rate::new(input * Decimal::new(percent, 2));
            let (input, output, cache_read) = (times(100), times(500), times(10));
            Self::of(&Tier {
                input,
                output,
                cache_read,
                cache_write: times(125),
                ..Tier::default()
            })
        };
        let at_one_dollar =
            scaled(Decimal::ONE)?.dollars(&Usage { tokens, ..Usage::default() }, None);
        scaled(cost.dollars().checked_div(at_one_dollar)?.round_dp(9))
    }

    /// What a budget charges by default for a model without a price. It is meant to be too high.
    pub fn stand_in() -> Self {
        let rate = |dollars: i64| Rate(dollars.into());
        Self {
            input: rate(20),
            output: rate(100),
            cache_read: Some(rate(2)),
            cache_write: Some(rate(25)),
            cache_write_1h: Some(rate(40)),
            reasoning: None,
            web_search: None,
            max_output_tokens: None,
            tiers: Vec::new(),
        }
    }

    /// What the tokens cost, rounded.
    pub fn cost_of(&self, usage: &Usage) -> Option<Usd> {
        Usd::round(self.dollars(usage, None))
    }

    pub(super) fn is_free(&self) -> bool {
        let others = [
            self.cache_read,
            self.cache_write,
            self.cache_write_1h,
            self.reasoning,
            self.web_search,
        ];
        self.level().is_zero()
            && self.tiers.is_empty()
            && others.iter().flatten().all(|rate| rate.0.is_zero())
    }

    /// Orders prices roughly, from free upwards.
    pub(super) fn level(&self) -> Decimal {
        self.input.0 + self.output.0
    }

    /// Exact: counts and rates are bounded far below what a decimal holds.
    pub(super) fn dollars(&self, usage: &Usage, service: Option<&str>) -> Decimal {
        let fits = |tier: &&Tier| {
            tier.above.is_none_or(|above| usage.tokens.prompt() > above.0.into())
                && tier.service.as_deref().is_none_or(|name| Some(name) == service)
        };
        // The highest threshold that sets the rate wins, and there a named service does.
        let in_tiers = |rate: fn(&Tier) -> Option<Rate>| {
            let setting = self.tiers.iter().filter(fits).filter(|tier| rate(tier).is_some());
            setting.max_by_key(|tier| (tier.above, tier.service.is_some())).and_then(rate)
        };
        let input = in_tiers(|it| it.input).unwrap_or(self.input);
        let output = in_tiers(|it| it.output).unwrap_or(self.output);
        let read = in_tiers(|it| it.cache_read).or(self.cache_read).unwrap_or(input);
        let write = in_tiers(|it| it.cache_write).or(self.cache_write).unwrap_or(input);
        let write_1h = in_tiers(|it| it.cache_write_1h).or(self.cache_write_1h).unwrap_or(write);
        let reasoning = in_tiers(|it| it.reasoning).or(self.reasoning).unwrap_or(output);
        let parts = [
            (usage.tokens.input, input),
            (usage.tokens.cache_read, read),
            (usage.tokens.cache_write - usage.cache_write_1h, write),
            (usage.cache_write_1h, write_1h),
            (usage.tokens.output - usage.reasoning, output),
            (usage.reasoning, reasoning),
        ];
        let millionths: Decimal = parts
            .iter()
            .filter(|(tokens, _)| *tokens > 0)
            .map(|(tokens, rate)| Decimal::from(*tokens) * rate.0)
            .sum();
        millionths * Decimal::new(1, 6)
    }
}
