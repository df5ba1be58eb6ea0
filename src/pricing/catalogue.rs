//! List prices from genai-prices: those that are bundled, or newer ones that have been stored since.

mod data;
mod names;
mod rates;

use std::sync::Arc;
use std::time::SystemTime;

use arc_swap::ArcSwap;
pub use data::PriceData;
use jiff::Timestamp;
use names::CatalogueEntry;
pub use names::{is_same_model, is_spelling_of};
use quick_cache::sync::Cache;
use rates::CatalogueRates;
use rust_decimal::Decimal;

use super::PricedModel;
use super::quote::{Quote, SearchTool};
use crate::wire::{EstimateReason, Quantity, ServiceTerms, Usage};

/// Clients choose model names, so what is remembered of them has a bound.
const MAX_REMEMBERED: usize = 4096;

/// Enough for the ceilings of the models in use, which recur. Costs seldom do.
const MAX_QUOTES: usize = 256;

/// The list prices of all known providers. Cheap to clone, and clones see each other's updates.
#[derive(Clone, Debug)]
pub struct Catalogue(Arc<ArcSwap<CatalogueVersion>>);

/// One version of the catalogue's data, with a cache of the look-ups in it.
#[derive(Debug)]
struct CatalogueVersion {
    data: PriceData,
    /// Cached by seller and model, since a look-up walks many patterns.
    entries: Cache<(String, String), Option<CatalogueEntry>>,
    /// A quote takes up to a tenth of a small call's time.
    quotes: Cache<QuoteKey, Option<Quote>>,
}

/// All that decides a quote.
#[derive(Debug, PartialEq, Eq, Hash)]
struct QuoteKey {
    seller: String,
    model: String,
    at: Timestamp,
    usage: Usage,
    terms: ServiceTerms,
}

impl Catalogue {
    pub fn new(data: PriceData) -> Self {
        Self(Arc::new(ArcSwap::from_pointee(CatalogueVersion::of(data))))
    }

    /// Data that is older than what it has is ignored, as after an upgrade that bundles newer.
    pub fn update(&self, data: PriceData) {
        if data.stored_at >= self.0.load().data.stored_at {
            self.0.store(Arc::new(CatalogueVersion::of(data)));
        }
    }

    /// Where its data came from, and when.
    pub fn origin(&self) -> (String, Timestamp) {
        let data = &self.0.load().data;
        (data.source.clone(), data.stored_at)
    }

    /// Prices `usage` for `priced`, looked up under the name `model`.
    pub(super) fn quote(
        &self,
        priced: PricedModel<'_>,
        model: &str,
        usage: &Usage,
        terms: &ServiceTerms,
    ) -> Option<Quote> {
        let key = QuoteKey {
            seller: priced.seller.to_owned(),
            model: model.to_owned(),
            at: priced.at,
            usage: *usage,
            terms: terms.clone(),
        };
        let version = self.0.load();
        let mut quote = version.quotes.get(&key).unwrap_or_else(|| {
            let quote = version.read(priced, model, |rates| rates.quote(usage, terms));
            version.quotes.insert(key, quote);
            quote
        })?;
        // OpenAI's regional hosts charge more for some models, and the data does not say for which.
        quote.note_estimate(
            priced.seller.contains(".api.openai.com").then_some(EstimateReason::Region),
        );
        Some(quote)
    }

    pub(super) fn quote_quantity(
        &self,
        priced: PricedModel<'_>,
        model: &str,
        quantity: Quantity,
    ) -> Option<Quote> {
        self.0.load().read(priced, model, |rates| rates.quote_quantity(quantity))
    }

    pub(super) fn fee(
        &self,
        priced: PricedModel<'_>,
        model: &str,
        search: SearchTool,
    ) -> Option<Decimal> {
        self.0.load().read(priced, model, |rates| rates.fee(search))
    }

    pub(super) fn is_free(&self, priced: PricedModel<'_>) -> bool {
        names::says_free(priced.model) && self.0.load().entry(priced.seller, priced.model).is_some()
    }
}

impl CatalogueVersion {
    fn of(data: PriceData) -> Self {
        Self { data, entries: Cache::new(MAX_REMEMBERED), quotes: Cache::new(MAX_QUOTES) }
    }

    fn read<T>(
        &self,
        priced: PricedModel<'_>,
        model: &str,
        read: impl FnOnce(CatalogueRates<'_>) -> Option<T>,
    ) -> Option<T> {
        let entry = self.entry(priced.seller, model)?;
        read(CatalogueRates {
            data: &self.data,
            entry: &entry,
            at: SystemTime::try_from(priced.at).ok()?,
        })
    }

    fn entry(&self, seller: &str, model: &str) -> Option<CatalogueEntry> {
        let key = (seller.to_owned(), model.to_owned());
        if let Some(known) = self.entries.get(&key) {
            return known;
        }
        let entry = names::find(&self.data, seller, model);
        self.entries.insert(key, entry.clone());
        entry
    }
}
