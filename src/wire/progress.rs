//! What is known so far of an answer: its size, its usage and how it ends.

use std::sync::Arc;

use super::json::Json;
use super::usage::{BillingDetails, Quantity, ReportedCounts, Tokens, Usage, estimate_tokens};
use crate::text::start_of;

const MAX_ID_LEN: usize = 256;

/// What is known of one attempt's answer so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct AnswerProgress {
    pub details: BillingDetails,
    /// The id by which a later request can go on from this answer, in a dialect that allows it.
    pub response_id: Option<Arc<str>>,
    /// The answer's own id, in any other dialect.
    answer_id: Option<Arc<str>>,
    /// As far as the answer shows it.
    pub(super) quantity: Option<Quantity>,
    pub(super) end: AnswerEnd,
    pub(super) counts: ReportedCounts,
    /// Whether the model has stopped.
    pub is_concluded: bool,
    /// Whether a part of the answer has ended, and no other has begun.
    pub(super) is_between_parts: bool,
    /// Whether `counts` are more than an opening event's placeholders.
    pub(super) has_closing_counts: bool,
    /// Whether a block of reasoning or a hosted tool is open. Those may show nothing for minutes.
    pub has_silent_work: bool,
    /// The length of the text, reasoning and tool calls.
    pub(super) content_len: usize,
    /// One bit for each choice that has begun, and for each that has a finish reason.
    pub(super) choices_begun: u128,
    pub(super) choices_finished: u128,
}

/// An answer opens by saying what it came to, so this much of its start is kept too.
const OPENING_KEPT: usize = 512;

/// How an answer ends: the tail of its text, its first tool call, and why it stopped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AnswerEnd {
    /// The first [`OPENING_KEPT`] bytes, and at least the last [`AnswerProgress::TEXT_KEPT`].
    pub(super) text: String,
    pub(super) first_call_id: Option<String>,
    /// It calls a tool, or was cut short by a limit.
    pub continues_turn: bool,
    /// The model stopped of its own accord.
    pub(super) has_stopped: bool,
    /// It holds something that has no length, such as an image or hidden reasoning.
    pub(super) has_parts: bool,
}

impl AnswerEnd {
    pub fn add_text(&mut self, text: Json<'_>) {
        self.text.push_str(&text.text().unwrap_or_default());
        if self.text.len() > 2 * AnswerProgress::TEXT_KEPT {
            let kept_from =
                self.text.floor_char_boundary(self.text.len() - AnswerProgress::TEXT_KEPT);
            self.text.drain(self.text.floor_char_boundary(OPENING_KEPT)..kept_from);
            self.text.shrink_to(2 * AnswerProgress::TEXT_KEPT);
        }
    }

    pub fn add_call(&mut self, id: Json<'_>) {
        self.continues_turn = true;
        if self.first_call_id.is_none() {
            self.first_call_id = id.text_start(AnswerProgress::TEXT_KEPT).map(Into::into);
        }
    }

    pub fn clear_text(&mut self) {
        self.text.clear();
    }
}

impl AnswerProgress {
    pub const TEXT_KEPT: usize = 4096;

    /// Its text without the middle, if it hands the conversation back to the human.
    pub fn final_text(&self) -> Option<&str> {
        (!self.end.continues_turn).then_some(&self.end.text)
    }

    /// What the client will send back of it: the id of its first tool call, or the end of its text.
    pub fn signature(&self) -> &str {
        self.end.first_call_id.as_deref().unwrap_or(&self.end.text)
    }

    /// For a translated answer, whose client may get another id than the upstream gave.
    pub fn set_first_call_id(&mut self, id: &str) {
        self.end.first_call_id = Some(start_of(id, Self::TEXT_KEPT).to_owned());
    }

    /// A copy without the text, which is cheap and has all that the cost depends on.
    pub fn without_text(&self) -> Self {
        Self {
            details: self.details.clone(),
            response_id: self.response_id.clone(),
            answer_id: self.answer_id.clone(),
            end: AnswerEnd::default(),
            ..*self
        }
    }

    /// The usage, and whether any of it had to be estimated.
    pub fn usage(&self, estimated_prompt: Tokens) -> (Usage, bool) {
        let mut usage = self.counts.usage();
        let lacks_input = usage.tokens.prompt() == 0;
        let lacks_output = usage.tokens.output == 0 && self.content_len > 0;

        if lacks_input {
            usage.tokens += estimated_prompt;
        }
        if lacks_output || !self.counts_are_final() {
            usage.tokens.output = usage.tokens.output.max(estimate_tokens(self.content_len));
        }

        (usage, lacks_input || lacks_output || !self.counts_are_final())
    }

    /// The same, on a route that may be billed by a quantity. `expected` is what the request suggests.
    pub fn usage_with_quantity(&self, expected: Quantity) -> (Usage, bool) {
        let usage = Usage { quantity: self.quantity.or(Some(expected)), ..self.counts.usage() };
        let is_measured =
            self.quantity.is_some() || usage.has_tokens() || self.details.reported_cost().is_some();
        (usage, !is_measured)
    }

    /// The id under which the upstream may list it in an export.
    pub fn id(&self) -> Option<&str> {
        self.response_id.as_deref().or(self.answer_id.as_deref())
    }

    /// Keeps the first id that is not empty.
    pub(super) fn read_id(&mut self, id: Json<'_>) {
        if self.answer_id.is_none() {
            self.answer_id = id.text_start(MAX_ID_LEN).filter(|id| !id.is_empty()).map(Into::into);
        }
    }

    /// The usage, with a prompt no longer than the upstream said. Gemini is paid for writing a
    /// prompt to the cache and for reading it in the same call, but a client counts its context.
    pub fn usage_for_client(&self, estimated_prompt: Tokens) -> Usage {
        let (mut usage, _) = self.usage(estimated_prompt);
        if let prompt @ 1.. = self.counts.prompt.0 {
            let tokens = &mut usage.tokens;
            tokens.cache_write = tokens.cache_write.min(prompt.saturating_sub(tokens.cache_read));
        }
        usage
    }

    /// Whether it wrote to the cache for an unknown lifetime. `asked_for_long` says that the request
    /// asked for a long one.
    pub fn has_unknown_cache_lifetime(&self, asked_for_long: bool) -> bool {
        let is_unreported =
            !self.counts.has_lifetimes && self.counts.usage().tokens.cache_write > 0;
        self.counts.has_unknown_lifetime || (asked_for_long && is_unreported)
    }

    /// Whether its usage has a count of cached tokens, if only zero.
    pub fn has_cache_count(&self) -> bool {
        self.counts.has_cache_count
    }

    /// Whether a price is needed to work out its cost, or to check the reported one.
    pub fn needs_price(&self) -> bool {
        let may_omit_cache =
            self.details.litellm.is_some() && self.counts.usage().tokens.cached() > 0;
        may_omit_cache || self.details.reported_cost().is_none_or(|cost| cost.is_zero())
    }

    /// Whether its final counts may be all that is still to come.
    pub fn may_only_lack_usage(&self) -> bool {
        (self.is_concluded || self.is_between_parts) && !self.counts_are_final()
    }

    /// Whether the model is known to have produced anything, seen or unseen.
    pub fn has_output(&self) -> bool {
        self.content_len > 0
            || self.has_silent_work
            || self.end.has_parts
            || (self.counts_are_final() && self.counts.output.0 > 0)
    }

    /// Whether the model stopped of its own accord, and said nothing at all.
    pub fn is_blank(&self) -> bool {
        let end = &self.end;
        end.has_stopped && !end.continues_turn && !end.has_parts && self.content_len == 0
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
}
