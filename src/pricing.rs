//! From usage to cost. A model without a price has no cost, which is not a cost of zero.

mod billing;
mod catalogue;
mod ceiling;
mod cost;
mod list;
mod price;
mod quote;
mod rates;
mod sources;
mod window;

use std::collections::HashMap;

pub use billing::{AttemptBilling, CallBilling, PossiblyBilled};
pub use catalogue::{Catalogue, PriceData};
pub use cost::Cost;
use jiff::Timestamp;
pub use list::{FetchedPrices, Prices, read_listing};
use parking_lot::RwLock;
pub use price::Price;
pub use rates::Rates;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::money::Usd;

/// No call costs a million dollars; a figure above that is noise, and would poison every total.
const MAX_CALL_DOLLARS: i64 = 1_000_000;

/// The limit on one seller's listed models. Beyond it, those that it no longer lists are forgotten.
const MAX_LISTED: usize = 20_000;

/// Where a call's cost, or the price behind it, came from. An earlier one beats a later one.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Serialize,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CostSource {
    Configured,
    Reported,
    Listed,
    Catalogue,
    Inferred,
}

/// The model to find a price for: all its names, at one upstream and at one time.
#[derive(Clone, Copy, Debug)]
pub struct PricedModel<'a> {
    /// As the upstream was asked for it.
    pub model: &'a str,
    /// As the client named it, under which it may also have a configured price.
    pub alias: &'a str,
    /// As the answer named it.
    pub answered: Option<&'a str>,
    /// The name in the upstream's own list by which that says it bills the call.
    pub listed_as: Option<&'a str>,
    /// The id, in that list, of the deployment that answered.
    pub deployment: Option<&'a str>,
    /// The upstream's URL, which may name a provider with prices of its own.
    pub seller: &'a str,
    pub at: Timestamp,
    /// The price to fall back on under a budget, if no source has one.
    pub inferred: Option<&'a Price>,
}

impl<'a> PricedModel<'a> {
    pub fn new(model: &'a str, seller: &'a str, at: Timestamp) -> Self {
        Self {
            model,
            alias: model,
            answered: None,
            listed_as: None,
            deployment: None,
            seller,
            at,
            inferred: None,
        }
    }
}

/// Prices usage from all sources: the configuration, the upstreams' own lists and the catalogue.
#[derive(Debug)]
pub struct Pricing {
    configured: Prices,
    /// By seller.
    lists: RwLock<HashMap<String, Prices>>,
    catalogue: Catalogue,
}

impl Pricing {
    pub fn new(configured: Prices, lists: HashMap<String, Prices>, catalogue: Catalogue) -> Self {
        Self { configured, lists: RwLock::new(lists), catalogue }
    }

    /// Merges `listing` into what is known of `seller`, since each credential may see other models.
    /// Gives the merged list.
    pub fn learn(&self, seller: &str, listing: FetchedPrices) -> Prices {
        let mut lists = self.lists.write();
        let list = lists.entry(seller.to_owned()).or_default();
        let has_room = list.len() < MAX_LISTED;
        list.retain(|key, _| has_room && !listing.contains_key(list::model_of(key)));
        list.extend(listing.into_iter().filter_map(|(model, price)| Some((model, price?))));
        list.clone()
    }

    pub fn is_configured(&self, priced: PricedModel<'_>) -> bool {
        self.configured(priced).is_some()
    }

    /// Whether the model is free, by its configured price or by its name. In any other source, a
    /// price of zero stands for one that is not known.
    pub fn is_free(&self, priced: PricedModel<'_>, names_other_models: bool) -> bool {
        match self.configured(priced) {
            Some(price) => price.is_free(),
            None => !names_other_models && self.catalogue.is_free(priced),
        }
    }

    pub fn is_listed(&self, priced: PricedModel<'_>) -> bool {
        self.listed(priced, |_| Some(())).is_some()
    }
}

/// Rounds one call's dollars, once.
pub fn round_to_usd(dollars: Decimal) -> Option<Usd> {
    Usd::round(dollars).filter(|_| dollars <= MAX_CALL_DOLLARS.into())
}
