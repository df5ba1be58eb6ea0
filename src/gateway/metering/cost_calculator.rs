//! What a call's attempts add up to, in tokens and money.

use std::sync::Arc;

use jiff::Timestamp;
use rust_decimal::Decimal;

use crate::ledger::Record;
use crate::ledger::labels::to_label;
use crate::money::Usd;
use crate::pricing::{
    AttemptBilling, CallBilling, Cost, CostSource, PossiblyBilled, Price, PricedModel, Pricing,
    round_to_usd,
};
use crate::upstream::{Billing, Upstream};
use crate::wire::{AnswerProgress, BillingDetails, EstimateReason, RequestedUsage, Tokens, Usage};

/// An attempt that was, or may have been, paid for.
#[derive(Clone, Debug)]
pub struct BilledAttempt {
    pub upstream: Arc<Upstream>,
    /// As clients name it.
    pub model: String,
    pub progress: AnswerProgress,
    pub billing: Billing,
    /// A price inferred from an earlier reported cost, where the model has no known one.
    pub inferred: Option<Arc<Price>>,
    /// What a budget is charged if there is no price at all.
    pub stand_in: Option<Arc<Price>>,
    /// The least usage that a budget assumes for an attempt that was cut off, until an answer gives
    /// real counts.
    pub guess: Option<Tokens>,
}

impl BilledAttempt {
    fn stand_in_cost(&self, usage: &Usage) -> Usd {
        self.stand_in.as_ref().and_then(|price| price.charge_for(usage)).unwrap_or_default()
    }
}

/// Prices one call's attempts, and writes their tokens and cost into its record.
#[derive(Debug)]
pub struct CostCalculator<'a> {
    pub pricing: &'a Pricing,
    pub at: Timestamp,
    pub requested_usage: &'a RequestedUsage,
    /// For an attempt that reports none.
    pub estimated_prompt: Tokens,
    /// Otherwise nothing is known of what an attempt costs.
    pub is_metered: bool,
}

/// What the attempt that answered used and cost.
type AnswerCost = (Usage, Option<Usd>);

impl CostCalculator<'_> {
    /// `answer` is the attempt that committed. The `unanswered` failed or are still under way, and
    /// may have run.
    pub fn write_into<'c>(
        &self,
        record: &mut Record,
        answer: Option<&BilledAttempt>,
        mut unanswered: impl Iterator<Item = &'c BilledAttempt> + Clone,
    ) {
        if !self.is_metered {
            record.cost_usd = answer.is_none().then_some(Usd::ZERO);
            record.possibly_billed_usd = unanswered.next().is_none().then_some(Usd::ZERO);
            return;
        }

        let answer_billing = answer.map(|answer| self.write_answer(record, answer));
        let answer = answer_billing.as_ref().map(|it| (it.usage, record.cost_usd));
        let failed: Vec<_> =
            unanswered.clone().map(|it| self.possibly_billed(it, answer)).collect();
        record.possibly_billed_usd = failed.iter().map(|it| Some(it.cost?.0)).sum();
        record.billing = (answer.is_some() || !failed.is_empty()).then(|| {
            Arc::new(CallBilling {
                answer: answer_billing,
                unanswered: failed,
                answer_stand_in: Some(record.stand_in_usd).filter(|it| *it > Usd::ZERO),
                missed_tokens: None,
            })
        });

        if record.possibly_billed_usd.is_none()
            && unanswered.clone().any(|it| it.stand_in.is_some())
        {
            record.stand_in_usd +=
                unanswered.map(|attempt| self.budgeted_cost(attempt, answer)).sum();
        }
    }

    fn write_answer(&self, record: &mut Record, answer: &BilledAttempt) -> AttemptBilling {
        let details = &answer.progress.details;
        let (mut usage, lacks_usage) = self.seen_usage(answer);
        let mut reason = lacks_usage.then_some(EstimateReason::NoUsage);
        if self.continues_in_background(answer) {
            usage.tokens.output = self.pricing.max_output(
                self.priced_model(&answer.upstream, &answer.model),
                self.requested_usage,
            );
            reason = Some(EstimateReason::Background);
        }

        let billing = self.billing(answer, usage);
        let cost = self.cost(answer, &billing);
        record.answered_model = details.answered_model().map(to_label);
        record.tokens = usage.tokens;
        details.side_usage.iter().for_each(|side| record.tokens += side.usage.tokens);
        record.reasoning_tokens = usage.reasoning;
        record.estimated_because = reason.or(cost.and_then(|cost| cost.estimated_because));
        record.estimated = record.estimated_because.is_some();
        record.reported_cost_usd = details.reported_cost().and_then(round_to_usd);

        record.cost_usd = cost.map(|cost| cost.amount);
        record.cost_source = cost.map(|cost| cost.source);
        if cost.is_none() {
            record.stand_in_usd =
                answer.stand_in_cost(&Usage { quantity: usage.quantity, ..record.tokens.into() });
        }
        billing
    }

    /// The attempt's usage, and whether any of it had to be estimated.
    fn seen_usage(&self, attempt: &BilledAttempt) -> (Usage, bool) {
        match self.requested_usage.quantity {
            Some(expected) => attempt.progress.usage_with_quantity(expected),
            None => attempt.progress.usage(self.estimated_prompt),
        }
    }

    /// Whether the model goes on with this answer in the background.
    pub fn continues_in_background(&self, answer: &BilledAttempt) -> bool {
        self.requested_usage.is_background && !answer.progress.is_concluded
    }

    /// What an attempt that did not answer takes of a budget.
    pub fn budgeted_cost(&self, attempt: &BilledAttempt, answer: Option<AnswerCost>) -> Usd {
        let PossiblyBilled { billing, cost, .. } = self.possibly_billed(attempt, answer);
        cost.map_or_else(|| attempt.stand_in_cost(&billing.usage), |(amount, _)| amount)
    }

    fn possibly_billed(
        &self,
        attempt: &BilledAttempt,
        answer: Option<AnswerCost>,
    ) -> PossiblyBilled {
        let usage = self.likely_usage(attempt, answer.map(|(usage, _)| usage));
        let billing = self.billing(attempt, usage);
        let prorated = || Some((prorated_cost(usage, answer?)?, CostSource::Inferred));
        let cost = self.cost(attempt, &billing).map(|it| (it.amount, it.source)).or_else(prorated);
        PossiblyBilled { upstream: attempt.upstream.name.clone(), billing, cost }
    }

    /// Estimates what an attempt that did not answer has used. The attempt that answered had the
    /// same prompt, so its counts are the best guess there is.
    fn likely_usage(&self, attempt: &BilledAttempt, answered: Option<Usage>) -> Usage {
        let (seen, is_estimate) = self.seen_usage(attempt);
        match answered {
            _ if !is_estimate => seen,
            // A guess is in the tokens of a conversation.
            _ if seen.quantity.is_some() => answered.unwrap_or(seen),
            None => attempt.guess.map_or(seen, |guess| {
                let output = guess.output.max(seen.tokens.output);
                let longer =
                    if guess.prompt() > seen.tokens.prompt() { guess.into() } else { seen };
                longer.prompt_with_output(output)
            }),
            Some(answered) if attempt.billing == Billing::Answer => answered,
            Some(answered) => answered.prompt_with_output(seen.tokens.output),
        }
    }

    pub fn priced_model<'i>(&self, upstream: &'i Upstream, model: &'i str) -> PricedModel<'i> {
        let sent = upstream.name_for(model).unwrap_or(model);
        PricedModel {
            alias: if upstream.renames_by_pattern(model) { sent } else { model },
            ..PricedModel::new(sent, upstream.price_source_url(), self.at)
        }
    }

    fn cost(&self, attempt: &BilledAttempt, billing: &AttemptBilling) -> Option<Cost> {
        self.pricing.cost(&billing.billed(self.at, attempt.inferred.as_deref()))
    }

    /// All that decides what `attempt` costs.
    fn billing(&self, attempt: &BilledAttempt, usage: Usage) -> AttemptBilling {
        let reported = &attempt.progress.details;
        let (terms, unconfirmed) = reported.terms.or_as_asked(&self.requested_usage.terms);
        let unknown_lifetime =
            attempt.progress.has_unknown_cache_lifetime(self.requested_usage.has_long_cache);
        let unmeasured = (reported.unmeasured.or(self.requested_usage.unmeasured).or(unconfirmed))
            .or(unknown_lifetime.then_some(EstimateReason::CacheLifetime));

        let details = BillingDetails { terms, unmeasured, ..reported.clone() };
        AttemptBilling::new(self.priced_model(&attempt.upstream, &attempt.model), usage, details)
    }
}

/// For a model whose only price is what the upstream charged for the answer.
fn prorated_cost(usage: Usage, (answered, cost): AnswerCost) -> Option<Usd> {
    let count = |usage: Usage| Decimal::from(usage.tokens.prompt() + usage.tokens.output);
    round_to_usd((cost?.dollars() * count(usage)).checked_div(count(answered))?)
}
