//! From usage to cost. A model without a price has no cost, which is not a cost of zero.

mod catalogue;
mod ceiling;
mod cost;
mod list;
mod price;
mod rates;
mod sources;
mod window;

use std::collections::HashMap;

pub use catalogue::{Catalogue, PriceData};
pub use cost::{BilledUsage, Cost};
use jiff::Timestamp;
pub use list::{Listing, Prices, read_listing};
use parking_lot::RwLock;
pub use price::Price;
pub use rates::Rates;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::money::Usd;

/// No call costs a million dollars; a figure above that is noise, and would poison every total.
const MAX_CALL_DOLLARS: i64 = 1_000_000;

/// Of one seller. Beyond it, models that it no longer lists are forgotten.
const MAX_LISTED: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CostSource {
    Configured,
    Reported,
    Listed,
    Catalogue,
    Inferred,
}

/// A model at one upstream, at one time.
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
    /// The last resort, under a budget.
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

    /// Lays `listing` over what is known of `seller`, since each credential may see other models.
    /// Gives the result.
    pub fn learn(&self, seller: &str, listing: Listing) -> Prices {
        let mut lists = self.lists.write();
        let list = lists.entry(seller.to_owned()).or_default();
        let has_room = list.len() < MAX_LISTED;
        list.retain(|key, _| has_room && !listing.contains_key(list::model_of(key)));
        list.extend(listing.into_iter().filter_map(|(model, price)| Some((model, price?))));
        list.clone()
    }

    pub fn is_configured(&self, item: PricedModel<'_>) -> bool {
        self.configured(item).is_some()
    }

    /// The operator must say so, or the name: elsewhere a price of zero stands for one that is not known.
    pub fn is_free(&self, item: PricedModel<'_>, names_other_models: bool) -> bool {
        match self.configured(item) {
            Some(price) => price.is_free(),
            None => !names_other_models && self.catalogue.is_free(item),
        }
    }

    pub fn is_listed(&self, item: PricedModel<'_>) -> bool {
        self.listed(item, |_| Some(())).is_some()
    }
}

/// Rounds one call's dollars, once.
pub fn round_to_usd(dollars: Decimal) -> Option<Usd> {
    Usd::round(dollars).filter(|_| dollars <= MAX_CALL_DOLLARS.into())
}
