//! List prices from genai-prices: those that are bundled, or newer ones that have been stored since.

mod data;
mod names;

use std::sync::Arc;
use std::time::SystemTime;

use arc_swap::ArcSwap;
pub use data::PriceData;
use genai_prices::{PriceRequest, Usage, UsageKey};
use jiff::Timestamp;
use names::Entry;
use quick_cache::sync::Cache;
use rust_decimal::Decimal;

use super::Purchase;
use crate::money::dollars_from_float;

/// Clients choose model names, so what is remembered of them has a bound.
const MAX_REMEMBERED: usize = 4096;

/// Cheap to clone, and clones see each other's updates.
#[derive(Clone, Debug)]
pub struct Catalogue(Arc<ArcSwap<Edition>>);

#[derive(Debug)]
struct Edition {
    data: PriceData,
    /// By seller and model, since a look-up walks many patterns.
    entries: Cache<(String, String), Option<Entry>>,
}

impl Catalogue {
    pub fn new(data: PriceData) -> Self {
        Self(Arc::new(ArcSwap::from_pointee(Edition::of(data))))
    }

    /// Data that is older than what it has is ignored, as after an upgrade that bundles newer.
    pub fn update(&self, data: PriceData) {
        if data.stored_at >= self.0.load().data.stored_at {
            self.0.store(Arc::new(Edition::of(data)));
        }
    }

    /// Where its data came from, and when.
    pub fn origin(&self) -> (String, Timestamp) {
        let data = &self.0.load().data;
        (data.source.clone(), data.stored_at)
    }

    pub(super) fn dollars(&self, purchase: &Purchase<'_>) -> Option<Decimal> {
        let edition = self.0.load();
        let entry = edition.entry(purchase.item.seller, purchase.item.model)?;
        let usage = catalogue_usage(&purchase.usage);
        let mut request = PriceRequest::new(&entry.name, &usage)
            .with_timestamp(SystemTime::try_from(purchase.item.at).ok()?);
        if let Some(tier) = purchase.service_tier {
            request = request.with_price_context("service_tier", tier);
        }
        dollars_from_float(edition.data.calculate(&entry.provider, request)?.total_price)
    }
}

impl Edition {
    fn of(data: PriceData) -> Self {
        Self { data, entries: Cache::new(MAX_REMEMBERED) }
    }

    fn entry(&self, seller: &str, model: &str) -> Option<Entry> {
        let key = (seller.to_owned(), model.to_owned());
        if let Some(known) = self.entries.get(&key) {
            return known;
        }
        let entry = names::find(&self.data, seller, model);
        self.entries.insert(key, entry.clone());
        entry
    }
}

/// The catalogue counts cached tokens inside the input.
#[expect(clippy::cast_precision_loss, reason = "counts are far below 2^53")]
fn catalogue_usage(usage: &crate::wire::Usage) -> Usage {
    let counts = [
        (UsageKey::INPUT_TOKENS, usage.tokens.prompt()),
        (UsageKey::CACHE_READ_TOKENS, usage.tokens.cache_read),
        (UsageKey::CACHE_WRITE_TOKENS, usage.tokens.cache_write),
        (UsageKey::CACHE_WRITE_1H_TOKENS, usage.cache_write_1h),
        (UsageKey::OUTPUT_TOKENS, usage.tokens.output),
        (UsageKey::WEB_SEARCHES, usage.web_searches),
    ];
    counts
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .map(|(key, count)| (key, count as f64))
        .collect()
}
