//! Reads a Responses answer, whole or event by event.

use crate::translate::codec::AnswerReader;
use crate::translate::json::{Escaped, JsonNode};
use crate::translate::neutral::{AnswerBuilder, StopReason};
use crate::wire::{Event, Json};

/// No real answer comes near it. It bounds the search among the calls.
const MAX_CALLS: usize = 4096;

/// Reads a Responses answer. Upstreams send an item as deltas, when it is done, in the closing
/// event, or in all three, and whichever comes first counts.
#[derive(Debug, Default)]
pub struct ResponsesAnswerReader {
    calls: Vec<CallItem>,
    /// How many bytes of text have come in deltas, and not yet in a finished item.
    streamed_text_len: usize,
    finished_items: usize,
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
                self.streamed_text_len += delta.as_str().len();
                answer.add_text(&delta);
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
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

        let already_read = self.finished_items;
        let mut index = 0;
        output.for_each_item(|item| {
            if index >= already_read {
                self.finish_item(item, index.try_into().ok(), answer);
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
        if self.calls.len() < MAX_CALLS {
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
        self.finished_items += 1;
        let [kind, content, summary, call_id, arguments, status] =
            item.fields(["type", "content", "summary", "call_id", "arguments", "status"]);

        match kind.word() {
            "message" => {
                let was_streamed = std::mem::take(&mut self.streamed_text_len) > 0;
                content.for_each(["text", "refusal"], |[text, refusal]| {
                    if !was_streamed {
                        answer.add_text(&Escaped::of(text.or(refusal)));
                    }
                    if refusal.text_len() > 0 {
                        answer.answer.stop = StopReason::Refused;
                    }
                });
            }
            "reasoning" if self.streamed_text_len == 0 => {
                finish_reasoning(item, [summary, content], answer);
            }
            "function_call" => {
                let is_same = |call: &&CallItem| {
                    call_id.name().unwrap_or_default() == call.call_id
                        && (!call.call_id.is_empty() || call.output_index == output_index)
                };
                let begun = self.calls.iter().rev().find(is_same).map(|call| call.part);
                let part = begun.unwrap_or_else(|| self.start_call(item, output_index, answer));

                answer.complete_arguments(part, &Escaped::of_any(arguments));
                if status.word() != "incomplete" {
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
