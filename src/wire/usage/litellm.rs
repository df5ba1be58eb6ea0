//! What LiteLLM says of a call's price in its answer's headers.

use http::HeaderMap;
use rust_decimal::Decimal;

use crate::money::parse_dollars;
use crate::wire::Dialect;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LiteLlm {
    /// Dollars. A stream's headers leave before that is known.
    pub cost: Option<Decimal>,
    /// The name in its price list that answered, which after a fallback is not the one asked for.
    pub model_group: Option<String>,
    /// The provider's model behind that name, which the body hides.
    pub model: Option<String>,
    /// The id in its price list of the deployment that answered.
    pub deployment: Option<String>,
    pub markup: Markup,
    /// The markup is that of another model.
    pub markup_is_guess: bool,
    /// Version 1.95 leaves the cache out of the cost where a dialect counts that apart.
    pub may_omit_cache: bool,
}

/// How a reseller gets from a list price to what it charges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    pub fn read(headers: &HeaderMap, dialect: &dyn Dialect, is_stream: bool) -> Option<Self> {
        let text = |name: &str| headers.get(name)?.to_str().ok();
        let amount = |name: &str| text(name).and_then(parse_dollars);
        let cost = amount("x-litellm-response-cost").filter(|_| !is_stream);
        let [discount, added] =
            ["x-litellm-response-cost-discount-amount", "x-litellm-response-cost-margin-amount"]
                .map(|name| amount(name).unwrap_or_default());
        // What the margin was added to: on a stream nothing, which leaves the fee.
        let discounted = cost.map_or(Decimal::ZERO, |cost| (cost - added).max(Decimal::ZERO));
        let share = |part: Decimal, whole: Decimal| part.checked_div(whole).unwrap_or_default();
        let margin = amount("x-litellm-response-cost-margin-percent")
            .unwrap_or_else(|| share(added, discounted));
        let fee = added.saturating_sub(discounted.saturating_mul(margin));
        // The headers are floats, whose last digits are noise.
        let [discount, margin, fee] =
            [share(discount, discounted.saturating_add(discount)), margin, fee]
                .map(|number| number.round_dp(9).max(Decimal::ZERO));
        let read = Self {
            cost,
            model_group: text("x-litellm-model-group").map(str::to_owned),
            model: text("x-litellm-model-name").map(str::to_owned),
            deployment: text("x-litellm-model-id").map(str::to_owned),
            markup: Markup { discount, margin, fee },
            ..Self::default()
        };
        (read != Self::default())
            .then(|| Self { may_omit_cache: dialect.counts_cache_apart(), ..read })
    }
}
