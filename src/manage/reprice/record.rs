//! What one record should say at the prices that are known now.

use std::collections::HashMap;
use std::sync::Arc;

use crate::ledger::Record;
use crate::money::Usd;
use crate::pricing::{AttemptBilling, CallBilling, Cost, CostSource, PricedModel, Pricing};
use crate::wire::{BillingDetails, Endpoint, EstimateReason, Usage};

/// Prices records by the configuration, the stored price lists and the catalogue.
pub struct Repricer {
    pub pricing: Pricing,
    /// The upstreams' URLs by their names, for records that do not have them.
    pub sellers: HashMap<String, String>,
}

/// What pricing a record again comes to.
pub enum RepriceVerdict {
    Changed(Box<Record>),
    Same,
    /// Its upstream reported its cost, which stays.
    Reported,
    /// It was priced by a source that has no price for it here.
    SourceMissing,
    /// It has a cost, and does not have all that went into that.
    TooOld,
}

impl Repricer {
    pub fn judge(&self, record: &Record) -> RepriceVerdict {
        let mut new = record.clone();
        let kept = match record.billing.as_deref() {
            Some(billing) => self.reprice_whole(&mut new, billing.clone()),
            None => self.reprice_old(&mut new),
        };
        if new.cost_usd.and(new.possibly_billed_usd).is_some() {
            new.stand_in_usd = Usd::ZERO;
        }

        let money = |it: &Record| (it.cost_usd, it.possibly_billed_usd);
        if money(&new) == money(record) { kept } else { RepriceVerdict::Changed(Box::new(new)) }
    }

    /// Reprices `record` in place. Gives the verdict to use if its amounts did not change.
    fn reprice_whole(&self, record: &mut Record, mut billing: CallBilling) -> RepriceVerdict {
        let mut kept = RepriceVerdict::Same;
        if let Some(answer) = &billing.answer {
            let billed = answer.billed(record.started_at, None);
            match replacement(self.pricing.cost(&billed), record.cost_source) {
                Ok(cost) => {
                    set_cost(record, cost);
                    if let Some((miss, tokens)) =
                        record.cache_miss.as_mut().zip(billing.missed_tokens)
                    {
                        miss.extra_usd = self.pricing.saving_by_cache(&billed, tokens);
                    }
                }
                Err(verdict) => kept = verdict,
            }
        }

        for attempt in &mut billing.unanswered {
            let cost = self.pricing.cost(&attempt.billing.billed(record.started_at, None));
            if let Ok(cost) = replacement(cost, attempt.cost.map(|(_, source)| source)) {
                attempt.cost = Some((cost.amount, cost.source));
            }
        }
        record.possibly_billed_usd = billing.unanswered.iter().map(|it| Some(it.cost?.0)).sum();

        // Each part of a stand-in charge gives way once its own cost is known.
        if record.cost_usd.is_some() {
            record.stand_in_usd =
                record.stand_in_usd - billing.answer_stand_in.take().unwrap_or_default();
        } else if record.possibly_billed_usd.is_some() {
            record.stand_in_usd = billing.answer_stand_in.unwrap_or(record.stand_in_usd);
        }
        record.billing = Some(Arc::new(billing));
        kept
    }

    /// For a record with nothing but its counts of tokens. A cost that it has is replaced only by a
    /// configured price, and not where the lifetime of a cache may have gone into it.
    fn reprice_old(&self, record: &mut Record) -> RepriceVerdict {
        let is_metered = Endpoint::at(&record.endpoint).is_some();
        if !is_metered || record.first_token_ms.is_none() {
            return RepriceVerdict::Same;
        }

        let seller = self.sellers.get(&record.upstream).map_or("", String::as_str);
        let sent = record.upstream_model.as_deref().unwrap_or(&record.model);
        let priced = PricedModel {
            alias: &record.model,
            ..PricedModel::new(sent, seller, record.started_at)
        };
        let usage = Usage {
            reasoning: record.reasoning_tokens.min(record.tokens.output),
            ..record.tokens.into()
        };
        let details = BillingDetails {
            model: record.answered_model.as_deref().map(Into::into),
            ..BillingDetails::default()
        };
        let billing = AttemptBilling::new(priced, usage, details);

        let cost = match replacement(
            self.pricing.cost(&billing.billed(record.started_at, None)),
            record.cost_source,
        ) {
            Ok(cost) => cost,
            Err(verdict) => return verdict,
        };
        let is_sure = cost.source == CostSource::Configured && record.tokens.cache_write == 0;
        match record.cost_usd {
            Some(old) if old == cost.amount => RepriceVerdict::Same,
            Some(_) if !is_sure => RepriceVerdict::TooOld,
            _ => {
                set_cost(
                    record,
                    Cost { estimated_because: Some(EstimateReason::OldRecord), ..cost },
                );
                RepriceVerdict::Same
            }
        }
    }
}

/// The new cost, unless the old one must stay. A forgotten `--config` must not replace the
/// operator's own prices with the catalogue's.
fn replacement(new: Option<Cost>, old: Option<CostSource>) -> Result<Cost, RepriceVerdict> {
    match (new, old) {
        (_, Some(CostSource::Reported)) => Err(RepriceVerdict::Reported),
        (Some(new), _) if old.is_none_or(|old| new.source <= old) => Ok(new),
        (_, None | Some(CostSource::Inferred)) => Err(RepriceVerdict::Same),
        _ => Err(RepriceVerdict::SourceMissing),
    }
}

fn set_cost(record: &mut Record, cost: Cost) {
    // No price makes up for counts that never came.
    let of_usage = record
        .estimated_because
        .filter(|it| matches!(it, EstimateReason::NoUsage | EstimateReason::Background));
    record.cost_usd = Some(cost.amount);
    record.cost_source = Some(cost.source);
    record.estimated_because = of_usage.or(cost.estimated_because);
    record.estimated = record.estimated_because.is_some();
}
