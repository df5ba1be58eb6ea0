//! The list prices bundled with `genai-prices`. They are decoded at the first look-up, since they
//! take more memory than the rest of an idle gateway.

use std::time::SystemTime;

use genai_prices::{PriceCalculation, PriceRequest, Usage, UsageKey};
use quick_cache::sync::Cache;
use rust_decimal::Decimal;

use super::Purchase;
use crate::money::dollars_from_float;

/// Clients choose model names, so what is remembered of them has a bound.
const MAX_REMEMBERED: usize = 4096;

#[derive(Debug)]
pub struct Catalogue {
    /// By seller and model, since a look-up walks many patterns.
    listings: Cache<(String, String), Option<Listing>>,
}

#[derive(Clone, Debug)]
struct Listing {
    provider: String,
    /// The name under which the provider lists the model.
    name: String,
}

impl Catalogue {
    pub fn new() -> Self {
        Self { listings: Cache::new(MAX_REMEMBERED) }
    }

    pub fn dollars(&self, purchase: &Purchase<'_>) -> Option<Decimal> {
        let listing = self.listing(purchase.item.seller, purchase.item.model)?;
        let usage = catalogue_usage(&purchase.usage);
        let mut request = PriceRequest::new(&listing.name, &usage)
            .with_provider_id(&listing.provider)
            .with_timestamp(SystemTime::try_from(purchase.item.at).ok()?);
        if let Some(tier) = purchase.service_tier {
            request = request.with_price_context("service_tier", tier);
        }
        dollars_from_float(genai_prices::calculate(&request).ok()?.total_price)
    }

    fn listing(&self, seller: &str, model: &str) -> Option<Listing> {
        let key = (seller.to_owned(), model.to_owned());
        if let Some(known) = self.listings.get(&key) {
            return known;
        }
        let listing = find(seller, model);
        self.listings.insert(key, listing.clone());
        listing
    }
}

/// Whose list to look in.
#[derive(Clone, Copy)]
enum List<'a> {
    OfSeller(&'a str),
    Of(&'a str),
    OfMaker,
}

fn find(seller: &str, model: &str) -> Option<Listing> {
    let lists = [
        Some((List::OfSeller(seller), model)),
        model.split_once('/').map(|(provider, name)| (List::Of(provider), name)),
        Some((List::OfMaker, model)),
        // The catalogue cannot tell the maker of OpenAI's embedding models by their names.
        Some((List::Of("openai"), model)),
    ];
    lists.into_iter().flatten().find_map(|(list, name)| {
        let found = sample(list, name)?;
        let is_listed = [name, undated(name)]
            .into_iter()
            .any(|name| names_exactly(list, name, &found.model_id));
        (is_listed && found.total_price > 0.0)
            .then(|| Listing { provider: found.provider_id, name: name.to_owned() })
    })
}

fn sample(list: List<'_>, name: &str) -> Option<PriceCalculation> {
    let usage = Usage::from([(UsageKey::INPUT_TOKENS, 1.0), (UsageKey::OUTPUT_TOKENS, 1.0)]);
    let request = PriceRequest::new(name, &usage);
    let request = match list {
        List::OfSeller(url) => request.with_provider_api_url(url),
        List::Of(provider) => request.with_provider_id(provider),
        List::OfMaker => request,
    };
    genai_prices::calculate(&request).ok()
}

/// Many entries match by prefix, and a prefix is a guess: a fine-tune or a larger sibling costs
/// something else. Such an entry counts only under its own name.
fn names_exactly(list: List<'_>, name: &str, model_id: &str) -> bool {
    let finds_it = |name: &str| sample(list, name).is_some_and(|found| found.model_id == model_id);
    let spelt_alike = |name: &str| name.to_lowercase().replace('.', "-");
    spelt_alike(name) == spelt_alike(undated(model_id))
        || (finds_it(name) && !finds_it(&format!("{name}-?")))
}

/// A model's name without a closing `latest`, date or revision, such as `-2025-05-14` or `-001`.
fn undated(name: &str) -> &str {
    let is_release = |suffix: &str| {
        let first_number = suffix.split('-').next().unwrap_or_default();
        suffix == "latest"
            || (first_number.len() >= 3
                && suffix.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit()))
    };
    let release = name.match_indices(['-', '@']).find(|(at, _)| is_release(&name[at + 1..]));
    release.map_or(name, |(at, _)| &name[..at])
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
