//! From usage to cost. A model without a price has no cost, which is not a cost of zero.

mod catalogue;
mod ceiling;
mod list;
mod price;
mod rates;

use std::collections::HashMap;

pub use catalogue::{Catalogue, PriceData};
use jiff::Timestamp;
pub use list::{Listing, Prices, read_listing};
use parking_lot::RwLock;
pub use price::Price;
pub use rates::Rates;
use rust_decimal::Decimal;
use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

use crate::money::Usd;
use crate::wire::Usage;

/// No call costs a million dollars; a figure above that is noise, and would poison every total.
const MAX_CALL_DOLLARS: i64 = 1_000_000;

/// Of one seller. Beyond it, models that it no longer lists are forgotten.
const MAX_LISTED: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CostSource {
    Configured,
    Reported,
    Listed,
    Catalogue,
    Inferred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    pub amount: Usd,
    pub source: CostSource,
    /// The price was inferred, or lacks the fee for a search that was made.
    pub is_estimate: bool,
}

/// A model at one upstream, at one time.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    /// As the upstream was asked for it.
    pub model: &'a str,
    /// As the client named it, under which it may also have a configured price.
    pub alias: &'a str,
    /// The upstream's URL, which may name a provider with prices of its own.
    pub seller: &'a str,
    pub at: Timestamp,
    /// The last resort, under a budget.
    pub inferred: Option<&'a Price>,
}

/// One attempt, as far as its price goes.
#[derive(Clone, Copy, Debug)]
pub struct Purchase<'a> {
    pub item: Item<'a>,
    pub usage: Usage,
    pub service_tier: Option<&'a str>,
    /// Dollars, if the upstream said what it charged.
    pub reported: Option<Decimal>,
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
        list.retain(|model, _| has_room && !listing.contains_key(model));
        list.extend(listing.into_iter().filter_map(|(model, price)| Some((model, price?))));
        list.clone()
    }

    pub fn is_configured(&self, item: Item<'_>) -> bool {
        self.configured(item).is_some()
    }

    /// Only the operator can say so: elsewhere a price of zero stands for one that is not known.
    pub fn is_free(&self, item: Item<'_>) -> bool {
        self.configured(item).is_some_and(Price::is_free)
    }

    pub fn is_listed(&self, item: Item<'_>) -> bool {
        self.listed(item, |_| Some(())).is_some()
    }

    /// The first that is known: the configured price, the upstream's report, its list, the catalogue.
    pub fn cost(&self, purchase: &Purchase<'_>) -> Option<Cost> {
        let reported = purchase.reported.filter(|_| !self.is_configured(purchase.item));
        let as_reported =
            |amount| Some(Cost { amount, source: CostSource::Reported, is_estimate: false });
        let reported = reported.and_then(believable);
        if let Some(amount) = reported.filter(|amount| *amount > Usd::ZERO) {
            return as_reported(amount);
        }
        let (dollars, source) = self.by_price(purchase)?;
        let is_inferred = source == CostSource::Inferred;
        // Upstreams also report 0 for models whose price they do not know.
        if reported.is_some() && !is_inferred {
            return as_reported(Usd::ZERO);
        }
        let fees = self.search_fees(purchase);
        let amount = believable(dollars + fees.unwrap_or_default())?;
        Some(Cost { amount, source, is_estimate: is_inferred || fees.is_none() })
    }

    /// What the tokens cost, whatever was reported.
    fn by_price(&self, purchase: &Purchase<'_>) -> Option<(Decimal, CostSource)> {
        let Purchase { item, usage, service_tier, .. } = *purchase;
        let at = |price: &Price| Some(price.dollars(&usage, service_tier));
        let tokens_only = Purchase { usage: Usage { web_searches: 0, ..usage }, ..*purchase };
        (self.configured(item).and_then(at).zip(Some(CostSource::Configured)))
            .or_else(|| self.listed(item, at).zip(Some(CostSource::Listed)))
            .or_else(|| self.catalogue.dollars(&tokens_only).zip(Some(CostSource::Catalogue)))
            .or_else(|| item.inferred.and_then(at).zip(Some(CostSource::Inferred)))
    }

    /// From the first source that has a fee, which need not be the one that priced the tokens.
    fn search_fees(&self, purchase: &Purchase<'_>) -> Option<Decimal> {
        let web_searches = purchase.usage.web_searches;
        if web_searches == 0 {
            return Some(Decimal::ZERO);
        }
        let at = |price: &Price| Some(price.web_search?.0 * Decimal::from(web_searches));
        let searches = Purchase { usage: Usage { web_searches, ..Usage::default() }, ..*purchase };
        (self.configured(purchase.item).and_then(at))
            .or_else(|| self.listed(purchase.item, at))
            .or_else(|| self.catalogue.dollars(&searches).filter(|fees| !fees.is_zero()))
    }

    fn configured(&self, item: Item<'_>) -> Option<&Price> {
        self.configured.get(item.model).or(self.configured.get(item.alias))
    }

    fn listed<T>(&self, item: Item<'_>, read: impl FnOnce(&Price) -> Option<T>) -> Option<T> {
        let lists = self.lists.read();
        read(lists.get(item.seller)?.get(item.model)?)
    }
}

/// Rounds one call's dollars, once.
pub fn believable(dollars: Decimal) -> Option<Usd> {
    Usd::round(dollars).filter(|_| dollars <= MAX_CALL_DOLLARS.into())
}
