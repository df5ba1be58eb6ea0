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
    /// Only where the parameter has this JSON, since another client's value may be sound.
    pub(super) only_value: Option<String>,
    /// Only where this parameter is there too.
    pub(super) only_beside: Option<TuningParameter>,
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
        let applies = !value.is_null_or_absent()
            && self.only_value.as_ref().is_none_or(|only| only == value.raw())
            && self.only_beside.is_none_or(|other| !value_of(request, other).is_null_or_absent());
        if !applies {
            return None;
        }

        let repaired = match &self.change {
            TuningChange::Remove => with(request, self.parameter, JsonNode::Absent),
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
