//! What is kept of a call. No field may hold a prompt, an answer, a credential or an error message.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::diagnosis::{CacheMiss, Ending, StoppingBudget};
use super::labels::Tags;
use crate::money::Usd;
use crate::pricing::{CallBilling, CostSource};
use crate::wire::{EstimateReason, Tokens};

/// One call, as the ledger keeps it. Journals hold it as JSON, so a new field needs a default.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Record {
    /// The gateway's own; sorts by time.
    pub id: String,
    pub outcome: Outcome,
    /// The code with which the gateway itself ended the call, as for a budget.
    pub refusal: Option<String>,
    /// The budget that refused it. `None` also in a record that is older than this field.
    pub stopped_by: Option<StoppingBudget>,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    /// From the call's start until its answer began.
    pub first_token_ms: Option<u32>,
    /// How long it waited for an upstream: in line, for a rate limit, or in backoff.
    pub queued_ms: u32,
    #[serde(flatten)]
    pub session: Session,
    /// The gateway key's name.
    pub key: Option<String>,
    pub tags: Tags,
    pub endpoint: String,
    /// The model that answered, or was tried last, as clients name it.
    pub model: String,
    /// The model that the request named, if a fallback or `--model` took its place.
    pub requested_model: Option<String>,
    pub streamed: bool,
    /// The agent made it for a title, a summary or a memory.
    #[serde(default)]
    pub side_call: bool,
    /// What the client got, if it stayed for one.
    pub status: Option<u16>,
    /// Empty if there was no attempt.
    pub upstream: String,
    /// The name that was sent, if that is not the one in the request.
    pub upstream_model: Option<String>,
    /// The dialect in which the request was sent. `None` if none was, or in an older record.
    pub upstream_dialect: Option<String>,
    /// What the request lost on its way, by name.
    #[serde(default)]
    pub dropped_fields: Vec<String>,
    /// The tuning parameters that were mended, by name.
    #[serde(default)]
    pub repairs: Vec<String>,
    /// The name that the answer gave.
    pub answered_model: Option<String>,
    pub upstream_request_id: Option<String>,
    /// Several upstreams could have taken it, so its session stays with the one that answered.
    #[serde(skip)]
    pub had_choice: bool,
    /// What a later call may give as its `previous_response_id`.
    pub response_id: Option<String>,
    /// In the order in which they ended.
    pub attempts: Vec<AttemptRecord>,
    pub rules: Vec<String>,
    pub observed_rules: Vec<String>,
    /// The rules that fired, but whose holdout has this session.
    #[serde(default)]
    pub withheld_rules: Vec<String>,
    /// Whether the upstream was asked to drop signed thinking that it had rejected.
    pub thinking_dropped: bool,
    pub tokens: Tokens,
    /// The part of `tokens.output` that was reasoning.
    pub reasoning_tokens: u64,
    pub cache_miss: Option<CacheMiss>,
    /// `None`: unpriced.
    pub cost_usd: Option<Usd>,
    pub cost_source: Option<CostSource>,
    pub reported_cost_usd: Option<Usd>,
    pub estimated: bool,
    /// `None` also in an estimated record that is older than this field.
    pub estimated_because: Option<EstimateReason>,
    /// The likely cost of failed attempts that may have run. `None`: there are some, unpriced.
    pub possibly_billed_usd: Option<Usd>,
    /// What a budget was charged for the attempts that have no price. It is in no report's total.
    pub stand_in_usd: Usd,
    /// `None` if nothing was billed or metered, and in an older record.
    #[serde(skip)]
    pub billing: Option<Arc<CallBilling>>,
}

impl Record {
    /// The codes of the refusals that reports tell apart.
    pub const BUDGET_EXCEEDED: &str = "budget_exceeded";
    pub const BUDGET_BUSY: &str = "budget_busy";
    pub const MODEL_UNPRICED: &str = "model_unpriced";
    pub const ROUTE_NOT_METERED: &str = "route_not_metered";
    pub const CANNOT_TRANSLATE: &str = "cannot_translate";
    pub const LOOP_DETECTED: &str = "loop_detected";

    /// Never below zero, whatever the clock did meanwhile.
    pub fn duration_ms(&self) -> u64 {
        self.ended_at.duration_since(self.started_at).as_millis().try_into().unwrap_or_default()
    }

    /// An attempt failed, and the client got a whole answer all the same.
    pub fn was_rescued(&self) -> bool {
        self.outcome == Outcome::Ok && self.absorbed_failures() > 0
    }

    /// Failures of the upstream's that came before the last attempt.
    pub fn absorbed_failures(&self) -> usize {
        let earlier = self.attempts.iter().rev().skip(1);
        earlier
            .filter(|it| it.failure.as_ref().is_some_and(|it| !it.is_caused_by_gateway()))
            .count()
    }

    /// It broke off, or failed for a cause that a retry might have mended.
    pub fn was_lost(&self) -> bool {
        let last_failure = self.attempts.last().and_then(|attempt| attempt.failure.as_ref());
        let is_final = last_failure.is_some_and(FailureRecord::is_final);
        self.outcome == Outcome::Broken || (self.outcome == Outcome::Failed && !is_final)
    }

    /// The upstream gave an error that no retry would mend, or the call could not be translated.
    pub fn was_rejected(&self) -> bool {
        self.ending() == Ending::Rejected
    }

    /// How its session ends, if this is the last call.
    pub fn ending(&self) -> Ending {
        match (self.outcome, self.refusal.as_deref()) {
            (Outcome::Ok | Outcome::Running, _) => Ending::Answered,
            (Outcome::Refused, Some(Self::LOOP_DETECTED)) => Ending::Loop,
            (Outcome::Refused, Some(Self::CANNOT_TRANSLATE)) => Ending::Rejected,
            (Outcome::Refused, _) => Ending::Budget,
            (Outcome::Failed | Outcome::Broken, _) if self.was_lost() => Ending::Failed,
            (Outcome::Failed | Outcome::Broken, _) => Ending::Rejected,
            (Outcome::Abandoned, _) => Ending::Abandoned,
            (Outcome::Interrupted, _) => Ending::Interrupted,
        }
    }

    /// An answer came, and its tokens are the upstream's own count.
    pub fn has_reported_usage(&self) -> bool {
        use EstimateReason::{Background, NoUsage};
        self.first_token_ms.is_some()
            && !matches!(self.estimated_because, Some(NoUsage | Background))
    }

    /// What counts against a budget.
    pub fn spend(&self) -> Usd {
        self.cost_usd.into_iter().chain(self.possibly_billed_usd).sum::<Usd>() + self.stand_in_usd
    }
}

/// How a call ended, or that it is still running.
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
pub enum Outcome {
    /// In flight: the record holds what the call would count as if its process died now.
    Running,
    /// The answer was whole.
    Ok,
    /// No answer began, and the client got an error.
    Failed,
    /// A budget or a loop allowed no attempt or no further one, or the call could not be translated.
    Refused,
    /// The answer began, and ended in an error event.
    Broken,
    /// The client left first.
    Abandoned,
    /// The gateway stopped or died first.
    Interrupted,
}

/// The session that a call belongs to.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Session {
    #[serde(rename = "session")]
    pub id: String,
    /// The same id under another owner is another session.
    pub owner: String,
    #[serde(rename = "session_source")]
    pub source: SessionSource,
    /// The id that the calling subagent gave itself.
    pub subagent: Option<String>,
    #[serde(skip)]
    pub fingerprint: Option<String>,
}

/// Where a call's session id came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SessionSource {
    Header,
    Prefix,
    Run,
    Agent,
    Fingerprint,
}

/// One attempt at an upstream. Stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct AttemptRecord {
    pub upstream: String,
    /// From the call's start.
    pub start_ms: u32,
    pub duration_ms: u32,
    /// The upstream's, if its headers arrived.
    pub status: Option<u16>,
    /// `None` for an attempt that answered, or that was still under way when the call ended.
    pub failure: Option<FailureRecord>,
    /// The ids that the upstream gave it, in its headers and in its answer.
    #[serde(default)]
    pub upstream_ids: Vec<String>,
}

/// Why an attempt failed, without any message of the upstream.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct FailureRecord {
    pub class: String,
    pub kind: String,
    /// The upstream's name for the error.
    pub code: Option<String>,
    #[serde(rename = "type", default)]
    pub error_type: Option<String>,
    /// The member of the request that the upstream blamed.
    #[serde(default)]
    pub param: Option<String>,
    pub possibly_billed: bool,
}

impl FailureRecord {
    /// The kind of an attempt that the gateway's own edit made fail.
    pub const EDIT_REFUSED: &str = "mended";
    /// The kinds of one that was closed since another answered: a later one, or an earlier one.
    pub const STALLED: &str = "stalled";
    pub const HEDGE_LOST: &str = "outrun";

    /// Without the gateway there would have been no such failure.
    pub fn is_caused_by_gateway(&self) -> bool {
        matches!(&*self.kind, Self::EDIT_REFUSED | Self::HEDGE_LOST)
    }

    /// No retry could have mended it.
    pub fn is_final(&self) -> bool {
        self.class == "final"
    }
}
