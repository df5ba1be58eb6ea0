//! Reads a Responses answer, whole or event by event.

use std::mem;

use crate::translate::codec::AnswerReader;
use crate::translate::json::{Escaped, JsonNode};
use crate::translate::neutral::{AnswerBuilder, MAX_PARTS, StopReason};
use crate::wire::{Event, Json};

/// Reads a Responses answer. Upstreams send an item as deltas, when it is done, in the closing
/// event, or in all three, and whichever comes first counts.
#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct ResponsesAnswerReader {
    calls: Vec<CallItem>,
    /// Whether text has come in deltas since the last message was done. The same for reasoning.
    has_streamed_text: bool,
    has_streamed_reasoning: bool,
    has_finished_message: bool,
    has_finished_item: bool,
}

/// A function call that has begun.
#[derive(Debug)]
struct CallItem {
    output_index: Option<u32>,
    call_id: String,
    /// Its place in the answer.
    part: usize,
}

impl AnswerReader for ResponsesAnswerReader {
    fn read_event(&mut self, event: &Event<'_>, answer: &mut AnswerBuilder) {
        let keys = ["type", "delta", "output_index", "item", "response"];
        let [kind, delta, index, item, response] = Json::unchecked(&event.data).fields(keys);
        let delta = Escaped::of(delta);

        match if kind.is_string() { kind.word() } else { event.name } {
            "response.output_text.delta" | "response.refusal.delta" => {
                self.has_streamed_text |= !delta.is_empty();
                answer.add_text(&delta);
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                self.has_streamed_reasoning |= !delta.is_empty();
                answer.add_reasoning(&delta);
            }
            "response.reasoning_summary_part.added" => start_paragraph(answer),
            "response.function_call_arguments.delta" => {
                let is_meant =
                    |call: &&CallItem| index.is_absent() || call.output_index == index.count();
                if let Some(call) = self.calls.iter().rev().find(is_meant) {
                    answer.add_arguments(call.part, &delta);
                }
            }
            "response.output_item.added" if item.get("type").word() == "function_call" => {
                self.start_call(item, index.count(), answer);
            }
            "response.output_item.done" => self.finish_item(item, index.count(), answer),
            "response.completed" | "response.incomplete" | "response.done" => {
                self.read_whole(response, answer);
            }
            _ => {}
        }
    }

    fn read_whole(&mut self, body: Json<'_>, answer: &mut AnswerBuilder) {
        let [output, status, incomplete] = body.fields(["output", "status", "incomplete_details"]);
        match (status.word(), incomplete.get("reason").word()) {
            (_, "content_filter") => answer.answer.stop = StopReason::Refused,
            ("incomplete", _) => answer.answer.stop = StopReason::CutShort,
            ("queued" | "in_progress" | "cancelled", _) => answer.set_fault("it is not finished"),
            _ => {}
        }

        // A call is known by its id. Other items count only if none like them has come before.
        let lacks_messages = !self.has_finished_message;
        let lacks_reasoning = !self.has_finished_item;
        let mut index = 0;
        output.for_each_item(|item| {
            let is_new = match item.get("type").word() {
                "message" => lacks_messages,
                "reasoning" => lacks_reasoning,
                _ => true,
            };
            if is_new {
                self.finish_item(item, Some(index), answer);
            }
            index += 1;
        });
    }
}

impl ResponsesAnswerReader {
    fn start_call(
        &mut self,
        item: Json<'_>,
        output_index: Option<u32>,
        answer: &mut AnswerBuilder,
    ) -> usize {
        let [call_id, name] =
            item.fields(["call_id", "name"]).map(|it| it.name().unwrap_or_default());
        let part = answer.start_call(&call_id, &name);
        if self.calls.len() < MAX_PARTS {
            self.calls.push(CallItem { output_index, call_id: call_id.into_owned(), part });
        }
        part
    }

    fn finish_item(
        &mut self,
        item: Json<'_>,
        output_index: Option<u32>,
        answer: &mut AnswerBuilder,
    ) {
        self.has_finished_item = true;
        let [kind, content, summary, call_id, arguments, status] =
            item.fields(["type", "content", "summary", "call_id", "arguments", "status"]);

        match kind.word() {
            "message" => {
                let was_streamed = mem::take(&mut self.has_streamed_text);
                self.has_finished_message = true;
                content.for_each(["text", "refusal"], |[text, refusal]| {
                    if !was_streamed {
                        answer.add_text(&Escaped::of(text.or(refusal)));
                    }
                    if refusal.text_len() > 0 {
                        answer.answer.stop = StopReason::Refused;
                    }
                });
                answer.end_text();
            }
            "reasoning" => {
                // Some servers say that their items are done only after the last, which is too late.
                let is_late = self.has_streamed_text
                    || (mem::take(&mut self.has_streamed_reasoning)
                        && answer.open_reasoning_text().is_none());
                if !is_late {
                    finish_reasoning(item, [summary, content], answer);
                }
            }
            "function_call" => {
                let is_same = |call: &&CallItem| {
                    call_id.name().unwrap_or_default() == call.call_id
                        && (!call.call_id.is_empty() || call.output_index == output_index)
                };
                let begun = self.calls.iter().rev().find(is_same).map(|call| call.part);
                let part = begun.unwrap_or_else(|| self.start_call(item, output_index, answer));

                answer.complete_arguments(part, &Escaped::of_any(arguments));
                let has_none = !answer.has_arguments(part) && status.word() == "completed";
                if has_none || answer.has_whole_arguments(part) {
                    answer.end_part(part);
                }
            }
            _ => {}
        }
    }
}

fn finish_reasoning(item: Json<'_>, texts: [Json<'_>; 2], answer: &mut AnswerBuilder) {
    if answer.open_reasoning_text().is_none() {
        for parts in texts {
            parts.for_each(["text"], |[text]| {
                start_paragraph(answer);
                answer.add_reasoning(&Escaped::of(text));
            });
        }
    }

    // An item with nothing but an id refers to a stored response, and none is stored.
    let [encrypted, content] = item.fields(["encrypted_content", "content"]);
    if encrypted.text_len() > 0 || content.raw().contains('{') {
        answer.end_reasoning(&JsonNode::members_of(item).with("status", JsonNode::Absent));
    }
}

fn start_paragraph(answer: &mut AnswerBuilder) {
    if answer.open_reasoning_text().is_some() {
        answer.add_reasoning(&Escaped::plain("\n\n"));
    }
}
