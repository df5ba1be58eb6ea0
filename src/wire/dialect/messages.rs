//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Dialect, EventMeaning, fill_in};
use crate::wire::conversation::{History, HistoryItem};
use crate::wire::error::{ErrorReply, UpstreamError};
use crate::wire::hosted_tools;
use crate::wire::json::{self, Json};
use crate::wire::progress::AnswerProgress;
use crate::wire::sse::Event;
use crate::wire::usage::{EstimateReason, ReportedCounts, SideUsage, UsageReporting};

/// The dialect of Anthropic's Messages API.
#[derive(Debug)]
pub struct Messages;

impl UsageReporting for Messages {
    fn counts_cache_apart(&self) -> bool {
        true
    }
}

impl Dialect for Messages {
    fn name(&self) -> &'static str {
        "messages"
    }

    fn provider(&self) -> &'static str {
        "anthropic"
    }

    fn key_header(&self) -> &'static str {
        "x-api-key"
    }

    fn version_header(&self) -> Option<(&'static str, &'static str)> {
        Some(("anthropic-version", "2023-06-01"))
    }

    fn model_list(&self, mut models: Vec<Value>) -> Value {
        for model in &mut models {
            let name = model["id"].clone();
            let created_at = "1970-01-01T00:00:00Z";
            fill_in(
                model,
                json!({"type": "model", "display_name": name, "created_at": created_at}),
            );
        }

        let [first_id, last_id] = [models.first(), models.last()].map(|it| it.map(|it| &it["id"]));
        json!({"object": "list", "data": models, "has_more": false, "first_id": first_id, "last_id": last_id})
    }

    fn output_limit_keys(&self) -> &'static [&'static str] {
        &["max_tokens"]
    }

    fn empty_event(&self) -> &'static str {
        "event: ping\ndata: {\"type\":\"ping\"}\n\n"
    }

    fn closing_event(&self) -> Option<&'static str> {
        Some("event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n")
    }

    fn caches_only_on_request(&self) -> bool {
        true
    }

    fn signs_thinking(&self) -> bool {
        true
    }

    fn read_item<'a>(&self, item: HistoryItem<'a>, history: &mut History<'a>) {
        if item.content.is_string() {
            return history.add_message(item.role, item.content);
        }

        let mut texts = Vec::new();
        let mut calls = Vec::new();
        let keys = ["type", "text", "id", "name", "input", "tool_use_id", "is_error", "content"];
        item.content.for_each(keys, |[kind, text, id, name, input, call, is_error, content]| {
            match kind.raw() {
                r#""tool_use""# if history.has_room_for(calls.len() + 1) => {
                    calls.push((id, name, input));
                }
                r#""tool_result""# => {
                    let is_error = (!is_error.is_null_or_absent()).then(|| is_error.is_true());
                    history.add_result(call, is_error, content);
                }
                _ => texts.extend(history.text(kind, text)),
            }
        });

        history.add_texts(item.role, texts);
        for (id, name, input) in calls {
            history.add_call(id, name, input);
        }
    }

    fn read_event(&self, event: &Event<'_>, progress: &mut AnswerProgress) -> EventMeaning {
        let keys = ["type", "error", "message", "delta", "content_block", "usage"];
        let Some([kind, error, message, delta, block, usage]) =
            json::read_object(&event.data, keys)
        else {
            return EventMeaning::of_unparsed(event);
        };
        if let Some(error) =
            UpstreamError::read(error).or_else(|| UpstreamError::from_error_event(event))
        {
            return EventMeaning::Error { error, raised: event.name == "error" };
        }

        match kind.text().as_deref().unwrap_or(event.name) {
            "message_start" => {
                let [id, model, usage] = message.fields(["id", "model", "usage"]);
                progress.read_id(id);
                read_model(model, progress);
                read_usage(usage, progress);
            }
            "message_delta" => {
                read_usage(usage, progress);
                progress.has_closing_counts |= usage.get("output_tokens").count() > Some(0);
                if let Some(error) = read_stop(delta.get("stop_reason"), progress) {
                    return EventMeaning::Error { error, raised: false };
                }
            }
            "content_block_start" | "content_block_delta" => {
                let [text, thinking, arguments] =
                    delta.or(block).fields(["text", "thinking", "partial_json"]);
                let len = text.text_len() + thinking.text_len() + arguments.text_len();
                progress.content_len += len;
                progress.end.add_text(text);

                if block.is_object() {
                    let [kind, id, name] = block.fields(["type", "id", "name"]);
                    read_block([kind, id, name], progress);
                    progress.has_silent_work = kind.raw().contains("thinking");
                    progress.is_between_parts = false;
                }

                if hosted_tools::is_called(block) {
                    return EventMeaning::HostedTool;
                } else if len > 0 {
                    return EventMeaning::of_content(len, text, &[thinking, arguments]);
                }
            }
            "content_block_stop" => {
                progress.has_silent_work = false;
                progress.is_between_parts = true;
            }
            "message_stop" => {
                progress.is_concluded = true;
                return EventMeaning::End;
            }
            "error" => {
                let error = UpstreamError::from_event_data(event);
                return EventMeaning::Error { error, raised: false };
            }
            _ => {}
        }
        EventMeaning::Nothing
    }

    fn read_whole(&self, answer: Json<'_>, progress: &mut AnswerProgress) -> Option<UpstreamError> {
        let [error, id, model, usage, content, stop] =
            answer.fields(["error", "id", "model", "usage", "content", "stop_reason"]);
        progress.read_id(id);
        let failed_stop = read_stop(stop, progress);
        read_model(model, progress);
        read_usage(usage, progress);
        progress.conclude();

        let keys = ["text", "thinking", "input", "type", "id", "name"];
        content.for_each(keys, |[text, thinking, input, block @ ..]| {
            read_block(block, progress);
            progress.content_len += text.text_len() + thinking.text_len() + input.raw().len();
            progress.end.add_text(text);
            progress.end.continues_turn |= !input.is_absent();
        });

        UpstreamError::read(error).or(failed_stop)
    }

    fn error_body(&self, error: &ErrorReply) -> Value {
        let kind = error.kind.as_deref().unwrap_or(match error.status.as_u16() {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            400..=499 => "invalid_request_error",
            // The type that agents are known to retry, also inside a stream.
            502 | 503 | 529 => "overloaded_error",
            _ => "api_error",
        });
        json!({"type": "error", "error": {"type": kind, "message": error.message, "code": error.code}})
    }
}

fn read_block([kind, id, name]: [Json<'_>; 3], progress: &mut AnswerProgress) {
    match kind.raw() {
        r#""tool_use""# => progress.end.add_call(id),
        r#""server_tool_use""# if name.raw().contains("code_execution") => {
            progress.details.mark_unmeasured(EstimateReason::HostedTool);
        }
        _ => {}
    }
    progress.end.has_parts |= kind.raw() != r#""text""#;
}

/// Records a stop reason. Gives an error if the reason is a failure.
fn read_stop(reason: Json<'_>, progress: &mut AnswerProgress) -> Option<UpstreamError> {
    let reason = reason.text().filter(|reason| !reason.is_empty())?;
    progress.is_concluded = true;
    progress.end.has_stopped = reason == "end_turn";
    progress.end.continues_turn |= !matches!(&*reason, "end_turn" | "stop_sequence");
    UpstreamError::is_failure_reason(&reason).then(|| UpstreamError::of_finish_reason(&reason))
}

fn read_model(model: Json<'_>, progress: &mut AnswerProgress) {
    progress.details.read_model_and_tier(model, Json::default());
}

fn read_usage(usage: Json<'_>, progress: &mut AnswerProgress) {
    progress.counts.read_anthropic(usage);
    progress.details.read_usage(usage);
    let iterations = usage.get("iterations");
    if iterations.raw().contains('{') {
        read_iterations(iterations, progress);
    }
}

/// Reads `usage.iterations`. The top-level counts sum the answering model's own iterations, and
/// any other is billed beside them.
fn read_iterations(iterations: Json<'_>, progress: &mut AnswerProgress) {
    let mut side_usage = Vec::new();
    let mut own_writes_1h = None;
    iterations.for_each_item(|iteration| {
        let [kind, model] = iteration.fields(["type", "model"]);
        let mut counts = ReportedCounts::default();
        counts.read_anthropic(iteration);

        match kind.text().as_deref().unwrap_or("message") {
            "message" if counts.has_lifetimes => {
                *own_writes_1h.get_or_insert(0) += counts.usage().cache_write_1h;
            }
            "message" => {}
            // Whether the models that declined before it are billed is not said.
            "fallback_message" => {
                read_model(model, progress);
                progress.details.mark_unmeasured(EstimateReason::OtherModel);
            }
            kind => {
                if !matches!(kind, "compaction" | "advisor_message") {
                    progress.details.mark_unmeasured(EstimateReason::OtherModel);
                }
                side_usage.push(SideUsage::new(model, counts.usage()));
            }
        }
    });

    // A stream's closing counts have no lifetimes, and its opening ones are of one iteration.
    if let Some(count) = own_writes_1h {
        progress.counts.set_cache_write_1h(count);
    }
    progress.details.side_usage = side_usage.into();
}
