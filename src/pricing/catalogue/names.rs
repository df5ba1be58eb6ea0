//! Finds a model in the catalogue, under the names that providers and platforms give it.

use genai_prices::{PriceCalculation, PriceRequest, Usage, UsageKey};

use super::data::PriceData;

/// What Bedrock puts in front of a model's id, and what the catalogue has for all but `global`.
const REGIONS: [&str; 10] =
    ["us", "us-gov", "eu", "apac", "au", "ca", "in", "jp", "global", "regional"];

/// Open models, by their makers. They are run mostly by others, at prices that differ several times.
const OPEN_MODELS: [(&str, &str); 2] = [("openai", "gpt-oss"), ("google", "gemma")];

/// Where the catalogue lists a model.
#[derive(Clone, Debug)]
pub struct CatalogueEntry {
    pub provider: String,
    /// The name under which the provider lists the model.
    pub name: String,
    /// It has no rate for tokens, but one for characters, seconds or queries.
    pub is_priced_by_quantity: bool,
}

/// The provider in whose list to look: the one at a URL, the one with an id, or the model's maker.
#[derive(Clone, Copy)]
enum ProviderList<'a> {
    OfSeller(&'a str),
    Of(&'a str),
    OfMaker,
}

pub fn find(data: &PriceData, seller: &str, model: &str) -> Option<CatalogueEntry> {
    // Vertex writes a date after an `@`.
    let without_date =
        model.split_once('@').map(|(name, _)| name).filter(|it| *it == undated(model));
    [model].into_iter().chain(without_date).find_map(|model| find_as_spelt(data, seller, model))
}

/// Whether the name is that of one of OpenRouter's free models.
pub fn says_free(model: &str) -> bool {
    model.ends_with(":free")
}

/// Whether two names differ only in a platform's prefix, a date or a revision.
pub fn is_same_model(one: &str, other: &str) -> bool {
    one == other || undated(&bare(one)) == undated(&bare(other))
}

/// Whether `name` is `model` as a platform spells it, with the same date.
pub fn is_spelling_of(name: &str, model: &str) -> bool {
    name.len() >= model.len() && bare(name) == bare(model)
}

/// The name without a provider, a region or a first revision, and with one kind of separator.
fn bare(name: &str) -> String {
    let name = without_region(name.rsplit('/').next().unwrap_or(name));
    let is_maker = |maker: &str| maker.bytes().all(|byte| byte.is_ascii_alphabetic());
    let name = name.split_once('.').filter(|(maker, _)| is_maker(maker)).map_or(name, |(_, it)| it);
    without_first_revision(name).to_lowercase().replace(['.', '@'], "-")
}

fn find_as_spelt(data: &PriceData, seller: &str, model: &str) -> Option<CatalogueEntry> {
    let last_segment = model.rsplit('/').next().unwrap_or(model);
    let is_bedrocks = without_region(last_segment).split('-').next()?.contains('.');
    // Google's own API names a model `models/NAME`, and Vertex `publishers/MAKER/models/NAME`.
    let is_googles = model.starts_with("models/") || model.starts_with("publishers/");

    let lists = [
        Some((ProviderList::OfSeller(seller), model)),
        model.split_once('/').map(|(provider, name)| (ProviderList::Of(provider), name)),
        is_bedrocks.then_some((ProviderList::Of("aws"), last_segment)),
        is_googles.then_some((ProviderList::Of("google"), last_segment)),
        Some((ProviderList::OfMaker, model)),
        // The catalogue cannot tell the maker of OpenAI's embedding models by their names.
        Some((ProviderList::Of("openai"), model)),
    ];

    lists.into_iter().flatten().find_map(|(list, name)| {
        let found = sample(data, list, name)?;
        let is_makers_open_model = OPEN_MODELS
            .iter()
            .any(|(maker, family)| found.provider_id == *maker && name.contains(family));
        if is_makers_open_model && !matches!(list, ProviderList::OfSeller(_)) {
            return None;
        }

        let is_listed = [name, undated(name)]
            .into_iter()
            .any(|name| names_exactly(data, list, name, &found.model_id));
        let is_priced_by_quantity =
            found.total_price == 0.0 && has_rate_for_quantity(data, &found.provider_id, name);
        let has_price = found.total_price != 0.0 || is_priced_by_quantity;
        (is_listed && has_price != says_free(name)).then(|| CatalogueEntry {
            provider: found.provider_id,
            name: name.to_owned(),
            is_priced_by_quantity,
        })
    })
}

fn has_rate_for_quantity(data: &PriceData, provider: &str, name: &str) -> bool {
    let keys = [
        UsageKey::INPUT_CHARACTERS,
        UsageKey::AUDIO_SECONDS,
        UsageKey::INPUT_AUDIO_SECONDS,
        UsageKey::RERANK_SEARCHES,
    ];
    let usage = Usage::from(keys.map(|key| (key, 1.0)));
    data.calculate(provider, PriceRequest::new(name, &usage)).is_some_and(|it| it.total_price > 0.0)
}

/// Prices one token in and one out, to learn which entry matches `name`.
fn sample(data: &PriceData, list: ProviderList<'_>, name: &str) -> Option<PriceCalculation> {
    let usage = Usage::from([(UsageKey::INPUT_TOKENS, 1.0), (UsageKey::OUTPUT_TOKENS, 1.0)]);
    let request = || PriceRequest::new(name, &usage);
    let provider = data.provider_for(&match list {
        ProviderList::OfSeller(url) => request().with_provider_api_url(url),
        ProviderList::Of(provider) => request().with_provider_id(provider),
        ProviderList::OfMaker => request(),
    })?;
    data.calculate(&provider, request())
}

/// Whether `name` is the entry `model_id` itself.
///
/// Many entries match by prefix, and a prefix is a guess: a fine-tune or a larger sibling costs
/// something else. Such an entry counts only under its own name.
fn names_exactly(data: &PriceData, list: ProviderList<'_>, name: &str, model_id: &str) -> bool {
    let finds_it =
        |name: &str| sample(data, list, name).is_some_and(|found| found.model_id == model_id);
    let spelt_alike = |name: &str| without_region(name).to_lowercase().replace('.', "-");

    spelt_alike(name) == spelt_alike(undated(model_id))
        || spelt_alike(without_first_revision(name))
            == spelt_alike(without_first_revision(model_id))
        || (finds_it(name) && !finds_it(&format!("{name}-?")))
}

fn without_region(name: &str) -> &str {
    name.split_once('.').filter(|(region, _)| REGIONS.contains(region)).map_or(name, |(_, id)| id)
}

fn without_first_revision(name: &str) -> &str {
    name.strip_suffix("-v1:0").or_else(|| name.strip_suffix("-v1")).unwrap_or(name)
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
