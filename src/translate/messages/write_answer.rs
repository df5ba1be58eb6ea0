//! Writes a Messages answer, whole or as events.

use crate::translate::json::{JsonNode, object};
use crate::translate::neutral::{
    AnswerEvent, AnswerPart, EventSink, NeutralAnswer, PartKind, StopReason,
};
use crate::wire::Tokens;

pub fn write_whole(answer: &NeutralAnswer) -> JsonNode<'_> {
    let blocks = answer.parts.iter().map(|part| match &part.kind {
        PartKind::Text | PartKind::Summary { .. } => empty_block(part).with("text", &part.content),
        PartKind::Reasoning { envelope } => {
            empty_block(part).with("thinking", &part.content).with("signature", &**envelope)
        }
        // A call that was cut has no input, and the stop reason says why.
        PartKind::Call(_) => match part.content.to_object() {
            Some(input) => empty_block(part).with("input", JsonNode::raw(input)),
            None => empty_block(part),
        },
    });
    message(answer, blocks.collect(), stop_reason(answer.stop).into(), answer.usage.tokens)
}

pub fn write_event(event: &AnswerEvent<'_>, answer: &NeutralAnswer, sink: &mut EventSink<'_>) {
    match event {
        AnswerEvent::Start => {
            let tokens = Tokens { output: 0, ..answer.usage.tokens };
            let message = message(answer, Vec::new(), JsonNode::NULL, tokens);
            sink.add_typed("message_start", object! {"message": message});
        }
        AnswerEvent::PartStart { index, part } => sink.add_typed(
            "content_block_start",
            object! {"index": *index, "content_block": empty_block(part)},
        ),
        AnswerEvent::Delta { index, part, added, .. } => {
            let delta = match part.kind {
                PartKind::Text | PartKind::Summary { .. } => {
                    object! {"type": "text_delta", "text": added}
                }
                PartKind::Reasoning { .. } => object! {"type": "thinking_delta", "thinking": added},
                PartKind::Call(_) => object! {"type": "input_json_delta", "partial_json": added},
            };
            sink.add_typed("content_block_delta", object! {"index": *index, "delta": delta});
        }
        AnswerEvent::PartEnd { index, part } => {
            if let PartKind::Reasoning { envelope } = &part.kind {
                let delta = object! {"type": "signature_delta", "signature": &**envelope};
                sink.add_typed("content_block_delta", object! {"index": *index, "delta": delta});
            }
            sink.add_typed("content_block_stop", object! {"index": *index});
        }
        AnswerEvent::End => {
            let delta =
                object! {"stop_reason": stop_reason(answer.stop), "stop_sequence": JsonNode::NULL};
            sink.add_typed(
                "message_delta",
                object! {"delta": delta, "usage": usage(answer.usage.tokens)},
            );
            sink.add_typed("message_stop", object! {});
        }
    }
}

fn message<'a>(
    answer: &'a NeutralAnswer,
    blocks: Vec<JsonNode<'a>>,
    stop_reason: JsonNode<'a>,
    tokens: Tokens,
) -> JsonNode<'a> {
    object! {
        "id": ["msg_", &answer.id].concat(),
        "type": "message",
        "role": "assistant",
        "model": &*answer.model,
        "content": blocks,
        "stop_reason": stop_reason,
        "stop_sequence": JsonNode::NULL,
        "usage": usage(tokens),
    }
}

fn empty_block(part: &AnswerPart) -> JsonNode<'_> {
    match &part.kind {
        PartKind::Text | PartKind::Summary { .. } => object! {"type": "text", "text": ""},
        PartKind::Reasoning { .. } => object! {"type": "thinking", "thinking": "", "signature": ""},
        PartKind::Call(call) => {
            object! {"type": "tool_use", "id": &*call.id, "name": &*call.tool.name, "input": object! {}}
        }
    }
}

fn stop_reason(stop: StopReason) -> &'static str {
    match stop {
        StopReason::Finished => "end_turn",
        StopReason::CalledTools => "tool_use",
        StopReason::CutShort => "max_tokens",
        StopReason::Refused => "refusal",
    }
}

fn usage<'a>(tokens: Tokens) -> JsonNode<'a> {
    object! {
        "input_tokens": tokens.input,
        "cache_creation_input_tokens": tokens.cache_write,
        "cache_read_input_tokens": tokens.cache_read,
        "output_tokens": tokens.output,
    }
}
