//! What LiteLLM says of a call's price in its answer's headers.

use http::HeaderMap;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{UsageReporting, is_default};
use crate::money::parse_amount;

/// The cost, model and markup that a LiteLLM proxy reports in an answer's headers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct LiteLlm {
    /// Dollars. A stream's headers leave before that is known.
    #[serde(skip_serializing_if = "is_default")]
    pub cost: Option<Decimal>,
    /// The name in its price list that answered, which after a fallback is not the one asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub model_group: Option<String>,
    /// The provider's model behind that name, which the body hides.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// The id in its price list of the deployment that answered.
    #[serde(skip_serializing_if = "is_default")]
    pub deployment: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub markup: Markup,
    /// The markup is that of another model.
    #[serde(skip_serializing_if = "is_default")]
    pub markup_is_guess: bool,
    /// Version 1.95 leaves the cache out of the cost where a dialect counts that apart.
    #[serde(skip_serializing_if = "is_default")]
    pub may_omit_cache: bool,
}

/// A reseller's discount, margin and fee, which lead from a list price to what it charges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Markup {
    /// A share of the list price.
    pub discount: Decimal,
    /// A share of what is left after the discount.
    pub margin: Decimal,
    /// Dollars a call.
    pub fee: Decimal,
}

impl Markup {
    pub fn apply(&self, dollars: Decimal) -> Decimal {
        let discounted = dollars.saturating_mul(Decimal::ONE - self.discount);
        discounted.saturating_mul(Decimal::ONE.saturating_add(self.margin)).saturating_add(self.fee)
    }
}

impl LiteLlm {
    /// `None` if the headers say nothing of it.
    pub fn read(
        headers: &HeaderMap,
        dialect: &dyn UsageReporting,
        is_stream: bool,
    ) -> Option<Self> {
        let text = |name: &str| headers.get(name)?.to_str().ok();
        let amount = |name: &str| text(name).and_then(parse_amount);
        let cost = amount("x-litellm-response-cost").filter(|_| !is_stream);
        let discount_amount = amount("x-litellm-response-cost-discount-amount").unwrap_or_default();
        let margin_amount = amount("x-litellm-response-cost-margin-amount").unwrap_or_default();

        // What the margin was added to: on a stream nothing, which leaves the fee.
        let discounted =
            cost.map_or(Decimal::ZERO, |cost| (cost - margin_amount).max(Decimal::ZERO));
        let share = |part: Decimal, whole: Decimal| part.checked_div(whole).unwrap_or_default();
        let margin = amount("x-litellm-response-cost-margin-percent")
            .unwrap_or_else(|| share(margin_amount, discounted));
        let fee = margin_amount.saturating_sub(discounted.saturating_mul(margin));
        let discount = share(discount_amount, discounted.saturating_add(discount_amount));

        // The headers are floats, whose last digits are noise.
        let round = |number: Decimal| number.round_dp(9).max(Decimal::ZERO);
        let read = Self {
            cost,
            model_group: text("x-litellm-model-group").map(str::to_owned),
            model: text("x-litellm-model-name").map(str::to_owned),
            deployment: text("x-litellm-model-id").map(str::to_owned),
            markup: Markup { discount: round(discount), margin: round(margin), fee: round(fee) },
            ..Self::default()
        };
        (read != Self::default())
            .then(|| Self { may_omit_cache: dialect.counts_cache_apart(), ..read })
    }
}
