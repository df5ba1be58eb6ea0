//! OpenAI's chat completions. Completions and embeddings answer in the same shapes.

mod assemble;

pub use assemble::assemble;
use serde_json::{Map, Value};

use super::{Dialect, EventMeaning};
use crate::wire::conversation::{History, HistoryItem};
use crate::wire::error::UpstreamError;
use crate::wire::json::{self, Json};
use crate::wire::progress::{AnswerEnd, AnswerProgress};
use crate::wire::sse::Event;
use crate::wire::usage::{EstimateReason, UsageReporting};

const BODY_KEYS: [&str; 8] =
    ["error", "choices", "usage", "service_tier", "model", "x_groq", "usage_breakdown", "id"];

const USAGE_KEYS: [&str; 4] =
    ["prompt_tokens", "completion_tokens", "prompt_tokens_details", "completion_tokens_details"];

/// The dialect of OpenAI's chat completions.
#[derive(Debug)]
pub struct Chat;

impl UsageReporting for Chat {
    fn streams_usage_on_request(&self) -> bool {
        true
    }
}

impl Dialect for Chat {
    fn name(&self) -> &'static str {
        "chat"
    }

    fn provider(&self) -> &'static str {
        "openai"
    }

    fn output_limit_keys(&self) -> &'static [&'static str] {
        &["max_tokens", "max_completion_tokens"]
    }

    fn empty_event(&self) -> &'static str {
        concat!(
            r#"data: {"id":"","object":"chat.completion.chunk","created":0,"model":"","#,
            r#""choices":[{"index":0,"delta":{},"finish_reason":null}]}"#,
            "\n\n"
        )
    }

    fn shows_hosted_tools(&self) -> bool {
        false
    }

    fn read_item<'a>(&self, item: HistoryItem<'a>, history: &mut History<'a>) {
        if item.role.raw() == r#""tool""# {
            return history.add_result(item.call_id, None, item.content);
        }

        history.add_message(item.role, item.content);
        item.tool_calls.for_each(["id", "function", "custom"], |[id, function, custom]| {
            let [name, arguments, input] =
                function.or(custom).fields(["name", "arguments", "input"]);
            history.add_call(id, name, arguments.or(input));
        });
    }

    fn read_event(&self, event: &Event<'_>, progress: &mut AnswerProgress) -> EventMeaning {
        if event.data.trim() == "[DONE]" {
            // Several upstreams send this after a failure too, so it proves nothing alone.
            return if progress.is_concluded { EventMeaning::End } else { EventMeaning::EarlyEnd };
        }

        let body = json::read_object(&event.data, BODY_KEYS).unwrap_or_default();
        let [error, all_choices, usage, ..] = body;
        let finished_before = progress.choices_finished;
        let len_before = progress.content_len;
        let choices = read_body(body, progress);

        // Snowflake sends no finish reason, but closes with a chunk of nothing but usage.
        let closes_with_usage = progress.choices_finished == 0
            && progress.content_len > 0
            && usage.get("completion_tokens").count() > Some(0)
            && !all_choices.raw().contains('{');
        progress.is_concluded = progress.is_finished() || closes_with_usage;
        // Running totals that more content has followed are no longer the whole count.
        progress.has_closing_counts =
            choices.have_usage || (progress.has_closing_counts && !choices.have_content);

        if let Some(error) = UpstreamError::read(error) {
            EventMeaning::Error { error, raised: true }
        } else if let Some(error) = choices.error.or_else(|| UpstreamError::from_error_event(event))
        {
            EventMeaning::Error { error, raised: false }
        } else if choices.have_content || progress.choices_finished != finished_before {
            let [text, others @ ..] = choices.last_strings;
            EventMeaning::of_content(progress.content_len - len_before, text, &others)
        } else if usage.is_object() && are_blank_choices(all_choices, progress.is_finished()) {
            EventMeaning::OnlyUsage
        } else {
            EventMeaning::Nothing
        }
    }

    fn read_whole(&self, answer: Json<'_>, progress: &mut AnswerProgress) -> Option<UpstreamError> {
        let body @ [error, ..] = answer.fields(BODY_KEYS);
        let choices = read_body(body, progress);
        progress.conclude();
        UpstreamError::read(error).or(choices.error)
    }
}

/// What the choices of one chunk or answer held.
#[derive(Default)]
struct ChatChoices<'a> {
    have_content: bool,
    /// In the choices or beside them.
    have_usage: bool,
    error: Option<UpstreamError>,
    /// The last choice's text, its reasoning under either name, and its last call's arguments.
    last_strings: [Json<'a>; 4],
}

fn read_body<'a>(body: [Json<'a>; 8], progress: &mut AnswerProgress) -> ChatChoices<'a> {
    let [_, choices, mut usage, tier, model, groq, breakdown, id] = body;
    progress.read_id(id);
    let [groq_usage, groq_breakdown] = groq.fields(["usage", "usage_breakdown"]);
    usage = usage.or(groq_usage);
    progress.details.read_model_and_tier(model, tier);
    if breakdown.or(groq_breakdown).get("models").raw().contains('{') {
        progress.details.mark_unmeasured(EstimateReason::OtherModel);
    }

    let mut found = ChatChoices::default();
    let keys = ["index", "delta", "message", "text", "finish_reason", "error", "usage"];
    choices.for_each(keys, |[index, delta, message, text, finish, error, choice_usage]| {
        usage = usage.or(choice_usage);
        let (len, is_content, strings) = read_message(delta.or(message), &mut progress.end);
        found.last_strings = strings;
        progress.content_len += len + text.text_len();

        let choice_bit = 1 << (index.count().unwrap_or(0) % u128::BITS);
        let has_begun = is_content || text.text_len() > 0;
        if has_begun || delta.raw().contains(r#""role""#) {
            progress.choices_begun |= choice_bit;
        }
        found.have_content |= has_begun;

        found.error = found.error.take().or_else(|| UpstreamError::read(error));
        match finish.text().as_deref() {
            None | Some("") => {}
            Some(reason) if UpstreamError::is_failure_reason(reason) => {
                found.error.get_or_insert_with(|| UpstreamError::of_finish_reason(reason));
            }
            Some(reason) => {
                // Of several choices, none is known to be the answer.
                progress.end.continues_turn |= reason != "stop" || choice_bit != 1;
                progress.end.has_stopped = true;
                progress.choices_begun |= choice_bit;
                progress.choices_finished |= choice_bit;
            }
        }
    });

    found.have_usage = usage.is_object();
    if found.have_usage {
        progress.counts.read_openai(usage, USAGE_KEYS);
        progress.details.read_usage(usage);
    }
    found
}

/// The length of what a delta or message says, whether it says anything, and its strings as
/// [`ChatChoices`] has them.
fn read_message<'a>(message: Json<'a>, end: &mut AnswerEnd) -> (usize, bool, [Json<'a>; 4]) {
    let [content, refusal, reasoning, reasoning_content, calls, function, audio, images] = message
        .fields([
            "content",
            "refusal",
            "reasoning",
            "reasoning_content",
            "tool_calls",
            "function_call",
            "audio",
            "images",
        ]);

    let mut last_arguments = Json::default();
    let mut call_len = |function: Json<'a>| {
        let [name, arguments] = function.fields(["name", "arguments"]);
        last_arguments = arguments;
        name.text_len() + arguments.text_len()
    };
    let mut len = content.text_len() + refusal.text_len() + call_len(function);
    len += reasoning.text_len().max(reasoning_content.text_len());
    end.add_text(content);

    let mut has_parts = audio.is_object();
    calls.for_each(["id", "function"], |[id, function]| {
        len += call_len(function);
        end.add_call(id);
        has_parts = true;
    });
    for parts in [content, images] {
        parts.for_each(["text"], |[text]| {
            len += text.text_len();
            has_parts = true;
        });
    }

    end.has_parts |= has_parts;
    (len, len > 0 || has_parts, [content, reasoning, reasoning_content, last_arguments])
}

/// Whether a client would miss nothing in these choices, known to us or not. A role counts until
/// the answer has finished, after which routers send one as a placeholder.
fn are_blank_choices(choices: Json<'_>, is_finished: bool) -> bool {
    let is_blank = |value: &Value| match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        other => other.is_null(),
    };

    let mut are_blank = true;
    choices.for_each(["delta"], |[delta]| {
        let delta: Map<String, Value> = serde_json::from_str(delta.raw()).unwrap_or_default();
        are_blank &=
            delta.iter().all(|(key, value)| is_blank(value) || (is_finished && key == "role"));
    });
    are_blank
}
