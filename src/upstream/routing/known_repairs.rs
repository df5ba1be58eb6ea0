//! The repairs that have made an upstream take calls, so that later calls need not fail first.

use quick_cache::sync::Cache;

use crate::translate::Repair;
use crate::wire::Dialect;

/// Clients choose their models and their values, so both have a bound.
const MAX_MODELS: usize = 4096;
const MAX_REPAIRS_OF_MODEL: usize = 16;

/// One upstream's repairs, by the name that it is sent for a model.
#[derive(Debug)]
pub struct KnownRepairs(Cache<String, Vec<(&'static dyn Dialect, Repair)>>);

impl KnownRepairs {
    pub fn new() -> Self {
        Self(Cache::new(MAX_MODELS))
    }

    /// In the order in which they were learnt.
    pub fn of(&self, model: &str, dialect: &dyn Dialect) -> Vec<Repair> {
        let known = self.0.get(model).unwrap_or_default().into_iter();
        known.filter(|(of, _)| *of == dialect).map(|(_, repair)| repair).collect()
    }

    pub fn add(&self, model: &str, dialect: &'static dyn Dialect, repair: Repair) {
        let mut known = self.0.get(model).unwrap_or_default();
        known.retain(|(of, other)| *of != dialect || *other != repair);
        known.push((dialect, repair));
        known.drain(..known.len().saturating_sub(MAX_REPAIRS_OF_MODEL));
        self.0.insert(model.to_owned(), known);
    }
}
