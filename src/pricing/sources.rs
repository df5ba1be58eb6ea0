//! Which source prices a model, and under which of its names.

use rust_decimal::Decimal;

use super::catalogue::{is_same_model, is_spelling_of};
use super::list::{deployment_key, has_deployments};
use super::quote::{Quote, SearchTool};
use super::{CostSource, Price, PricedModel, Pricing};
use crate::wire::{EstimateReason, Quantity, ServiceTerms, Usage};

/// The entry of an upstream's list that priced a model.
#[derive(Clone, Copy, Debug)]
pub struct ListMatch<'a> {
    name: &'a str,
    /// Deployments of that name differ in price, and it is not known which answered.
    is_highest_price: bool,
}

impl Pricing {
    /// What the tokens, or the quantity, cost by the first source that has a price, whatever the upstream reported.
    pub(super) fn quote(
        &self,
        priced: PricedModel<'_>,
        usage: &Usage,
        terms: &ServiceTerms,
    ) -> Option<(Quote, CostSource)> {
        if let Some(quantity) = usage.quantity {
            let configured = self.configured(priced);
            if let Some(quote) = configured.and_then(|price| price.quote_quantity(quantity)) {
                return Some((quote, CostSource::Configured));
            } else if let Some(quote) =
                self.quote_quantity(priced, quantity).filter(|_| configured.is_none())
            {
                return Some((quote, CostSource::Catalogue));
            } else if !usage.has_tokens() {
                return None;
            }
        }

        if let Some(price) = self.configured(priced) {
            return Some((price.quote(usage, terms, priced.at), CostSource::Configured));
        }
        if let Some(quote) = self.quote_from_list(priced, usage, terms) {
            return Some((quote, CostSource::Listed));
        }
        if let Some(quote) = self.quote_from_catalogue(priced, usage, terms) {
            return Some((quote, CostSource::Catalogue));
        }

        let quote = priced.inferred?.quote(usage, terms, priced.at);
        Some((quote.with_estimate(Some(EstimateReason::InferredPrice)), CostSource::Inferred))
    }

    fn quote_quantity(&self, priced: PricedModel<'_>, quantity: Quantity) -> Option<Quote> {
        catalogue_names(priced)
            .find_map(|name| self.catalogue.quote_quantity(priced, name, quantity))
    }

    fn quote_from_list(
        &self,
        priced: PricedModel<'_>,
        usage: &Usage,
        terms: &ServiceTerms,
    ) -> Option<Quote> {
        let (quote, ListMatch { name, is_highest_price }) =
            self.listed(priced, |price| Some(price.quote(usage, terms, priced.at)))?;
        let quote = quote.with_estimate(is_highest_price.then_some(EstimateReason::Deployment));

        // Another name in the answer is the model behind an alias, unless its price is another too.
        let other_model = priced.answered.filter(|answered| {
            priced.listed_as != Some(name)
                && !is_same_model(name, answered)
                && (self.catalogue.quote(priced, answered, usage, terms))
                    .is_some_and(|own| own.dollars.round_dp(9) != quote.dollars.round_dp(9))
        });
        Some(quote.with_estimate(other_model.map(|_| EstimateReason::AnsweredModel)))
    }

    fn quote_from_catalogue(
        &self,
        priced: PricedModel<'_>,
        usage: &Usage,
        terms: &ServiceTerms,
    ) -> Option<Quote> {
        catalogue_names(priced).find_map(|name| {
            let other_model = priced.answered.filter(|answered| !is_same_model(name, answered));
            let quote = self.catalogue.quote(priced, name, usage, terms)?;
            Some(quote.with_estimate(other_model.map(|_| EstimateReason::AnsweredModel)))
        })
    }

    /// The fees for searches. Each comes from the first source that has one, which need not be the
    /// one that priced the tokens.
    pub(super) fn search_fees(&self, priced: PricedModel<'_>, usage: &Usage) -> Quote {
        let searches = [
            (SearchTool::Web, usage.web_searches, EstimateReason::WebSearch),
            (SearchTool::File, usage.file_searches, EstimateReason::FileSearch),
        ];

        let mut fees = Quote::default();
        for (search, count, estimate_reason) in
            searches.into_iter().filter(|(_, count, _)| *count > 0)
        {
            let fee = (self.configured(priced).and_then(|price| price.fee(search)))
                .or_else(|| Some(self.listed(priced, |price| price.fee(search))?.0))
                .or_else(|| {
                    catalogue_names(priced).find_map(|it| self.catalogue.fee(priced, it, search))
                });
            match fee {
                Some(fee) => fees.dollars += fee * Decimal::from(count),
                None => fees.note_estimate(estimate_reason),
            }
        }
        fees
    }

    pub(super) fn configured(&self, priced: PricedModel<'_>) -> Option<&Price> {
        let names = [priced.model, priced.alias].into_iter().chain(priced.answered);
        names.into_iter().find_map(|name| self.configured.get(name))
    }

    /// Reads the upstream's own price.
    pub(super) fn listed<'i, T>(
        &self,
        priced: PricedModel<'i>,
        read: impl FnOnce(&Price) -> Option<T>,
    ) -> Option<(T, ListMatch<'i>)> {
        let lists = self.lists.read();
        let list = lists.get(priced.seller)?;
        let mut names = priced.listed_as.into_iter().chain(priced.answered).chain([priced.model]);
        let (price, name) = names.find_map(|name| Some((list.get(name)?, name)))?;

        let own = priced.deployment.and_then(|id| list.get(&deployment_key(name, id)));
        let is_highest_price = own.is_none() && has_deployments(list, name);
        Some((read(own.unwrap_or(price))?, ListMatch { name, is_highest_price }))
    }
}

/// The model that answered comes first, unless the name that was sent says the same and more, as
/// one with a platform and a region does.
fn catalogue_names(priced: PricedModel<'_>) -> impl Iterator<Item = &str> {
    let mut names = [priced.answered, Some(priced.model)];
    if priced.answered.is_some_and(|answered| is_spelling_of(priced.model, answered)) {
        names.reverse();
    }
    names.into_iter().flatten()
}
