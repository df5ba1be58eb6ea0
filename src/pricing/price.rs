//! One model's price, whether it is configured, listed or inferred.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::quote::{Quote, SearchTool};
use super::window::TimeWindow;
use crate::money::Usd;
use crate::units::{Rate, TokenCount};
use crate::wire::{EstimateReason, Quantity, ServiceTerms, Tokens, Usage};

/// One model's rates, in dollars per million tokens. Also stored as JSON: a new field needs a
/// default.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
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
    /// Unset: as `cache_write_1h`, and the cost is marked as an estimate.
    cache_write_12h: Option<Rate>,
    /// Unset: as `output`.
    reasoning: Option<Rate>,
    /// Unset: as `input`.
    input_image: Option<Rate>,
    /// These three, unset: as text, and the cost is marked as an estimate.
    input_audio: Option<Rate>,
    output_audio: Option<Rate>,
    output_image: Option<Rate>,
    /// Dollars for one search.
    pub(super) web_search: Option<Rate>,
    pub(super) file_search: Option<Rate>,
    /// Dollars on the routes that are billed by a quantity. Where one is set, tokens are not charged.
    per_image: Option<Rate>,
    per_million_characters: Option<Rate>,
    per_minute: Option<Rate>,
    per_query: Option<Rate>,
    /// Factors on every token's rate, by the speed or region that an answer names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) multipliers: BTreeMap<String, Rate>,
    pub(super) max_output_tokens: Option<TokenCount>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) tiers: Vec<Tier>,
}

/// Rates that replace the usual ones on every token of the calls that it fits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `above`, `service` or `during`")]
pub struct Tier {
    /// It fits a prompt of more tokens than this, cached ones included.
    pub above: Option<TokenCount>,
    /// It fits an answer that names this service tier.
    pub service: Option<String>,
    /// It fits a call that starts in one of these.
    pub during: Option<Vec<TimeWindow>>,
    pub input: Option<Rate>,
    pub output: Option<Rate>,
    pub cache_read: Option<Rate>,
    pub cache_write: Option<Rate>,
    pub cache_write_1h: Option<Rate>,
    pub cache_write_12h: Option<Rate>,
    pub reasoning: Option<Rate>,
    pub input_image: Option<Rate>,
    pub input_audio: Option<Rate>,
    pub output_audio: Option<Rate>,
    pub output_image: Option<Rate>,
}

impl Price {
    /// `None` without an input rate. Embedding models have no other.
    pub(super) fn of(usual: &Tier) -> Option<Self> {
        Some(Self::with(usual.input?, usual.output.unwrap_or(Rate(Decimal::ZERO)), usual))
    }

    fn with(input: Rate, output: Rate, others: &Tier) -> Self {
        Self {
            input,
            output,
            cache_read: others.cache_read,
            cache_write: others.cache_write,
            cache_write_1h: others.cache_write_1h,
            cache_write_12h: others.cache_write_12h,
            reasoning: others.reasoning,
            input_image: others.input_image,
            input_audio: others.input_audio,
            output_audio: others.output_audio,
            output_image: others.output_image,
            web_search: None,
            file_search: None,
            per_image: None,
            per_million_characters: None,
            per_minute: None,
            per_query: None,
            multipliers: BTreeMap::new(),
            max_output_tokens: None,
            tiers: Vec::new(),
        }
    }

    /// The price at which `tokens` come to `cost`, if its rates stand in the commonest proportions.
    pub fn inferred(tokens: Tokens, cost: Usd) -> Option<Self> {
        let scaled = |input: Decimal| {
            let times = |percent: i64| Rate::new(input * Decimal::new(percent, 2));
            Self::of(&Tier {
                input: times(100),
                output: times(500),
                cache_read: times(10),
                cache_write: times(125),
                ..Tier::default()
            })
        };
        let at_one_dollar = scaled(Decimal::ONE)?.quote_tokens(&tokens.into(), None, None).dollars;
        scaled(cost.dollars().checked_div(at_one_dollar)?.round_dp(9))
    }

    /// What a budget charges by default for a model without a price. It is meant to be too high.
    pub fn stand_in() -> Self {
        let rate = |dollars: i64| Rate(dollars.into());
        let cache = Tier {
            cache_read: Some(rate(2)),
            cache_write: Some(rate(25)),
            cache_write_1h: Some(rate(40)),
            ..Tier::default()
        };
        let cents = |cents: i64| Some(Rate(Decimal::new(cents, 2)));
        Self {
            per_image: cents(25),
            per_million_characters: Some(rate(100)),
            per_minute: cents(5),
            per_query: cents(1),
            ..Self::with(rate(20), rate(100), &cache)
        }
    }

    /// What a budget is charged with this as its stand-in price: on the usual terms, and at peak hours.
    pub fn charge_for(&self, usage: &Usage) -> Option<Usd> {
        let quote = match usage.quantity.filter(|_| !usage.has_tokens()) {
            Some(quantity) => self
                .quote_quantity(quantity)
                .or_else(|| Self::stand_in().quote_quantity(quantity))?,
            None => self.quote_tokens(usage, None, None),
        };
        Usd::round(quote.dollars)
    }

    /// `None` if it has no rate for that.
    pub(super) fn quote_quantity(&self, quantity: Quantity) -> Option<Quote> {
        let (count, rate, per) = match quantity {
            Quantity::Images(count) => (count, self.per_image, 1),
            Quantity::Characters(count) => (count, self.per_million_characters, 1_000_000),
            Quantity::Seconds(count) => (count, self.per_minute, 60),
            Quantity::Queries(count) => (count, self.per_query, 1),
        };
        let rate = rate.map(|rate| rate.0).or(self.is_free().then_some(Decimal::ZERO))?;
        Some(Quote {
            dollars: rate * Decimal::from(count) / Decimal::from(per),
            estimate_reason: None,
        })
    }

    pub(super) fn is_free(&self) -> bool {
        let others = [
            self.cache_read,
            self.cache_write,
            self.cache_write_1h,
            self.cache_write_12h,
            self.reasoning,
            self.input_image,
            self.input_audio,
            self.output_audio,
            self.output_image,
            self.web_search,
            self.file_search,
            self.per_image,
            self.per_million_characters,
            self.per_minute,
            self.per_query,
        ];
        self.level().is_zero()
            && self.tiers.is_empty()
            && others.iter().flatten().all(|rate| rate.0.is_zero())
    }

    /// Orders prices roughly, from free upwards.
    pub(super) fn level(&self) -> Decimal {
        self.input.0 + self.output.0
    }

    pub(super) fn fee(&self, search: SearchTool) -> Option<Decimal> {
        let fee = match search {
            SearchTool::Web => self.web_search,
            SearchTool::File => self.file_search,
        };
        fee.map(|fee| fee.0)
    }

    pub(super) fn quote(&self, usage: &Usage, terms: &ServiceTerms, at: Timestamp) -> Quote {
        let mut quote = self.quote_tokens(usage, terms.service_tier.as_deref(), Some(at));
        let is_unknown =
            |name: &&str| !self.tiers.iter().any(|it| it.service.as_deref() == Some(name));
        quote.note_estimate(
            terms.special_tier().filter(is_unknown).map(|_| EstimateReason::ServiceTier),
        );

        let multiplied = [
            (terms.special_speed(), EstimateReason::Speed),
            (terms.special_region(), EstimateReason::Region),
        ];
        for (name, estimate_reason) in multiplied {
            match name.map(|name| self.multipliers.get(name)) {
                Some(Some(factor)) => quote.dollars *= factor.0,
                Some(None) => quote.note_estimate(estimate_reason),
                None => {}
            }
        }

        // What costs nothing costs nothing in any form.
        Quote { estimate_reason: quote.estimate_reason.filter(|_| !self.is_free()), ..quote }
    }

    /// Prices the tokens alone. The sum is exact: counts and rates are bounded far below what a
    /// decimal holds.
    fn quote_tokens(&self, usage: &Usage, service: Option<&str>, at: Option<Timestamp>) -> Quote {
        let Usage { tokens, media, .. } = *usage;
        let is_now =
            |windows: &[TimeWindow]| at.is_some_and(|at| windows.iter().any(|it| it.contains(at)));
        let fits = |tier: &&Tier| {
            tier.above.is_none_or(|above| tokens.prompt() > above.0.into())
                && tier.service.as_deref().is_none_or(|name| Some(name) == service)
                && tier.during.as_deref().is_none_or(is_now)
        };
        // Of the tiers that set the rate, one with hours wins, then the highest threshold, then a named service.
        let in_tiers = |rate: fn(&Tier) -> Option<Rate>| {
            let setting = self.tiers.iter().filter(fits).filter(|tier| rate(tier).is_some());
            setting
                .max_by_key(|tier| (tier.during.is_some(), tier.above, tier.service.is_some()))
                .and_then(rate)
        };

        let input = in_tiers(|it| it.input).unwrap_or(self.input);
        let output = in_tiers(|it| it.output).unwrap_or(self.output);
        let read = in_tiers(|it| it.cache_read).or(self.cache_read).unwrap_or(input);
        let write = in_tiers(|it| it.cache_write).or(self.cache_write).unwrap_or(input);
        let write_1h = in_tiers(|it| it.cache_write_1h).or(self.cache_write_1h).unwrap_or(write);
        let reasoning = in_tiers(|it| it.reasoning).or(self.reasoning).unwrap_or(output);
        let input_image = in_tiers(|it| it.input_image).or(self.input_image).unwrap_or(input);

        let mut estimate_reason = None;
        let mut line = |count: u64, rate: Option<Rate>, nearest: Rate, reason| {
            estimate_reason = estimate_reason.or((count > 0 && rate.is_none()).then_some(reason));
            (count, rate.unwrap_or(nearest))
        };
        let (audio, image) = media.outside_cache(tokens);
        let half_day_write = in_tiers(|it| it.cache_write_12h).or(self.cache_write_12h);
        let input_audio = in_tiers(|it| it.input_audio).or(self.input_audio);
        let output_audio = in_tiers(|it| it.output_audio).or(self.output_audio);
        let output_image = in_tiers(|it| it.output_image).or(self.output_image);

        let lines = [
            (tokens.input - audio - image, input),
            (image, input_image),
            line(audio, input_audio, input, EstimateReason::Audio),
            (tokens.cache_read, read),
            (tokens.cache_write - usage.cache_write_1h - usage.cache_write_12h, write),
            (usage.cache_write_1h, write_1h),
            line(usage.cache_write_12h, half_day_write, write_1h, EstimateReason::CacheLifetime),
            (tokens.output - usage.reasoning - media.output_audio - media.output_image, output),
            (usage.reasoning, reasoning),
            line(media.output_audio, output_audio, output, EstimateReason::Audio),
            line(media.output_image, output_image, output, EstimateReason::Image),
        ];

        let millionths: Decimal = (lines.iter().filter(|(count, _)| *count > 0))
            .map(|(count, rate)| Decimal::from(*count) * rate.0)
            .sum();

        // No usage says how much of the cached part was audio.
        let cached_audio = media.input_audio > 0 && tokens.cached() > 0;
        let estimate_reason = estimate_reason.or(cached_audio.then_some(EstimateReason::Audio));
        Quote { dollars: millionths * Decimal::new(1, 6), estimate_reason }
    }
}
