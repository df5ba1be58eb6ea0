//! Prices usage by one entry of the catalogue. Its calculator passes over whatever it has no rate
//! for, so a rate is known to be there only if leaving the thing out changes the price.

use std::time::SystemTime;

use genai_prices::{PriceRequest, UsageKey};
use rust_decimal::Decimal;

use super::data::PriceData;
use super::names::CatalogueEntry;
use crate::money::dollars_from_float;
use crate::pricing::quote::{Quote, SearchTool};
use crate::wire::{EstimateReason, Media, Quantity, ServiceTerms, Usage};

/// Anthropic's published uplift for inference in the US alone, in percent. The data lacks it.
const ANTHROPIC_US_PERCENT: i64 = 110;

/// The rates of one catalogue entry at one time.
#[derive(Clone, Copy)]
pub struct CatalogueRates<'a> {
    pub data: &'a PriceData,
    pub entry: &'a CatalogueEntry,
    pub at: SystemTime,
}

/// A service tier and a speed, where they are not the usual ones.
type ServiceVariant<'a> = (Option<&'a str>, Option<&'a str>);

impl CatalogueRates<'_> {
    pub fn quote(self, usage: &Usage, terms: &ServiceTerms) -> Option<Quote> {
        let tier = terms.special_tier();
        let speed = terms.special_speed();
        let variant = (tier, speed);
        let usage = Usage { web_searches: 0, file_searches: 0, quantity: None, ..*usage };
        let dollars = self.dollars(&usage, variant)?;
        if dollars.is_zero() && usage.has_tokens() && self.entry.is_priced_by_quantity {
            return None;
        }

        let lacks_rate = |other: Usage, other_variant: ServiceVariant<'_>| {
            (other != usage || other_variant != variant)
                && self.dollars(&other, other_variant) == Some(dollars)
        };
        let without = |media: Media| lacks_rate(Usage { media, ..usage }, variant);
        let media = usage.media;
        let reasons = [
            (lacks_rate(usage, (None, speed)), EstimateReason::ServiceTier),
            (lacks_rate(usage, (tier, None)), EstimateReason::Speed),
            (usage.cache_write_12h > 0, EstimateReason::CacheLifetime),
            (
                lacks_rate(Usage { cache_write_1h: 0, ..usage }, variant),
                EstimateReason::CacheLifetime,
            ),
            (without(Media { input_audio: 0, ..media }), EstimateReason::Audio),
            (without(Media { output_audio: 0, ..media }), EstimateReason::Audio),
            (without(Media { output_image: 0, ..media }), EstimateReason::Image),
            // No usage says how much of the cached part was audio.
            (media.input_audio > 0 && usage.tokens.cached() > 0, EstimateReason::Audio),
        ];

        let mut quote = Quote {
            dollars,
            estimate_reason: reasons
                .into_iter()
                .find_map(|(applies, reason)| applies.then_some(reason)),
        };
        match terms.special_region() {
            Some("us") if self.entry.provider == "anthropic" => {
                quote.dollars *= Decimal::new(ANTHROPIC_US_PERCENT, 2);
            }
            region => quote.note_estimate(region.map(|_| EstimateReason::Region)),
        }
        Some(quote)
    }

    /// `None` if the entry has no rate for it.
    pub fn quote_quantity(self, quantity: Quantity) -> Option<Quote> {
        let none = Usage::default();
        let with = Usage { quantity: Some(quantity), ..none };
        let dollars = self.dollars(&with, (None, None))?;
        (dollars != self.dollars(&none, (None, None))?)
            .then_some(Quote { dollars, estimate_reason: None })
    }

    /// Dollars for one search, beyond any fee for the request itself.
    pub fn fee(self, search: SearchTool) -> Option<Decimal> {
        let none = Usage::default();
        let one = match search {
            SearchTool::Web => Usage { web_searches: 1, ..none },
            SearchTool::File => Usage { file_searches: 1, ..none },
        };
        let fee = self.dollars(&one, (None, None))? - self.dollars(&none, (None, None))?;
        (!fee.is_zero()).then_some(fee)
    }

    fn dollars(self, usage: &Usage, (tier, speed): ServiceVariant<'_>) -> Option<Decimal> {
        let usage = catalogue_usage(usage);
        let mut request = PriceRequest::new(&self.entry.name, &usage).with_timestamp(self.at);
        for (key, value) in [("service_tier", tier), ("speed", speed)] {
            request.price_context.extend(value.map(|value| (key, value)));
        }

        let price = self.data.calculate(&self.entry.provider, request)?.total_price;
        // The last digits of a float depend on the order in which it was summed.
        Some(dollars_from_float(price)?.round_dp(12))
    }
}

/// The catalogue counts cached tokens inside the input, and needs to know where they overlap with media.
#[expect(clippy::cast_precision_loss, reason = "counts are far below 2^53")]
fn catalogue_usage(usage: &Usage) -> genai_prices::Usage {
    let Usage { tokens, media, .. } = *usage;
    let counts = [
        (UsageKey::INPUT_TOKENS, tokens.prompt()),
        (UsageKey::CACHE_READ_TOKENS, tokens.cache_read),
        (UsageKey::CACHE_WRITE_TOKENS, tokens.cache_write),
        (UsageKey::CACHE_WRITE_1H_TOKENS, usage.cache_write_1h),
        (UsageKey::OUTPUT_TOKENS, tokens.output),
        (UsageKey::OUTPUT_AUDIO_TOKENS, media.output_audio),
        (UsageKey::OUTPUT_IMAGE_TOKENS, media.output_image),
        (UsageKey::WEB_SEARCHES, usage.web_searches),
        (UsageKey::STORAGE_SEARCHES, usage.file_searches),
    ];
    let mut counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 0).collect();

    let (audio, image) = media.outside_cache(tokens);
    if audio > 0 {
        counts.push((UsageKey::INPUT_AUDIO_TOKENS, audio));
        counts.extend([
            (UsageKey::CACHE_AUDIO_READ_TOKENS, 0),
            (UsageKey::CACHE_AUDIO_WRITE_TOKENS, 0),
        ]);
    }
    if image > 0 {
        counts.push((UsageKey::INPUT_IMAGE_TOKENS, image));
        counts.extend([
            (UsageKey::CACHE_IMAGE_READ_TOKENS, 0),
            (UsageKey::CACHE_IMAGE_WRITE_TOKENS, 0),
        ]);
    }

    let (keys, count) = match usage.quantity {
        Some(Quantity::Characters(count)) => (vec![UsageKey::INPUT_CHARACTERS], count),
        Some(Quantity::Seconds(count)) => {
            (vec![UsageKey::AUDIO_SECONDS, UsageKey::INPUT_AUDIO_SECONDS], count)
        }
        Some(Quantity::Queries(count)) => (vec![UsageKey::RERANK_SEARCHES], count),
        Some(Quantity::Images(_)) | None => (Vec::new(), 0),
    };
    counts.extend(keys.into_iter().map(|key| (key, count.into())));

    counts.into_iter().map(|(key, count)| (key, count as f64)).collect()
}
