//! One change to a request's tuning, and how it is made.

use crate::translate::json::JsonNode;
use crate::wire::Json;

/// A member of a request, such as `temperature` or `reasoning.effort`.
pub type TuningParameter = &'static str;

/// A change to one tuning parameter, with the requests to which it applies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair {
    pub parameter: TuningParameter,
    pub(super) change: TuningChange,
    pub(super) scope: RepairScope,
}

/// The requests to which a repair applies. Another client's may be sound as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RepairScope {
    /// Only where the parameter has this JSON.
    pub only_value: Option<String>,
    /// Only where this parameter is there too.
    pub only_beside: Option<TuningParameter>,
    /// Not where reasoning is turned off, since models take more parameters then.
    pub spares_reasoning_off: bool,
}

/// What is done to a parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TuningChange {
    Remove,
    Rename(TuningParameter),
    /// To this JSON.
    Set(String),
    LowerTo(u32),
}

impl Repair {
    /// The repaired request. `None` if this does not apply to it.
    pub fn apply(&self, body: &str) -> Option<Vec<u8>> {
        let request = Json::unchecked(body);
        let value = value_of(request, self.parameter);
        if value.is_null_or_absent() || !self.scope.holds(request, value) {
            return None;
        }

        let repaired = match &self.change {
            TuningChange::Remove => with(request, self.parameter, JsonNode::Absent),
            TuningChange::Rename(name) if !request.get(name).is_null_or_absent() => {
                with(request, self.parameter, JsonNode::Absent)
            }
            TuningChange::Rename(name) => {
                with(request, self.parameter, JsonNode::Absent).with(name, value)
            }
            TuningChange::Set(json) => with(request, self.parameter, JsonNode::raw(&**json)),
            TuningChange::LowerTo(limit) if value.count() > Some(*limit) => {
                with_limit(request, self.parameter, *limit)
            }
            TuningChange::LowerTo(_) => return None,
        };
        Some(repaired.to_bytes(body.len()))
    }
}

impl RepairScope {
    fn holds(&self, request: Json<'_>, value: Json<'_>) -> bool {
        self.only_value.as_ref().is_none_or(|only| only == value.raw())
            && self.only_beside.is_none_or(|other| !value_of(request, other).is_null_or_absent())
            && !(self.spares_reasoning_off && has_reasoning_off(request))
    }
}

pub fn has_reasoning_off(request: Json<'_>) -> bool {
    let [effort, reasoning, thinking] =
        request.fields(["reasoning_effort", "reasoning", "thinking"]);
    effort.or(reasoning.get("effort")).word() == "none" || thinking.get("type").word() == "disabled"
}

pub fn value_of<'a>(request: Json<'a>, parameter: &str) -> Json<'a> {
    parameter.split('.').fold(request, Json::get)
}

fn with<'a>(request: Json<'a>, parameter: TuningParameter, value: JsonNode<'a>) -> JsonNode<'a> {
    let members = JsonNode::members_of(request);
    match parameter.split_once('.') {
        Some((outer, inner)) => {
            members.with(outer, with(request.get(outer), inner, value).unless_empty())
        }
        None => members.with(parameter, value),
    }
}

/// A budget for thinking must stay below the limit.
fn with_limit(request: Json<'_>, parameter: TuningParameter, limit: u32) -> JsonNode<'_> {
    let lowered = with(request, parameter, JsonNode::Number(limit.into()));
    let thinking = request.get("thinking");
    if thinking.get("budget_tokens").count() < Some(limit) {
        return lowered;
    }
    lowered.with(
        "thinking",
        with(thinking, "budget_tokens", JsonNode::Number(u64::from(limit) * 4 / 5)),
    )
}
