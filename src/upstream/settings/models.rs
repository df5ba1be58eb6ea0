//! Tables whose keys are models' names or patterns, and the `[models]` table.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use wildmatch::WildMatch;

/// A table by model. An exact name beats a pattern, and a longer pattern a shorter one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelMap<T> {
    entries: BTreeMap<String, T>,
    /// The keys that are patterns, in the order in which they are tried.
    patterns: Vec<(WildMatch, String)>,
}

/// One `[models."NAME"]` table.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `fallbacks`")]
pub struct ModelSettings {
    /// The models to try, in order, while this one is down on every upstream.
    pub fallbacks: Vec<String>,
}

impl<T> ModelMap<T> {
    pub fn get(&self, model: &str) -> Option<&T> {
        let by_pattern = || self.patterns.iter().find(|(pattern, _)| pattern.matches(model));
        self.entries.get(model).or_else(|| self.entries.get(&by_pattern()?.1))
    }

    /// The entries whose keys are names.
    pub fn exact(&self) -> impl Iterator<Item = (&String, &T)> {
        self.entries.iter().filter(|(key, _)| !is_pattern(key))
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ModelMap<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let entries = BTreeMap::<String, T>::deserialize(from)?;
        let patterns = entries.keys().filter(|key| is_pattern(key));
        let mut patterns: Vec<_> = patterns.map(|key| (WildMatch::new(key), key.clone())).collect();
        patterns.sort_by_key(|(_, key)| Reverse(key.replace('*', "").len()));
        Ok(Self { entries, patterns })
    }
}

impl<T: Serialize> Serialize for ModelMap<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.entries.serialize(to)
    }
}

fn is_pattern(key: &str) -> bool {
    key.contains(['*', '?'])
}
