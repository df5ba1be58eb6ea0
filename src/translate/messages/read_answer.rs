//! Reads a Messages answer, whole or event by event.

use crate::translate::codec::AnswerReader;
use crate::translate::json::{Escaped, object};
use crate::translate::neutral::{AnswerBuilder, StopReason};
use crate::wire::{Event, Json};

/// Reads a Messages answer, whose blocks follow one another.
#[derive(Debug, Default)]
pub struct MessagesAnswerReader {
    open: OpenBlock,
}

/// The block that has begun and not ended.
#[derive(Debug, Default)]
enum OpenBlock {
    /// None, text, or the work of a hosted tool.
    #[default]
    Other,
    Thinking {
        signature: Escaped<'static>,
    },
    /// With its part in the answer, and the `input` that stands unless deltas follow.
    Call {
        part: usize,
        input: Escaped<'static>,
    },
}

impl AnswerReader for MessagesAnswerReader {
    fn read_event(&mut self, event: &Event<'_>, answer: &mut AnswerBuilder) {
        let [kind, block, delta, message] =
            Json::unchecked(&event.data).fields(["type", "content_block", "delta", "message"]);
        match if kind.is_string() { kind.word() } else { event.name } {
            "message_start" => self.read_whole(message, answer),
            "content_block_start" => self.start_block(block, answer),
            "content_block_delta" => self.read_delta(delta, answer),
            // Only the stop reason or another block will tell whether such a call was cut.
            "content_block_stop" if self.has_unfinished_call(answer) => {}
            "content_block_stop" => self.end_block(answer),
            "message_delta" => read_stop(delta.get("stop_reason"), answer),
            _ => {}
        }
    }

    fn read_whole(&mut self, body: Json<'_>, answer: &mut AnswerBuilder) {
        let [content, stop] = body.fields(["content", "stop_reason"]);
        content.for_each_item(|block| self.start_block(block, answer));
        read_stop(stop, answer);
        self.end_block(answer);
    }

    fn finish(&mut self, answer: &mut AnswerBuilder) {
        self.end_block(answer);
    }
}

impl MessagesAnswerReader {
    fn has_unfinished_call(&self, answer: &AnswerBuilder) -> bool {
        matches!(self.open, OpenBlock::Call { part, .. } if !answer.has_whole_arguments(part))
    }

    fn start_block(&mut self, block: Json<'_>, answer: &mut AnswerBuilder) {
        self.end_block(answer);
        let [kind, id, name, input] = block.fields(["type", "id", "name", "input"]);
        match kind.word() {
            "text" => {}
            "thinking" => self.open = OpenBlock::Thinking { signature: Escaped::default() },
            "redacted_thinking" => return answer.end_reasoning(&block.into()),
            "tool_use" => {
                let [id, name] = [id, name].map(|it| it.name().unwrap_or_default());
                let input = Escaped::of_any(input).to_static();
                self.open = OpenBlock::Call { part: answer.start_call(&id, &name), input };
            }
            _ => return,
        }
        self.read_delta(block, answer);
    }

    fn read_delta(&mut self, delta: Json<'_>, answer: &mut AnswerBuilder) {
        let [text, thinking, more_signature, arguments] =
            delta.fields(["text", "thinking", "signature", "partial_json"]).map(Escaped::of);
        answer.add_text(&text);
        answer.add_reasoning(&thinking);
        match &mut self.open {
            OpenBlock::Thinking { signature } if !more_signature.is_empty() => {
                *signature = more_signature.to_static();
            }
            OpenBlock::Call { part, .. } => answer.add_arguments(*part, &arguments),
            _ => {}
        }
    }

    fn end_block(&mut self, answer: &mut AnswerBuilder) {
        match std::mem::take(&mut self.open) {
            OpenBlock::Other => {}
            // The whole block, since a signature holds only for its very text.
            OpenBlock::Thinking { signature } => {
                let text = answer.open_reasoning_text().cloned().unwrap_or_default();
                answer.end_reasoning(
                    &object! {"type": "thinking", "thinking": text, "signature": signature},
                );
            }
            OpenBlock::Call { part, input } => {
                // The `input` of a call that was cut is an object too, but not all of it.
                if !answer.has_arguments(part) && !answer.answer.stop.is_early() {
                    answer.add_arguments(part, &input);
                }
                if answer.has_whole_arguments(part) {
                    answer.end_part(part);
                }
            }
        }
    }
}

fn read_stop(reason: Json<'_>, answer: &mut AnswerBuilder) {
    match reason.word() {
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" => {
            answer.answer.stop = StopReason::CutShort;
        }
        "refusal" => answer.answer.stop = StopReason::Refused,
        _ => {}
    }
}
