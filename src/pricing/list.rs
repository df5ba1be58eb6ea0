//! Reads an upstream's own price list, which is LiteLLM's `/v1/model/info`.

mod off_peak;

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::price::{Price, Tier};
use crate::money::parse_amount;
use crate::units::{Rate, TokenCount};

/// A price list, by the model's exact name or by a deployment's key.
pub type Prices = BTreeMap<String, Price>;

/// An upstream's price list as it was just fetched. `None` for a model that is listed without a
/// price.
pub type FetchedPrices = BTreeMap<String, Option<Price>>;

/// A price's tiers, by threshold and service tier.
type Tiers = BTreeMap<(Option<TokenCount>, Option<String>), Tier>;

/// Selects one rate of a [`Tier`].
type RateField = fn(&mut Tier) -> &mut Option<Rate>;

/// A rate's name goes on with its tier, as in `input_cost_per_token_above_272k_tokens_flex`.
const RATES: [(&str, RateField); 11] = [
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

/// Joins a model's name and a deployment's id, neither of which has it.
const DEPLOYMENT_SEPARATOR: char = '\n';

/// `None` if `body` is no such list. Where a model's deployments differ in price, each is listed
/// under its own key, and the most expensive under the model's name.
pub fn read_listing(body: &[u8]) -> Option<FetchedPrices> {
    /// The body of the answer.
    #[derive(Deserialize)]
    struct Document {
        data: Vec<Value>,
    }

    let entries = serde_json::from_slice::<Document>(body).ok()?.data;
    let mut models: BTreeMap<&str, Vec<(&str, Option<Price>)>> = BTreeMap::new();
    for entry in &entries {
        let Some(name) = entry["model_name"].as_str() else { continue };
        let id = entry["model_info"]["id"].as_str().unwrap_or_default();
        models.entry(name).or_default().push((id, price(entry)));
    }

    let mut listing = FetchedPrices::new();
    for (name, deployments) in models {
        let prices = || deployments.iter().map(|(_, price)| price.as_ref());
        let most_expensive = prices().flatten().max_by_key(|price| price.level());
        listing.insert(name.to_owned(), most_expensive.cloned());
        if prices().any(|price| price != most_expensive) {
            listing.extend(deployments.into_iter().map(|(id, it)| (deployment_key(name, id), it)));
        }
    }
    Some(listing)
}

pub(super) fn deployment_key(model: &str, id: &str) -> String {
    format!("{model}{DEPLOYMENT_SEPARATOR}{id}")
}

pub(super) fn model_of(key: &str) -> &str {
    key.split_once(DEPLOYMENT_SEPARATOR).map_or(key, |(model, _)| model)
}

pub(super) fn has_deployments(list: &Prices, model: &str) -> bool {
    let next = list.range(deployment_key(model, "")..).next();
    next.is_some_and(|(key, _)| model_of(key) == model)
}

fn price(entry: &Value) -> Option<Price> {
    let info = &entry["model_info"];
    let scale = regional_uplift(entry).unwrap_or(Decimal::ONE).checked_mul(1_000_000.into())?;
    let mut tiers = Tiers::new();
    read_rates(info, scale, None, &mut tiers);
    for step in info["tiered_pricing"].as_array().into_iter().flatten() {
        read_rates(step, scale, count(&step["range"][0]), &mut tiers);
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
    price.tiers =
        tiers.into_values().chain(off_peak_tier(&info["off_peak_pricing"], scale)).collect();
    Some(price)
}

/// The factor on a deployment's every rate for being pinned to a region.
fn regional_uplift(entry: &Value) -> Option<Decimal> {
    let info = &entry["model_info"];
    let params = &entry["litellm_params"];
    if params["vertex_location"].as_str().is_some_and(|location| location != "global") {
        return number(&info["regional_endpoint_uplift_multiplier"]);
    }

    let base = Url::parse(params["api_base"].as_str()?).ok()?;
    let region = base.host_str()?.strip_suffix(".api.openai.com")?;
    number(&info[format!("regional_processing_uplift_multiplier_{region}")])
}

fn off_peak_tier(off_peak: &Value, scale: Decimal) -> Option<Tier> {
    let mut tiers = Tiers::new();
    read_rates(off_peak, scale, None, &mut tiers);
    Some(Tier { during: Some(off_peak::windows(off_peak)), ..tiers.remove(&(None, None))? })
}

/// `scale` turns a listed rate into dollars per million tokens.
fn read_rates(rates: &Value, scale: Decimal, above: Option<TokenCount>, tiers: &mut Tiers) {
    for (name, value) in rates.as_object().into_iter().flatten() {
        let rate = number(value).and_then(|dollars| Rate::new(dollars.checked_mul(scale)?));
        if let Some((rate, (field, threshold, service))) = rate.zip(read_name(name)) {
            let above = threshold.or(above);
            let service = service.map(str::to_owned);
            let tier = tiers.entry((above, service.clone()));
            let tier = tier.or_insert_with(|| Tier { above, service, ..Tier::default() });
            *field(tier) = Some(rate);
        }
    }
}

/// Which rate a name sets, above how many tokens, and for which service tier.
fn read_name(name: &str) -> Option<(RateField, Option<TokenCount>, Option<&str>)> {
    let (field, rest) =
        RATES.iter().find_map(|(rate, field)| Some((*field, name.strip_prefix(rate)?)))?;
    let Some(threshold) = rest.strip_prefix("_above_") else {
        return Some((field, None, rest.strip_prefix('_')));
    };

    let (threshold, rest) = threshold.split_once("_tokens")?;
    let (digits, unit) =
        threshold.strip_suffix('k').map_or((threshold, 1), |digits| (digits, 1000));
    let above = digits.parse::<u32>().ok()?.checked_mul(unit)?;
    Some((field, Some(TokenCount(above)), rest.strip_prefix('_')))
}

/// A price that was typed into YAML as `1e-6` arrives as a string.
fn number(value: &Value) -> Option<Decimal> {
    match value {
        Value::Number(number) => parse_amount(&number.to_string()),
        Value::String(text) => parse_amount(text),
        _ => None,
    }
}

fn count(value: &Value) -> Option<TokenCount> {
    number(value)?.to_u32().filter(|count| *count > 0).map(TokenCount)
}
