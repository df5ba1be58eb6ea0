//! OpenAI's Responses API.

mod fees;

use serde_json::{Value, json};

use super::{Dialect, EventMeaning};
use crate::wire::conversation::{History, HistoryItem};
use crate::wire::error::{ErrorReply, RetryAdvice, UpstreamError};
use crate::wire::hosted_tools;
use crate::wire::json::{self, Json};
use crate::wire::progress::AnswerProgress;
use crate::wire::sse::Event;
use crate::wire::usage::UsageReporting;

const USAGE_KEYS: [&str; 4] =
    ["input_tokens", "output_tokens", "input_tokens_details", "output_tokens_details"];

/// The kinds of item that the client, and not the upstream, carries out.
const CLIENT_TOOL_CALLS: [&str; 6] = [
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "shell_call",
    "apply_patch_call",
    "computer_call",
];

/// The dialect of OpenAI's Responses API.
#[derive(Debug)]
pub struct Responses;

impl UsageReporting for Responses {}

impl Dialect for Responses {
    fn name(&self) -> &'static str {
        "responses"
    }

    fn provider(&self) -> &'static str {
        "openai"
    }

    fn output_limit_keys(&self) -> &'static [&'static str] {
        &["max_output_tokens"]
    }

    fn empty_event(&self) -> &'static str {
        "event: keepalive\ndata: {\"type\":\"keepalive\",\"sequence_number\":0}\n\n"
    }

    fn history_key(&self) -> &'static str {
        "input"
    }

    fn accepts_string_history(&self) -> bool {
        true
    }

    fn read_item<'a>(&self, item: HistoryItem<'a>, history: &mut History<'a>) {
        let kind = item.kind.name().unwrap_or_default();
        if CLIENT_TOOL_CALLS.contains(&&*kind) {
            // A built-in tool is known by its type.
            history.add_call(item.call_id, item.name.or(item.kind), item.arguments);
        } else if kind.strip_suffix("_output").is_some_and(|call| CLIENT_TOOL_CALLS.contains(&call))
        {
            history.add_result(item.call_id, None, item.output);
        } else if kind == "additional_tools" {
            history.offers_tools = true;
            if history.has_room_for(history.inline_tools.len()) {
                history.inline_tools.push(item.tools);
            }
        } else {
            history.add_message(item.role, item.content);
        }
    }

    fn read_event(&self, event: &Event<'_>, progress: &mut AnswerProgress) -> EventMeaning {
        let keys = ["type", "error", "delta", "item", "response"];
        let Some([kind, error, delta, item, response]) = json::read_object(&event.data, keys)
        else {
            return EventMeaning::of_unparsed(event);
        };
        if let Some(error) = UpstreamError::read(error) {
            return EventMeaning::Error { error, raised: true };
        }

        match kind.text().as_deref().unwrap_or(event.name) {
            "response.completed" | "response.incomplete" | "response.done" => {
                match read_response(response, progress) {
                    Some(error) => EventMeaning::Error { error, raised: false },
                    None => EventMeaning::End,
                }
            }
            "response.created" => {
                let [id, model] = response.fields(["id", "model"]);
                progress.response_id = id.text().map(Into::into);
                progress.details.read_model_and_tier(model, Json::default());
                EventMeaning::Nothing
            }
            "response.failed" => {
                let error = read_response(response, progress).unwrap_or_else(unexplained_failure);
                EventMeaning::Error { error, raised: false }
            }
            "error" | "response.error" => {
                EventMeaning::Error { error: UpstreamError::from_event_data(event), raised: false }
            }
            "response.output_item.added" => {
                let kind = item.get("type").text().unwrap_or_default();
                progress.has_silent_work =
                    kind != "message" && !CLIENT_TOOL_CALLS.contains(&&*kind);
                progress.is_between_parts = false;
                if hosted_tools::is_called(item) {
                    EventMeaning::HostedTool
                } else {
                    EventMeaning::Nothing
                }
            }
            // Hosted tools, and upstreams that send no deltas, show their work only here.
            "response.output_item.done" => {
                let output @ [kind, ..] = item.fields(["type", "content", "call_id"]);
                progress.has_silent_work = false;
                progress.is_between_parts = true;
                let has_content = read_output(output, progress);
                fees::count_item(item.fields(fees::ITEM_KEYS), progress);
                if hosted_tools::is_called(item) {
                    EventMeaning::HostedTool
                } else if has_content && kind.raw() != r#""reasoning""# {
                    EventMeaning::Content
                } else {
                    EventMeaning::Nothing
                }
            }
            "response.output_text.done" | "response.function_call_arguments.done" => {
                progress.is_between_parts = true;
                EventMeaning::Nothing
            }
            "response.audio.delta" | "response.image_generation_call.partial_image" => {
                EventMeaning::Content
            }
            kind if delta.text_len() > 0 => {
                progress.content_len += delta.text_len();
                if kind == "response.output_text.delta" {
                    progress.end.add_text(delta);
                    EventMeaning::of_content(delta.text_len(), delta, &[])
                } else {
                    EventMeaning::of_content(delta.text_len(), Json::default(), &[delta])
                }
            }
            _ => EventMeaning::Nothing,
        }
    }

    fn read_whole(&self, answer: Json<'_>, progress: &mut AnswerProgress) -> Option<UpstreamError> {
        read_response(answer, progress)
    }

    fn failure_event(&self, error: &ErrorReply, events_before: u64) -> Option<String> {
        let mut response = self.error_body(error);
        response["object"] = "response".into();
        response["status"] = "failed".into();
        if let Some(number) = error.code.as_u64() {
            response["error"]["code"] = number.to_string().into();
        } else if error.advice == RetryAdvice::Stop {
            // Clients of this event retry every code that they do not know.
            response["error"]["code"] = "insufficient_quota".into();
        }

        let data = json!({"type": "response.failed", "sequence_number": events_before, "response": response});
        Some(format!("event: response.failed\ndata: {data}\n\n"))
    }

    /// Both nested, for the SDKs that raise on it, and flat, as the API documents it.
    fn error_data(&self, error: &ErrorReply, events_before: u64) -> Value {
        let mut data = self.error_body(error);
        data["type"] = "error".into();
        data["sequence_number"] = events_before.into();
        for key in ["code", "message", "param"] {
            data[key] = data["error"][key].clone();
        }
        data
    }
}

fn read_response(response: Json<'_>, progress: &mut AnswerProgress) -> Option<UpstreamError> {
    let [id, status, error, usage, model, tier, output, incomplete, tools, tool_usage] = response
        .fields([
            "id",
            "status",
            "error",
            "usage",
            "model",
            "service_tier",
            "output",
            "incomplete_details",
            "tools",
            "tool_usage",
        ]);

    progress.response_id = id.text().map(Into::into);
    progress.counts.read_openai(usage, USAGE_KEYS);

    let is_running = matches!(status.raw(), r#""queued""# | r#""in_progress""#);
    if !is_running || progress.counts.output.0 > 0 {
        progress.conclude();
    }
    progress.end.continues_turn |= status.raw() == r#""incomplete""#;
    progress.end.has_stopped = status.raw() == r#""completed""#;

    progress.details.read_usage(usage);
    progress.details.read_model_and_tier(model, tier);
    fees::count_response(output, tools, tool_usage, progress);

    let mut len = 0;
    output.for_each(["summary", "arguments", "input", "type", "content", "call_id"], |item| {
        let [summary, arguments, input, kind, content, call_id] = item;
        read_output([kind, content, call_id], progress);
        len += arguments.text_len() + input.text_len();
        for parts in [content, summary] {
            parts.for_each(["text"], |[text]| len += text.text_len());
        }
    });
    progress.content_len = progress.content_len.max(len);

    let failed_reason =
        incomplete.get("reason").text().filter(|it| UpstreamError::is_failure_reason(it));
    UpstreamError::read(error)
        .or_else(|| failed_reason.map(|reason| UpstreamError::of_finish_reason(&reason)))
        .or_else(|| (status.raw() == r#""failed""#).then(unexplained_failure))
}

/// Reads one finished output item, and gives whether it has content. A whole message replaces
/// the text of its deltas, and of any earlier message.
fn read_output([kind, content, call_id]: [Json<'_>; 3], progress: &mut AnswerProgress) -> bool {
    let kind = kind.text().unwrap_or_default();
    let mut has_content = kind != "message";
    if CLIENT_TOOL_CALLS.contains(&&*kind) {
        progress.end.add_call(call_id);
    }

    if kind == "message" && content.raw().contains('{') {
        progress.end.clear_text();
        content.for_each(["text"], |[text]| {
            progress.end.add_text(text);
            has_content |= text.raw() != r#""""#;
        });
    }

    progress.end.has_parts |= has_content;
    has_content
}

fn unexplained_failure() -> UpstreamError {
    UpstreamError {
        code: "server_error".into(),
        message: "server error: the upstream marked the response as failed".to_owned(),
        ..UpstreamError::default()
    }
}
