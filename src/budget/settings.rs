//! The `[budget]` table.

use std::fmt;
use std::sync::Arc;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::money::Usd;
use crate::pricing::Price;
use crate::units::Cap;

/// The settings for all budgets.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct BudgetSettings {
    /// For every session without a cap of its own.
    session_usd: Option<Cap>,
    unpriced: UnpricedPolicy,
}

/// The policy of a budget for a model that has no price.
#[derive(Clone, Debug)]
enum UnpricedPolicy {
    ChargeAt(Arc<Price>),
    Refuse,
}

impl BudgetSettings {
    pub fn default_cap(&self) -> Option<Usd> {
        self.session_usd.map(|cap| cap.0)
    }

    pub fn stand_in_price(&self) -> Option<Arc<Price>> {
        match &self.unpriced {
            UnpricedPolicy::ChargeAt(price) => Some(Arc::clone(price)),
            UnpricedPolicy::Refuse => None,
        }
    }
}

impl Default for UnpricedPolicy {
    fn default() -> Self {
        Self::ChargeAt(Arc::new(Price::stand_in()))
    }
}

impl Serialize for UnpricedPolicy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::ChargeAt(price) => price.serialize(serializer),
            Self::Refuse => serializer.serialize_str("refuse"),
        }
    }
}

impl<'de> Deserialize<'de> for UnpricedPolicy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(UnpricedVisitor)
    }
}

/// Reads an [`UnpricedPolicy`] from a word or a table.
struct UnpricedVisitor;

impl<'de> Visitor<'de> for UnpricedVisitor {
    type Value = UnpricedPolicy;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#""refuse", or a table with `input` and `output`"#)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<UnpricedPolicy, E> {
        let is_refuse = word.trim().eq_ignore_ascii_case("refuse");
        is_refuse
            .then_some(UnpricedPolicy::Refuse)
            .ok_or_else(|| E::invalid_value(Unexpected::Str(word), &self))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<UnpricedPolicy, A::Error> {
        let price = Price::deserialize(MapAccessDeserializer::new(table))?;
        Ok(UnpricedPolicy::ChargeAt(Arc::new(price)))
    }
}
