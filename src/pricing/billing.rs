//! All that pricing reads of a call, which its record keeps so that it can be priced again.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::cost::BilledUsage;
use super::{CostSource, Price, PricedModel};
use crate::money::Usd;
use crate::wire::{BillingDetails, Usage};

/// What a call's attempts were billed for. Stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct CallBilling {
    pub answer: Option<AttemptBilling>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unanswered: Vec<PossiblyBilled>,
    /// The part of the record's stand-in charge that is for the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_stand_in: Option<Usd>,
    /// How many more tokens should have been read from the cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed_tokens: Option<u64>,
}

/// An attempt that may have run without answering, and what it was taken to cost.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PossiblyBilled {
    #[serde(default)]
    pub upstream: String,
    pub billing: AttemptBilling,
    /// `None`: unpriced.
    pub cost: Option<(Usd, CostSource)>,
}

/// One attempt's model and usage, with all else that decides its cost.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct AttemptBilling {
    /// These three are as in [`PricedModel`]. The alias is left out where it is the model.
    pub seller: String,
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    pub usage: Usage,
    pub details: BillingDetails,
}

impl AttemptBilling {
    pub fn new(priced: PricedModel<'_>, usage: Usage, details: BillingDetails) -> Self {
        let alias = (priced.alias != priced.model).then(|| priced.alias.to_owned());
        Self {
            seller: priced.seller.to_owned(),
            model: priced.model.to_owned(),
            alias,
            usage,
            details,
        }
    }

    /// For a call that started `at` that time.
    pub fn billed<'a>(&'a self, at: Timestamp, inferred: Option<&'a Price>) -> BilledUsage<'a> {
        let Self { seller, model, alias, usage, details } = self;
        let litellm = details.litellm.as_deref();
        let priced = PricedModel {
            alias: alias.as_deref().unwrap_or(model),
            answered: details.answered_model(),
            listed_as: litellm.and_then(|it| it.model_group.as_deref()),
            deployment: litellm.and_then(|it| it.deployment.as_deref()),
            inferred,
            ..PricedModel::new(model, seller, at)
        };
        BilledUsage { priced, usage: *usage, details }
    }
}
