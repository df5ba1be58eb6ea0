//! What an answer has shown of its size and cost.

use std::sync::Arc;

use rust_decimal::Decimal;

use super::dialect::Dialect;
use super::error::Reported;
use super::json::Json;
use super::usage::{Counts, Usage, estimate_tokens};
use crate::money::parse_dollars;
use crate::text::lossy;

/// What is known of one attempt's answer so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Dollars, if the upstream said what it charged.
    pub reported_cost: Option<Decimal>,
    pub service_tier: Option<Arc<str>>,
    /// The id by which a later request can go on from this answer, in a dialect that allows it.
    pub response_id: Option<Arc<str>>,
    pub(super) closing: Closing,
    pub(super) counts: Counts,
    /// Whether the model has stopped.
    pub(super) is_concluded: bool,
    /// Whether `counts` are more than an opening event's placeholders.
    pub(super) has_closing_counts: bool,
    /// Whether a block of reasoning or a hosted tool is open. Those may show nothing for minutes.
    pub is_working_unseen: bool,
    /// The length of the text, reasoning and tool calls.
    pub(super) content_len: usize,
    /// One bit for each choice that has begun, and for each that has a finish reason.
    pub(super) choices_begun: u128,
    pub(super) choices_finished: u128,
}

/// How an answer ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Closing {
    /// At least the last [`Progress::TEXT_KEPT`] bytes.
    pub(super) text: String,
    /// It calls a tool, or was cut short by a limit.
    pub goes_on: bool,
    /// The model stopped of its own accord.
    pub(super) has_stopped: bool,
    /// It holds something that has no length, such as an image or hidden reasoning.
    pub(super) has_parts: bool,
}

impl Closing {
    pub fn add(&mut self, text: Json<'_>) {
        self.text.push_str(&text.text().unwrap_or_default());
        if self.text.len() > 2 * Progress::TEXT_KEPT {
            self.text = self
                .text
                .split_off(self.text.floor_char_boundary(self.text.len() - Progress::TEXT_KEPT));
        }
    }

    pub fn clear_text(&mut self) {
        self.text.clear();
    }
}

impl Progress {
    pub const TEXT_KEPT: usize = 4096;

    /// The end of its text, if it hands the conversation back to the human.
    pub fn final_text(&self) -> Option<&str> {
        (!self.closing.goes_on).then_some(&self.closing.text)
    }

    /// All that its cost depends on, which is cheap to copy.
    pub fn without_text(&self) -> Self {
        let (service_tier, response_id) = (self.service_tier.clone(), self.response_id.clone());
        Self { service_tier, response_id, closing: Closing::default(), ..*self }
    }

    /// The usage, and whether any of it had to be estimated.
    pub fn usage(&self, estimated_input: u64) -> (Usage, bool) {
        let mut usage = self.counts.usage();
        let lacks_input = usage.tokens.prompt() == 0;
        let lacks_output = usage.tokens.output == 0 && self.content_len > 0;
        if lacks_input {
            usage.tokens.input = estimated_input;
        }
        if lacks_output || !self.counts_are_final() {
            usage.tokens.output = usage.tokens.output.max(estimate_tokens(self.content_len));
        }
        (usage, lacks_input || lacks_output || !self.counts_are_final())
    }

    /// Whether the model is known to have produced anything, seen or unseen.
    pub fn has_output(&self) -> bool {
        self.content_len > 0
            || self.is_working_unseen
            || self.closing.has_parts
            || (self.counts_are_final() && self.counts.output.0 > 0)
    }

    /// Whether the model stopped of its own accord, and said nothing at all.
    pub fn is_blank(&self) -> bool {
        let closing = &self.closing;
        closing.has_stopped && !closing.goes_on && !closing.has_parts && self.content_len == 0
    }

    fn counts_are_final(&self) -> bool {
        self.is_concluded && self.has_closing_counts
    }

    /// Marks the answer as over, in a dialect that sends no placeholder counts.
    pub(super) fn conclude(&mut self) {
        self.is_concluded = true;
        self.has_closing_counts = true;
    }

    /// Whether every choice has its finish reason, which makes a chat stream whole.
    pub(super) fn is_finished(&self) -> bool {
        self.choices_finished != 0 && self.choices_begun == self.choices_finished
    }

    /// Reads the cost that routers put in a usage object, in any dialect.
    pub(super) fn read_cost(&mut self, usage: Json<'_>) {
        let [cost, own_key, details] = usage.fields(["cost", "is_byok", "cost_details"]);
        let dollars = |amount: Json<'_>| parse_dollars(amount.raw().trim_matches('"'));
        let mut cost = dollars(cost);
        // On the user's own provider key, `cost` is only the router's fee.
        if own_key.is_true()
            && let Some(providers) = dollars(details.get("upstream_inference_cost"))
        {
            cost = providers.checked_add(cost.unwrap_or_default());
        }
        if cost.is_some_and(|cost| !cost.is_zero() || self.reported_cost.is_none()) {
            self.reported_cost = cost;
        }
    }

    pub(super) fn read_service_tier(&mut self, tier: Json<'_>) {
        if let Some(tier) = tier.text().filter(|tier| self.service_tier.as_deref() != Some(tier)) {
            self.service_tier = Some(tier.into());
        }
    }
}

/// An answer that is not streamed, read.
#[derive(Debug)]
pub enum WholeAnswer {
    Good(Progress),
    HoldsError(Reported, Progress),
    Unreadable,
}

pub fn read_whole(dialect: &dyn Dialect, body: &[u8]) -> WholeAnswer {
    let body = lossy(body);
    let document = body.trim_start_matches('\u{feff}');
    let Some((answer, kinds)) = Json::parse_object(document, ["object", "type"]) else {
        return WholeAnswer::Unreadable;
    };
    let mut progress = Progress::default();
    // vLLM and some routers send the error's members at the top.
    let flat_error = kinds.iter().any(|kind| kind.raw() == r#""error""#).then_some(answer);
    match dialect.read_whole(answer, &mut progress).or_else(|| Reported::read(flat_error?)) {
        Some(error) => WholeAnswer::HoldsError(error, progress),
        None => WholeAnswer::Good(progress),
    }
}
