//! What an answer has shown of its size and cost.

use std::sync::Arc;

use encoding_rs::UTF_8;

use super::dialect::Dialect;
use super::error::UpstreamError;
use super::json::Json;
use super::usage::{BillDetails, Counts, Tokens, Usage, estimate_tokens};

/// What is known of one attempt's answer so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Progress {
    pub details: BillDetails,
    /// The id by which a later request can go on from this answer, in a dialect that allows it.
    pub response_id: Option<Arc<str>>,
    pub(super) closing: AnswerEnd,
    pub(super) counts: Counts,
    /// Whether the model has stopped.
    pub is_concluded: bool,
    /// Whether a part of the answer has ended, and no other has begun.
    pub(super) is_between_parts: bool,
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
pub struct AnswerEnd {
    /// At least the last [`Progress::TEXT_KEPT`] bytes.
    pub(super) text: String,
    pub(super) first_call_id: Option<String>,
    /// It calls a tool, or was cut short by a limit.
    pub goes_on: bool,
    /// The model stopped of its own accord.
    pub(super) has_stopped: bool,
    /// It holds something that has no length, such as an image or hidden reasoning.
    pub(super) has_parts: bool,
}

impl AnswerEnd {
    pub fn add(&mut self, text: Json<'_>) {
        self.text.push_str(&text.text().unwrap_or_default());
        if self.text.len() > 2 * Progress::TEXT_KEPT {
            self.text = self
                .text
                .split_off(self.text.floor_char_boundary(self.text.len() - Progress::TEXT_KEPT));
        }
    }

    pub fn add_call(&mut self, id: Json<'_>) {
        self.goes_on = true;
        if self.first_call_id.is_none() {
            self.first_call_id = id.text_start(Progress::TEXT_KEPT).map(Into::into);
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

    /// What the client will send back of it: the id of its first tool call, or the end of its text.
    pub fn signature(&self) -> &str {
        self.closing.first_call_id.as_deref().unwrap_or(&self.closing.text)
    }

    /// All that its cost depends on, which is cheap to copy.
    pub fn without_text(&self) -> Self {
        let (details, response_id) = (self.details.clone(), self.response_id.clone());
        Self { details, response_id, closing: AnswerEnd::default(), ..*self }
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

    /// Whether it wrote to the cache for a time that is not known. `asked_for_long` is of the request.
    pub fn has_unknown_cache_lifetime(&self, asked_for_long: bool) -> bool {
        let is_unsaid = !self.counts.has_lifetimes && self.counts.usage().tokens.cache_write > 0;
        self.counts.has_unknown_lifetime || (asked_for_long && is_unsaid)
    }

    /// Whether its cost takes a price to tell, or to check.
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
}

/// An answer that is not streamed, read.
#[derive(Debug)]
pub enum WholeAnswer {
    Good(Progress),
    HoldsError(UpstreamError, Progress),
    Unreadable,
}

pub fn read_whole(dialect: &dyn Dialect, body: &[u8]) -> WholeAnswer {
    let (document, _) = UTF_8.decode_with_bom_removal(body);
    let Some((answer, kinds)) = Json::parse_object(&document, ["object", "type"]) else {
        return WholeAnswer::Unreadable;
    };
    let mut progress = Progress::default();
    // vLLM and some routers send the error's members at the top.
    let flat_error = kinds.iter().any(|kind| kind.raw() == r#""error""#).then_some(answer);
    match dialect.read_whole(answer, &mut progress).or_else(|| UpstreamError::read(flat_error?)) {
        Some(error) => WholeAnswer::HoldsError(error, progress),
        None => WholeAnswer::Good(progress),
    }
}
