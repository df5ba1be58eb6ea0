//! What a call's attempts add up to, in tokens and money.

use std::sync::Arc;

use jiff::Timestamp;
use rust_decimal::Decimal;

use crate::ledger::Record;
use crate::money::Usd;
use crate::pricing::{Cost, Item, Price, Pricing, Purchase, believable};
use crate::upstream::{Billing, Upstream};
use crate::wire::{Progress, Usage};

/// An attempt that was, or may have been, paid for.
#[derive(Clone, Debug)]
pub struct Charge {
    pub upstream: Arc<Upstream>,
    pub progress: Progress,
    pub billing: Billing,
    /// The price that a budget went by, for want of a real one.
    pub inferred: Option<Arc<Price>>,
    /// What a budget is charged if there is no price at all.
    pub stand_in: Option<Arc<Price>>,
    /// The likely cost by which a budget has judged a retry. Raising it later could pass the cap.
    pub fixed: Option<Usd>,
}

impl Charge {
    fn stand_in_cost(&self, usage: &Usage) -> Usd {
        self.stand_in.as_ref().and_then(|price| price.cost_of(usage)).unwrap_or_default()
    }
}

#[derive(Debug)]
pub struct Bill<'a> {
    pub pricing: &'a Pricing,
    pub model: &'a str,
    pub at: Timestamp,
    pub estimated_input: u64,
}

impl Bill<'_> {
    /// `answer` is the attempt that committed. The `unanswered` failed or are still under way, and
    /// may have run.
    pub fn write_into<'c>(
        &self,
        record: &mut Record,
        answer: Option<&Charge>,
        unanswered: impl Iterator<Item = &'c Charge> + Clone,
    ) {
        let answer = answer.map(|answer| {
            let (usage, is_estimate) = answer.progress.usage(self.estimated_input);
            let cost = self.cost(answer, usage);
            record.tokens = usage.tokens;
            record.reasoning_tokens = usage.reasoning;
            record.estimated = is_estimate || cost.is_some_and(|cost| cost.is_estimate);
            record.reported_cost_usd = answer.progress.reported_cost.and_then(believable);
            record.cost_usd = cost.map(|cost| cost.amount);
            record.cost_source = cost.map(|cost| cost.source);
            if cost.is_none() {
                record.stand_in_usd = answer.stand_in_cost(&usage);
            }
            (usage, record.cost_usd)
        });
        record.possibly_billed_usd =
            unanswered.clone().map(|charge| self.likely_cost(charge, answer)).sum();
        if record.possibly_billed_usd.is_none()
            && unanswered.clone().any(|it| it.stand_in.is_some())
        {
            record.stand_in_usd +=
                unanswered.map(|charge| self.budgeted_cost(charge, answer)).sum();
        }
    }

    /// What an attempt that did not answer takes of a budget.
    pub fn budgeted_cost(&self, charge: &Charge, answer: Option<(Usage, Option<Usd>)>) -> Usd {
        self.likely_cost(charge, answer).unwrap_or_else(|| {
            charge.stand_in_cost(&self.likely_usage(charge, answer.map(|(usage, _)| usage)))
        })
    }

    /// `answer` is what the attempt that answered used and cost.
    pub fn likely_cost(
        &self,
        charge: &Charge,
        answer: Option<(Usage, Option<Usd>)>,
    ) -> Option<Usd> {
        let usage = self.likely_usage(charge, answer.map(|(usage, _)| usage));
        (charge.fixed)
            .or_else(|| self.cost(charge, usage).map(|cost| cost.amount))
            .or_else(|| in_proportion(usage, answer?))
    }

    /// The attempt that answered had the same prompt, so its counts are the best guess there is.
    fn likely_usage(&self, charge: &Charge, answered: Option<Usage>) -> Usage {
        let (seen, is_estimate) = charge.progress.usage(self.estimated_input);
        match answered.filter(|_| is_estimate) {
            None => seen,
            Some(answered) if charge.billing == Billing::Answer => answered,
            Some(mut answered) => {
                answered.tokens.output = seen.tokens.output;
                Usage { reasoning: 0, web_searches: 0, ..answered }
            }
        }
    }

    pub fn item<'i>(&'i self, upstream: &'i Upstream) -> Item<'i> {
        Item {
            model: upstream.name_for(self.model).unwrap_or(self.model),
            alias: self.model,
            seller: upstream.seller(),
            at: self.at,
            inferred: None,
        }
    }

    fn cost(&self, charge: &Charge, usage: Usage) -> Option<Cost> {
        self.pricing.cost(&Purchase {
            item: Item { inferred: charge.inferred.as_deref(), ..self.item(&charge.upstream) },
            usage,
            service_tier: charge.progress.service_tier.as_deref(),
            reported: charge.progress.reported_cost,
        })
    }
}

/// For a model whose only price is what the upstream charged for the answer.
fn in_proportion(usage: Usage, (answered, cost): (Usage, Option<Usd>)) -> Option<Usd> {
    let count = |usage: Usage| Decimal::from(usage.tokens.prompt() + usage.tokens.output);
    believable((cost?.dollars() * count(usage)).checked_div(count(answered))?)
}
