//! From usage to cost. A model without a price has no cost, which is not a cost of zero.

mod catalogue;
mod configured;

use std::collections::BTreeMap;

use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

use crate::money::Usd;
use crate::wire::Usage;
use catalogue::Catalogue;
pub use configured::Price;

/// No call costs a million dollars; a figure above that is noise, and would poison every total.
const MAX_CALL_DOLLARS: i64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CostSource {
    Configured,
    Reported,
    Catalogue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    pub amount: Usd,
    pub source: CostSource,
}

/// One attempt, as far as its price goes.
#[derive(Clone, Copy, Debug)]
pub struct Purchase<'a> {
    /// As the upstream was asked for it.
    pub model: &'a str,
    /// As the client named it, under which it may also have a configured price.
    pub alias: &'a str,
    /// The upstream's URL, which may name a provider with prices of its own.
    pub seller: &'a str,
    pub at: Timestamp,
    pub usage: Usage,
    pub service_tier: Option<&'a str>,
    /// Dollars, if the upstream said what it charged.
    pub reported: Option<Decimal>,
}

#[derive(Debug)]
pub struct Pricing {
    configured: BTreeMap<String, Price>,
    catalogue: Catalogue,
}

impl Pricing {
    pub fn new(configured: BTreeMap<String, Price>) -> Self {
        Self { configured, catalogue: Catalogue::new() }
    }

    /// Decodes the catalogue, which would otherwise delay the first call that needs it.
    pub fn warm_up() {
        let _ = genai_prices::Calculator::bundled();
    }

    /// The first that is known: the configured price, the upstream's report, the catalogue.
    pub fn cost(&self, purchase: &Purchase<'_>) -> Option<Cost> {
        let cost = |dollars, source| Some(Cost { amount: believable(dollars)?, source });
        if let Some(price) =
            self.configured.get(purchase.model).or(self.configured.get(purchase.alias))
        {
            return cost(price.dollars(&purchase.usage), CostSource::Configured);
        }
        let listed = || self.catalogue.dollars(purchase);
        // Upstreams report 0 for models whose price they do not know.
        let reported = purchase.reported.filter(|dollars| !dollars.is_zero() || listed().is_some());
        reported
            .and_then(|dollars| cost(dollars, CostSource::Reported))
            .or_else(|| cost(listed()?, CostSource::Catalogue))
    }
}

/// Rounds one call's dollars, once.
pub fn believable(dollars: Decimal) -> Option<Usd> {
    Usd::round(dollars).filter(|_| dollars <= MAX_CALL_DOLLARS.into())
}
