//! Writes a chat answer, whole or as chunks.

use crate::translate::json::{Escaped, JsonNode, object};
use crate::translate::neutral::{
    AnswerEvent, AnswerPart, CallForm, CalledTool, EventSink, NeutralAnswer, PartKind, StopReason,
};
use crate::wire::Usage;

pub fn write_whole(answer: &NeutralAnswer) -> JsonNode<'_> {
    let text = answer.joined(|kind| matches!(kind, PartKind::Text));
    let reasoning = answer.joined(|kind| matches!(kind, PartKind::Reasoning { .. }));
    let calls: Vec<JsonNode<'_>> =
        answer.calls().filter_map(|(call, part)| whole_call(call, part)).collect();

    let message = object! {
        "role": "assistant",
        "content": if text.is_empty() && !calls.is_empty() { JsonNode::NULL } else { text.into() },
        "refusal": JsonNode::NULL,
        "reasoning_content": Some(reasoning).filter(|text| !text.is_empty()),
        "reasoning_details": reasoning_details(answer),
        "tool_calls": JsonNode::some(calls),
    };
    let choice = object! {
        "index": 0_u64,
        "message": message,
        "logprobs": JsonNode::NULL,
        "finish_reason": finish_reason(answer.stop),
    };
    completion("chat.completion", answer, vec![choice]).with("usage", usage(&answer.usage))
}

pub fn write_event(event: &AnswerEvent<'_>, answer: &NeutralAnswer, sink: &mut EventSink<'_>) {
    let delta = match event {
        AnswerEvent::Start => Some(object! {"role": "assistant", "content": ""}),
        AnswerEvent::PartStart { part, .. } => {
            let function = part.call().filter(|call| call.kind != CallForm::Custom);
            function.map(|call| call_delta(call, function_call(call, Escaped::default())))
        }
        AnswerEvent::Delta { part, added, .. } => match &part.kind {
            PartKind::Text => Some(object! {"content": added}),
            PartKind::Reasoning { .. } => Some(object! {"reasoning_content": added}),
            PartKind::Call(call) if call.kind != CallForm::Custom => {
                Some(call_delta(call, object! {"function": object! {"arguments": added}}))
            }
            PartKind::Call(_) | PartKind::Summary { .. } => None,
        },
        // A custom tool's input is known only once its arguments are whole.
        AnswerEvent::PartEnd { part, .. } => {
            let custom = part.call().filter(|call| call.kind == CallForm::Custom);
            custom.and_then(|call| Some(call_delta(call, whole_call(call, part)?)))
        }
        AnswerEvent::End => return write_ending(answer, sink),
    };

    if let Some(delta) = delta {
        sink.add(&chunk(answer, delta, JsonNode::NULL));
    }
}

fn write_ending(answer: &NeutralAnswer, sink: &mut EventSink<'_>) {
    // All in one chunk, since some SDKs keep only the last value of a member that they do not know.
    let details = reasoning_details(answer);
    if !details.is_absent() {
        sink.add(&chunk(answer, object! {"reasoning_details": details}, JsonNode::NULL));
    }

    sink.add(&chunk(answer, object! {}, finish_reason(answer.stop).into()));
    if answer.wants_usage {
        let without_choices = completion("chat.completion.chunk", answer, Vec::new());
        sink.add(&without_choices.with("usage", usage(&answer.usage)));
    }
    sink.add(&JsonNode::raw("[DONE]"));
}

fn chunk<'a>(
    answer: &'a NeutralAnswer,
    delta: JsonNode<'a>,
    finish_reason: JsonNode<'a>,
) -> JsonNode<'a> {
    let choice = object! {"index": 0_u64, "delta": delta, "finish_reason": finish_reason};
    completion("chat.completion.chunk", answer, vec![choice])
}

fn completion<'a>(
    kind: &'a str,
    answer: &'a NeutralAnswer,
    choices: Vec<JsonNode<'a>>,
) -> JsonNode<'a> {
    object! {
        "id": ["chatcmpl-", &answer.id].concat(),
        "object": kind,
        "created": answer.created,
        "model": &*answer.model,
        "choices": choices,
    }
}

fn call_delta<'a>(call: &CalledTool, piece: JsonNode<'a>) -> JsonNode<'a> {
    object! {"tool_calls": vec![piece.with("index", call.number)]}
}

/// `None` for a custom tool's call that was cut, since half of a raw input would look whole.
fn whole_call<'a>(call: &'a CalledTool, part: &'a AnswerPart) -> Option<JsonNode<'a>> {
    if call.kind != CallForm::Custom {
        return Some(function_call(call, part.content.borrowed()));
    }
    let custom = object! {"name": &*call.tool.name, "input": part.custom_input()?};
    Some(object! {"id": &*call.id, "type": "custom", "custom": custom})
}

fn function_call<'a>(call: &'a CalledTool, arguments: Escaped<'a>) -> JsonNode<'a> {
    let function = object! {"name": &*call.tool.name, "arguments": arguments};
    object! {"id": &*call.id, "type": "function", "function": function}
}

/// The envelopes, in the form of OpenRouter's that many chat clients send back.
fn reasoning_details(answer: &NeutralAnswer) -> JsonNode<'_> {
    let envelopes = answer.parts.iter().filter_map(|part| match &part.kind {
        PartKind::Reasoning { envelope } => Some(&**envelope),
        _ => None,
    });
    let details = envelopes.enumerate().map(|(index, envelope)| {
        object! {"type": "reasoning.encrypted", "index": index, "data": envelope}
    });
    JsonNode::some(details.collect())
}

fn finish_reason(stop: StopReason) -> &'static str {
    match stop {
        StopReason::Finished => "stop",
        StopReason::CalledTools => "tool_calls",
        StopReason::CutShort => "length",
        StopReason::Refused => "content_filter",
    }
}

fn usage<'a>(Usage { tokens, reasoning, .. }: &Usage) -> JsonNode<'a> {
    object! {
        "prompt_tokens": tokens.prompt(),
        "completion_tokens": tokens.output,
        "total_tokens": tokens.prompt() + tokens.output,
        "prompt_tokens_details": object! {
            "cached_tokens": tokens.cache_read,
            "cache_write_tokens": Some(tokens.cache_write).filter(|count| *count > 0),
        },
        "completion_tokens_details": object! {"reasoning_tokens": *reasoning},
    }
}
