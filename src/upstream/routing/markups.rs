//! What a reseller has added to list prices. A stream's headers leave too early to show a
//! discount, and on some servers a margin, so those are taken from its other answers.

use parking_lot::Mutex;
use quick_cache::sync::Cache;

use crate::wire::{LiteLlm, Markup};

/// Clients choose their model names, so what is kept for each has a bound.
const MAX_REMEMBERED: usize = 4096;

/// The markups that one upstream's answers have shown, by model.
#[derive(Debug)]
pub struct Markups {
    by_model: Cache<String, Markup>,
    /// Of any model. `None` until there has been one.
    latest: Mutex<Option<Markup>>,
}

impl Markups {
    pub fn new() -> Self {
        Self { by_model: Cache::new(MAX_REMEMBERED), latest: Mutex::default() }
    }

    /// Learns from headers that have the cost, and completes those that do not.
    pub fn reconcile(&self, model: &str, headers: Option<LiteLlm>) -> Option<LiteLlm> {
        if let Some(whole) = headers.as_ref().filter(|it| it.cost.is_some_and(|it| !it.is_zero())) {
            self.by_model.insert(model.to_owned(), whole.markup);
            *self.latest.lock() = Some(whole.markup);
            return headers;
        }

        let Some(latest) = *self.latest.lock() else { return headers };
        let of_model = self.by_model.get(model);
        let known = of_model.unwrap_or(latest);
        let shown = headers.unwrap_or_default();
        let markup = if shown.markup == Markup::default() {
            known
        } else {
            Markup { discount: known.discount, ..shown.markup }
        };

        let markup_is_guess = of_model.is_none() && markup != shown.markup;
        Some(LiteLlm { markup, markup_is_guess, ..shown })
    }
}
