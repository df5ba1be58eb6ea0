//! One version of genai-prices' data. A provider's part is decoded at its first look-up, since all of
//! them together take as much memory as the rest of an idle gateway.

use std::sync::OnceLock;

use genai_prices::{Calculator, PriceCalculation, PriceRequest};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// Why price data cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum DataError {
    #[error("it is not genai-prices' data: {0}")]
    Shape(#[from] serde_json::Error),
    #[error("its prices cannot be read: {0}")]
    Prices(#[from] genai_prices::Error),
    #[error("it lists no model")]
    Empty,
}

/// The providers and prices of genai-prices, with their origin. It is also the format of
/// `prices/catalogue.json`, and of the file that `prices update` stores.
#[derive(Debug, Deserialize, Serialize)]
pub struct PriceData {
    pub source: String,
    pub stored_at: Timestamp,
    providers: Vec<CatalogueProvider>,
    /// Finds a request's provider, and knows no price.
    #[serde(skip)]
    index: OnceLock<Option<Calculator>>,
}

/// One provider in the data. Its models stay undecoded until they are needed.
#[derive(Debug, Deserialize, Serialize)]
struct CatalogueProvider {
    id: String,
    name: String,
    api_pattern: String,
    model_match: Option<Box<RawValue>>,
    #[serde(rename = "provider_match")]
    id_match: Option<Box<RawValue>>,
    fallback_model_providers: Option<Vec<String>>,
    models: Box<RawValue>,
    /// Prices its models, and those of the providers that it falls back on.
    #[serde(skip)]
    calculator: OnceLock<Option<Calculator>>,
}

impl PriceData {
    pub fn bundled() -> Result<Self, DataError> {
        Self::from_stored(include_str!("../../../prices/catalogue.json"))
    }

    pub fn from_stored(json: &str) -> Result<Self, DataError> {
        Ok(serde_json::from_str(json)?)
    }

    /// Reads genai-prices' own feed, which is a list of providers, or data that was stored before.
    pub fn from_feed(json: &str, source: String, now: Timestamp) -> Result<Self, DataError> {
        let providers = if json.trim_start().starts_with('{') {
            Self::from_stored(json)?.providers
        } else {
            serde_json::from_str(json)?
        };
        Ok(Self { source, stored_at: now, providers, index: OnceLock::new() })
    }

    /// Decodes all of it, which proves that each look-up can.
    pub fn count_models(&self) -> Result<usize, DataError> {
        let whole = Calculator::from_json(serde_json::to_vec(&self.providers)?)?;
        match whole.providers().flat_map(genai_prices::ProviderInfo::models).count() {
            0 => Err(DataError::Empty),
            models => Ok(models),
        }
    }

    /// The id of the provider that the request names by its id, its URL or its model.
    pub(super) fn provider_for(&self, request: &PriceRequest<'_>) -> Option<String> {
        let index = self.index.get_or_init(|| {
            let providers: Vec<Value> = self.providers.iter().map(with_any_model).collect();
            calculator_of(&providers)
        });
        Some(index.as_ref()?.calculate(request).ok()?.provider_id)
    }

    pub(super) fn calculate(
        &self,
        provider_id: &str,
        request: PriceRequest<'_>,
    ) -> Option<PriceCalculation> {
        let provider = self.providers.iter().find(|provider| provider.id == provider_id)?;
        let calculator = provider.calculator.get_or_init(|| {
            let fallbacks = provider.fallback_model_providers.as_deref().unwrap_or_default();
            let is_needed =
                |it: &&CatalogueProvider| it.id == provider.id || fallbacks.contains(&it.id);
            calculator_of(&self.providers.iter().filter(is_needed).collect::<Vec<_>>())
        });
        calculator.as_ref()?.calculate(&request.with_provider_id(provider_id)).ok()
    }
}

/// A calculator tells which provider it chose only when that one has the model.
fn with_any_model(provider: &CatalogueProvider) -> Value {
    json!({
        "id": provider.id,
        "name": provider.name,
        "api_pattern": provider.api_pattern,
        "model_match": provider.model_match,
        "provider_match": provider.id_match,
        "models": [{"id": "any", "match": {"contains": ""}}],
    })
}

fn calculator_of(providers: &[impl Serialize]) -> Option<Calculator> {
    Calculator::from_json(serde_json::to_vec(providers).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_of_the_bundled_data_can_be_decoded() {
        assert!(PriceData::bundled().unwrap().count_models().unwrap() > 2000);
    }
}
