//! Which source prices a model, and under which of its names.

use rust_decimal::Decimal;

use super::catalogue::{is_same_model, is_spelling_of};
use super::list::{deployment_key, has_deployments};
use super::{CostSource, Price, PricedModel, Pricing};
use crate::wire::{EstimateReason, ServiceTerms, Usage};

/// What some usage costs at one source's rates, unrounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quote {
    pub dollars: Decimal,
    /// The first thing for which the source had no rate.
    pub gap: Option<EstimateReason>,
}

/// A tool whose every use has a fee.
#[derive(Clone, Copy, Debug)]
pub enum SearchTool {
    Web,
    File,
}

/// Which entry of an upstream's list priced an item.
#[derive(Clone, Copy, Debug)]
pub struct ListMatch<'a> {
    name: &'a str,
    /// Deployments of that name differ in price, and it is not known which answered.
    is_dearest: bool,
}

impl Quote {
    pub fn note_gap(&mut self, gap: impl Into<Option<EstimateReason>>) {
        self.gap = self.gap.or(gap.into());
    }

    pub fn add(&mut self, other: Self) {
        self.dollars = self.dollars.saturating_add(other.dollars);
        self.note_gap(other.gap);
    }

    fn with_gap(mut self, gap: Option<EstimateReason>) -> Self {
        self.note_gap(gap);
        self
    }
}

impl Pricing {
    /// What the tokens cost, whatever was reported.
    pub(super) fn quote(
        &self,
        item: PricedModel<'_>,
        usage: &Usage,
        terms: &ServiceTerms,
    ) -> Option<(Quote, CostSource)> {
        let at = |price: &Price| price.quote(usage, terms, item.at);
        let inferred = || Some(at(item.inferred?).with_gap(Some(EstimateReason::InferredPrice)));
        (self.configured(item).map(at).zip(Some(CostSource::Configured)))
            .or_else(|| self.quote_from_list(item, usage, terms).zip(Some(CostSource::Listed)))
            .or_else(|| {
                self.quote_from_catalogue(item, usage, terms).zip(Some(CostSource::Catalogue))
            })
            .or_else(|| inferred().zip(Some(CostSource::Inferred)))
    }

    fn quote_from_list(
        &self,
        item: PricedModel<'_>,
        usage: &Usage,
        terms: &ServiceTerms,
    ) -> Option<Quote> {
        let (quote, ListMatch { name, is_dearest }) =
            self.listed(item, |price| Some(price.quote(usage, terms, item.at)))?;
        let quote = quote.with_gap(is_dearest.then_some(EstimateReason::Deployment));
        // Another name in the answer is the model behind an alias, unless its price is another too.
        let stranger = item.answered.filter(|answered| {
            item.listed_as != Some(name)
                && !is_same_model(name, answered)
                && (self.catalogue.quote(item, answered, usage, terms))
                    .is_some_and(|own| own.dollars.round_dp(9) != quote.dollars.round_dp(9))
        });
        Some(quote.with_gap(stranger.map(|_| EstimateReason::AnsweredModel)))
    }

    fn quote_from_catalogue(
        &self,
        item: PricedModel<'_>,
        usage: &Usage,
        terms: &ServiceTerms,
    ) -> Option<Quote> {
        catalogue_names(item).find_map(|name| {
            let stranger = item.answered.filter(|answered| !is_same_model(name, answered));
            let quote = self.catalogue.quote(item, name, usage, terms)?;
            Some(quote.with_gap(stranger.map(|_| EstimateReason::AnsweredModel)))
        })
    }

    /// Each from the first source that has a fee, which need not be the one that priced the tokens.
    pub(super) fn search_fees(&self, item: PricedModel<'_>, usage: &Usage) -> Quote {
        let searches = [
            (SearchTool::Web, usage.web_searches, EstimateReason::WebSearch),
            (SearchTool::File, usage.file_searches, EstimateReason::FileSearch),
        ];
        let mut fees = Quote::default();
        for (search, count, gap) in searches.into_iter().filter(|(_, count, _)| *count > 0) {
            let fee = (self.configured(item).and_then(|price| price.fee(search)))
                .or_else(|| Some(self.listed(item, |price| price.fee(search))?.0))
                .or_else(|| {
                    catalogue_names(item).find_map(|it| self.catalogue.fee(item, it, search))
                });
            match fee {
                Some(fee) => fees.dollars += fee * Decimal::from(count),
                None => fees.note_gap(gap),
            }
        }
        fees
    }

    pub(super) fn configured(&self, item: PricedModel<'_>) -> Option<&Price> {
        let names = [item.model, item.alias].into_iter().chain(item.answered);
        names.into_iter().find_map(|name| self.configured.get(name))
    }

    /// Reads the upstream's own price.
    pub(super) fn listed<'i, T>(
        &self,
        item: PricedModel<'i>,
        read: impl FnOnce(&Price) -> Option<T>,
    ) -> Option<(T, ListMatch<'i>)> {
        let lists = self.lists.read();
        let list = lists.get(item.seller)?;
        let mut names = item.listed_as.into_iter().chain(item.answered).chain([item.model]);
        let (price, name) = names.find_map(|name| Some((list.get(name)?, name)))?;
        let own = item.deployment.and_then(|id| list.get(&deployment_key(name, id)));
        let is_dearest = own.is_none() && has_deployments(list, name);
        Some((read(own.unwrap_or(price))?, ListMatch { name, is_dearest }))
    }
}

/// The model that answered comes first, unless the name that was sent says the same and more, as
/// one with a platform and a region does.
fn catalogue_names(item: PricedModel<'_>) -> impl Iterator<Item = &str> {
    let mut names = [item.answered, Some(item.model)];
    if item.answered.is_some_and(|answered| is_spelling_of(item.model, answered)) {
        names.reverse();
    }
    names.into_iter().flatten()
}
