//! What an answer says of its price, beside its counts.

use std::sync::Arc;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::{LiteLlm, Usage, is_default};
use crate::money::parse_amount;
use crate::wire::json::Json;

/// The longest that is kept of a model's name, a service tier and the like.
const MAX_NAME_LEN: usize = 256;

/// xAI's unit of cost is a ten-billionth of a dollar.
const TICK_DIGITS: u32 = 10;

/// What an answer says of its price, apart from its token counts. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct BillingDetails {
    /// Dollars, as the body reports them.
    #[serde(skip_serializing_if = "is_default")]
    pub cost: Option<Decimal>,
    /// As the body names it.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<Arc<str>>,
    #[serde(skip_serializing_if = "is_default")]
    pub terms: ServiceTerms,
    #[serde(skip_serializing_if = "is_default")]
    pub side_usage: Arc<[SideUsage]>,
    /// Something billable that no count measures.
    #[serde(skip_serializing_if = "is_default")]
    pub unmeasured: Option<EstimateReason>,
    #[serde(skip_serializing_if = "is_default")]
    pub litellm: Option<Arc<LiteLlm>>,
}

/// The ways of serving a call that change its rates.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default)]
pub struct ServiceTerms {
    #[serde(skip_serializing_if = "is_default")]
    pub service_tier: Option<Arc<str>>,
    #[serde(skip_serializing_if = "is_default")]
    pub speed: Option<Arc<str>>,
    #[serde(skip_serializing_if = "is_default")]
    pub region: Option<Arc<str>>,
}

/// Work that is billed beside the answer's own counts, such as a compaction or an advisor's turn.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct SideUsage {
    /// `None`: the one that answered.
    pub model: Option<Arc<str>>,
    pub usage: Usage,
}

/// Why a cost may differ from the provider's bill.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Deserialize,
    Serialize,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EstimateReason {
    /// Final counts never came.
    NoUsage,
    /// A response that runs in the background was never seen finished.
    Background,
    InferredPrice,
    /// The price is that of the model asked for, and another answered.
    AnsweredModel,
    /// A second model took part, whose price or share is not known.
    OtherModel,
    /// The price is that of the dearest deployment that may have answered.
    Deployment,
    ServiceTier,
    Speed,
    Region,
    CacheLifetime,
    Audio,
    Image,
    WebSearch,
    FileSearch,
    /// Code execution, or another tool that the provider runs for a fee.
    HostedTool,
    /// The upstream's margin is known only for another model.
    Margin,
    /// The upstream's own figure leaves out the cache, or may.
    ReportedCost,
    /// It was priced again from a record that has nothing but its counts of tokens.
    OldRecord,
}

impl ServiceTerms {
    /// The service tier, unless it is one of the names for the usual one.
    pub fn special_tier(&self) -> Option<&str> {
        let usual = ["auto", "default", "standard", "standard_only", "on_demand"];
        self.service_tier.as_deref().filter(|tier| !usual.contains(tier))
    }

    pub fn special_speed(&self) -> Option<&str> {
        self.speed.as_deref().filter(|speed| *speed != "standard")
    }

    pub fn special_region(&self) -> Option<&str> {
        self.region.as_deref().filter(|region| !matches!(*region, "global" | "not_available"))
    }

    /// An answer that does not say how it was served is taken to have been served as `asked`.
    /// Gives a reason as well, if that changes its rates.
    pub fn or_as_asked(&self, asked: &Self) -> (Self, Option<EstimateReason>) {
        let terms = Self {
            service_tier: self.service_tier.as_ref().or(asked.service_tier.as_ref()).cloned(),
            speed: self.speed.as_ref().or(asked.speed.as_ref()).cloned(),
            region: self.region.as_ref().or(asked.region.as_ref()).cloned(),
        };

        let reason = if terms.special_tier() != self.special_tier() {
            Some(EstimateReason::ServiceTier)
        } else if terms.special_speed() != self.special_speed() {
            Some(EstimateReason::Speed)
        } else {
            (terms.special_region() != self.special_region()).then_some(EstimateReason::Region)
        };
        (terms, reason)
    }

    pub(in crate::wire) fn read(&mut self, [tier, speed, region]: [Json<'_>; 3]) {
        update_name(&mut self.service_tier, tier);
        update_name(&mut self.speed, speed);
        update_name(&mut self.region, region);
    }
}

impl SideUsage {
    pub(in crate::wire) fn new(name: Json<'_>, usage: Usage) -> Self {
        let mut model = None;
        update_name(&mut model, name);
        Self { model, usage }
    }
}

impl BillingDetails {
    /// Reads what stands beside the usage in an answer or an event.
    pub(in crate::wire) fn read_model_and_tier(&mut self, model: Json<'_>, tier: Json<'_>) {
        update_name(&mut self.model, model);
        update_name(&mut self.terms.service_tier, tier);
    }

    /// Reads all of a usage object but its counts, in any dialect.
    pub(in crate::wire) fn read_usage(&mut self, usage: Json<'_>) {
        let [cost, is_byok, cost_details, ticks, tier, speed, region] = usage.fields([
            "cost",
            "is_byok",
            "cost_details",
            "cost_in_usd_ticks",
            "service_tier",
            "speed",
            "inference_geo",
        ]);
        self.terms.read([tier, speed, region]);
        self.read_fees(usage);

        let dollars = |amount: Json<'_>| parse_amount(amount.raw().trim_matches('"'));
        let mut cost = dollars(cost.get("total_cost").or(cost))
            .or_else(|| dollars(ticks)?.checked_mul(Decimal::new(1, TICK_DIGITS)));
        // On the user's own provider key, `cost` is only the router's fee.
        if is_byok.is_true()
            && let Some(provider_cost) = dollars(cost_details.get("upstream_inference_cost"))
        {
            cost = provider_cost.checked_add(cost.unwrap_or_default());
        }

        if cost.is_some_and(|cost| !cost.is_zero() || self.cost.is_none()) {
            self.cost = cost;
        }
    }

    /// Dollars, if the upstream said what it charged.
    pub fn reported_cost(&self) -> Option<Decimal> {
        self.cost.or_else(|| self.litellm.as_ref()?.cost)
    }

    /// The model that answered: the body's, unless that is an alias for one that the headers name.
    pub fn answered_model(&self) -> Option<&str> {
        let in_body = self.model.as_deref();
        let behind_alias = self.litellm.as_ref().filter(|it| it.model_group.as_deref() == in_body);
        behind_alias.and_then(|it| it.model.as_deref()).or(in_body)
    }

    pub(in crate::wire) fn mark_unmeasured(&mut self, reason: EstimateReason) {
        self.unmeasured.get_or_insert(reason);
    }

    /// Notes searches and hosted tools whose fees no count measures.
    fn read_fees(&mut self, usage: Json<'_>) {
        let [sources, queries, search_size, tools @ ..] = usage.fields([
            "num_sources_used",
            "num_search_queries",
            "search_context_size",
            "server_tool_use",
            "server_tool_use_details",
            "server_side_tool_usage_details",
        ]);

        if sources.count() > Some(0) || queries.count() > Some(0) || search_size.is_string() {
            self.mark_unmeasured(EstimateReason::WebSearch);
        }

        // These are free, or are counted with the tokens.
        let known = ["web_search", "web_fetch", "file_search", "tool_search", "mcp"];
        for tools in tools {
            tools.for_each_member(|tool, uses| {
                if uses.count() > Some(0) && !known.iter().any(|it| tool.starts_with(it)) {
                    self.mark_unmeasured(EstimateReason::HostedTool);
                }
            });
        }
    }
}

/// Stores a reported name, unless it is empty or known.
/// Streams repeat a name in every event, and some send an empty one at the end.
fn update_name(known: &mut Option<Arc<str>>, reported: Json<'_>) {
    let name = reported.text_start(MAX_NAME_LEN);
    if let Some(name) = name.filter(|name| !name.is_empty() && known.as_deref() != Some(name)) {
        *known = Some(name.into());
    }
}
