//! Reads an upstream's own price list, which is LiteLLM's `/v1/model/info`.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::Deserialize;
use serde_json::Value;

use super::price::{Price, Tier};
use crate::money::parse_dollars;
use crate::units::{Rate, TokenCount};

/// By the model's exact name.
pub type Prices = BTreeMap<String, Price>;

/// `None` for a model that is listed without a price.
pub type Listing = BTreeMap<String, Option<Price>>;

type Slot = fn(&mut Tier) -> &mut Option<Rate>;

/// A rate's name goes on with its tier, as in `input_cost_per_token_above_272k_tokens_flex`.
const RATES: [(&str, Slot); 11] = [
    ("input_cost_per_token", |tier| &mut tier.input),
    ("output_cost_per_token", |tier| &mut tier.output),
    ("cache_read_input_token_cost", |tier| &mut tier.cache_read),
    ("cache_creation_input_token_cost_above_1hr", |tier| &mut tier.cache_write_1h),
    ("cache_creation_input_token_cost_above_12hr", |tier| &mut tier.cache_write_12h),
    ("cache_creation_input_token_cost", |tier| &mut tier.cache_write),
    ("output_cost_per_reasoning_token", |tier| &mut tier.reasoning),
    ("input_cost_per_image_token", |tier| &mut tier.input_image),
    ("input_cost_per_audio_token", |tier| &mut tier.input_audio),
    ("output_cost_per_audio_token", |tier| &mut tier.output_audio),
    ("output_cost_per_image_token", |tier| &mut tier.output_image),
];

/// `None` if `body` is no such list. Of several deployments of one name the dearest counts, since
/// any may answer.
pub fn read_listing(body: &[u8]) -> Option<Listing> {
    #[derive(Deserialize)]
    struct Document {
        data: Vec<Value>,
    }

    let mut listing = Listing::new();
    for entry in serde_json::from_slice::<Document>(body).ok()?.data {
        let Some(name) = entry["model_name"].as_str() else { continue };
        let (known, price) =
            (listing.entry(name.to_owned()).or_default(), price(&entry["model_info"]));
        if price.as_ref().map(Price::level) > known.as_ref().map(Price::level) {
            *known = price;
        }
    }
    Some(listing)
}

fn price(info: &Value) -> Option<Price> {
    let mut tiers = BTreeMap::new();
    read_rates(info, None, &mut tiers);
    for step in info["tiered_pricing"].as_array().into_iter().flatten() {
        read_rates(step, count(&step["range"][0]), &mut tiers);
    }
    let usual = tiers.remove(&(None, None))?;
    // Half a price would pass for a whole one, unless the model gives no output.
    let is_whole = usual.output.is_some() || info["mode"] == "embedding";
    // 0/0 is how it lists a price that it does not know.
    let mut price = Price::of(&usual).filter(|price| is_whole && !price.level().is_zero())?;
    let search = &info["search_context_cost_per_query"];
    price.web_search =
        number(&search["search_context_size_medium"]).or(number(search)).and_then(Rate::new);
    let per_thousand = number(&info["file_search_cost_per_1k_calls"]);
    price.file_search = per_thousand.and_then(|dollars| Rate::new(dollars / Decimal::ONE_THOUSAND));
    let factor = |name: &str| Rate::new(number(&info["provider_specific_entry"][name])?);
    price.multipliers = ["fast", "us"]
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), factor(name)?)))
        .collect();
    price.max_output_tokens = count(&info["max_output_tokens"]).or(count(&info["max_tokens"]));
    price.tiers = tiers.into_values().collect();
    Some(price)
}

fn read_rates(
    rates: &Value,
    above: Option<TokenCount>,
    tiers: &mut BTreeMap<(Option<TokenCount>, Option<String>), Tier>,
) {
    for (name, value) in rates.as_object().into_iter().flatten() {
        let rate =
            number(value).and_then(|dollars| Rate::new(dollars.checked_mul(1_000_000.into())?));
        if let Some((rate, (slot, threshold, service))) = rate.zip(read_name(name)) {
            let (above, service) = (threshold.or(above), service.map(str::to_owned));
            let tier = tiers.entry((above, service.clone()));
            *slot(tier.or_insert_with(|| Tier { above, service, ..Tier::default() })) = Some(rate);
        }
    }
}

/// Which rate a name sets, above how many tokens, and for which service tier.
fn read_name(name: &str) -> Option<(Slot, Option<TokenCount>, Option<&str>)> {
    let (slot, rest) =
        RATES.iter().find_map(|(rate, slot)| Some((*slot, name.strip_prefix(rate)?)))?;
    let Some(threshold) = rest.strip_prefix("_above_") else {
        return Some((slot, None, rest.strip_prefix('_')));
    };
    let (threshold, rest) = threshold.split_once("_tokens")?;
    let (digits, unit) =
        threshold.strip_suffix('k').map_or((threshold, 1), |digits| (digits, 1000));
    let above = digits.parse::<u32>().ok()?.checked_mul(unit)?;
    Some((slot, Some(TokenCount(above)), rest.strip_prefix('_')))
}

/// A price that was typed into YAML as `1e-6` arrives as a string.
fn number(value: &Value) -> Option<Decimal> {
    match value {
        Value::Number(number) => parse_dollars(&number.to_string()),
        Value::String(text) => parse_dollars(text),
        _ => None,
    }
}

fn count(value: &Value) -> Option<TokenCount> {
    number(value)?.to_u32().filter(|count| *count > 0).map(TokenCount)
}
