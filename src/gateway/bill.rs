//! What a call's attempts add up to, in tokens and money.

use std::sync::Arc;

use jiff::Timestamp;
use rust_decimal::Decimal;

use crate::ledger::Record;
use crate::money::Usd;
use crate::pricing::{Cost, Pricing, Purchase, believable};
use crate::upstream::{Billing, Upstream};
use crate::wire::{Progress, Usage};

/// An attempt that was, or may have been, paid for.
#[derive(Clone, Debug)]
pub struct Charge {
    pub upstream: Arc<Upstream>,
    pub progress: Progress,
    pub billing: Billing,
}

#[derive(Debug)]
pub struct Bill<'a> {
    pub pricing: &'a Pricing,
    pub estimated_input: u64,
    /// The attempt that committed.
    pub answer: Option<&'a Charge>,
    /// Those that failed, or are still under way, and may have run.
    pub unanswered: Vec<&'a Charge>,
}

impl Bill<'_> {
    pub fn write_into(&self, record: &mut Record) {
        let (model, at) = (record.model.as_str(), record.started_at);
        let answer = self.answer.map(|answer| {
            let (usage, estimated) = answer.progress.usage(self.estimated_input);
            record.tokens = usage.tokens;
            record.reasoning_tokens = usage.reasoning;
            record.estimated = estimated;
            record.reported_cost_usd = answer.progress.reported_cost.and_then(believable);
            let cost = self.cost(answer, usage, model, at);
            record.cost_usd = cost.map(|cost| cost.amount);
            record.cost_source = cost.map(|cost| cost.source);
            (usage, record.cost_usd)
        });
        let likely_cost = |charge: &&Charge| {
            let usage = self.likely_usage(charge, answer.map(|(usage, _)| usage));
            let priced = self.cost(charge, usage, model, at).map(|cost| cost.amount);
            priced.or_else(|| in_proportion(usage, answer?))
        };
        record.possibly_billed_usd = self.unanswered.iter().map(likely_cost).sum();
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

    fn cost(&self, charge: &Charge, usage: Usage, model: &str, at: Timestamp) -> Option<Cost> {
        self.pricing.cost(&Purchase {
            model: charge.upstream.name_for(model).unwrap_or(model),
            alias: model,
            seller: charge.upstream.settings.url.without_query(),
            at,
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
