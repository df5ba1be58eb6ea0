//! Writes a Responses answer, whole or as events.

use crate::translate::json::{Escaped, JsonNode, object};
use crate::translate::neutral::{
    AnswerEvent, AnswerPart, CallForm, CalledTool, Compaction, EventSink, NeutralAnswer, PartKind,
    StopReason,
};
use crate::wire::Usage;

/// Codex's calls that carry a task to a subagent, in any client's request. Unless a call says that
/// none of its arguments is encrypted, the client takes the task for ciphertext.
const SUBAGENT_NAMESPACE: &str = "collaboration";
const SUBAGENT_CALLS: [&str; 3] = ["spawn_agent", "send_message", "followup_task"];

/// A part of an answer, as an item of the output.
#[derive(Clone, Copy)]
struct OutputItem<'a> {
    answer: &'a NeutralAnswer,
    index: usize,
    part: &'a AnswerPart,
}

pub fn write_whole(answer: &NeutralAnswer) -> JsonNode<'_> {
    let items = answer.parts.iter().enumerate();
    let items = items.filter_map(|(index, part)| OutputItem { answer, index, part }.finished());

    if let Some(Compaction::OnOwnRoute { user_texts }) = &answer.compaction {
        let kept = user_texts.iter().map(|text| {
            let content = vec![object! {"type": "input_text", "text": text}];
            object! {"type": "message", "role": "user", "content": content}
        });
        return object! {
            "id": ["resp_", &answer.id].concat(),
            "object": "response.compaction",
            "created_at": answer.created,
            "output": kept.chain(items).collect::<Vec<_>>(),
            "usage": usage(&answer.usage),
        };
    }

    let response = response(answer).with("output", items.collect::<Vec<_>>());
    let response = response.with("usage", usage(&answer.usage));
    match incomplete_reason(answer.stop) {
        Some(reason) => response
            .with("status", "incomplete")
            .with("incomplete_details", object! {"reason": reason}),
        None => response.with("status", "completed"),
    }
}

pub fn write_event(event: &AnswerEvent<'_>, answer: &NeutralAnswer, sink: &mut EventSink<'_>) {
    match *event {
        AnswerEvent::Start => {
            send(sink, "response.created", object! {"response": response(answer)});
            send(sink, "response.in_progress", object! {"response": response(answer)});
        }
        AnswerEvent::PartStart { index, part } => OutputItem { answer, index, part }.start(sink),
        AnswerEvent::Delta { index, part, ref added, is_first } => {
            OutputItem { answer, index, part }.add(added, is_first, sink);
        }
        AnswerEvent::PartEnd { index, part } => OutputItem { answer, index, part }.end(sink),
        AnswerEvent::End => {
            let is_complete = incomplete_reason(answer.stop).is_none();
            let name = if is_complete { "response.completed" } else { "response.incomplete" };
            send(sink, name, object! {"response": write_whole(answer)});
        }
    }
}

impl<'a> OutputItem<'a> {
    fn start(self, sink: &mut EventSink<'_>) {
        let data = object! {"output_index": self.index, "item": self.begun()};
        send(sink, "response.output_item.added", data);
        if let PartKind::Text = self.part.kind {
            let data = self.in_text().with("part", output_text(Escaped::default()));
            send(sink, "response.content_part.added", data);
        }
    }

    fn add(self, added: &Escaped<'_>, is_first: bool, sink: &mut EventSink<'_>) {
        match &self.part.kind {
            PartKind::Text => {
                let data =
                    self.in_text().with("delta", added).with("logprobs", JsonNode::EMPTY_LIST);
                send(sink, "response.output_text.delta", data);
            }
            PartKind::Reasoning { .. } => {
                if is_first {
                    let data = self.in_summary().with("part", summary_text(Escaped::default()));
                    send(sink, "response.reasoning_summary_part.added", data);
                }
                let data = self.in_summary().with("delta", added);
                send(sink, "response.reasoning_summary_text.delta", data);
            }
            PartKind::Call(call) if call.kind == CallForm::Function => {
                let data = self.in_item().with("delta", added);
                send(sink, "response.function_call_arguments.delta", data);
            }
            // These are known only once their arguments are whole.
            PartKind::Call(_) | PartKind::Summary { .. } => {}
        }
    }

    fn end(self, sink: &mut EventSink<'_>) {
        let Some(item) = self.finished() else { return };
        let content = &self.part.content;
        match &self.part.kind {
            PartKind::Text => {
                let data =
                    self.in_text().with("text", content).with("logprobs", JsonNode::EMPTY_LIST);
                send(sink, "response.output_text.done", data);
                let data = self.in_text().with("part", output_text(content.borrowed()));
                send(sink, "response.content_part.done", data);
            }
            PartKind::Reasoning { .. } if !content.is_empty() => {
                let data = self.in_summary().with("text", content);
                send(sink, "response.reasoning_summary_text.done", data);
                let data = self.in_summary().with("part", summary_text(content.borrowed()));
                send(sink, "response.reasoning_summary_part.done", data);
            }
            PartKind::Call(call) if call.kind == CallForm::Function => {
                let data = self.in_item().with("name", &*call.tool.name).with("arguments", content);
                send(sink, "response.function_call_arguments.done", data);
            }
            PartKind::Call(call) if call.kind == CallForm::Custom => {
                let input = self.part.custom_input();
                let data = self.in_item().with("delta", input.as_deref());
                send(sink, "response.custom_tool_call_input.delta", data);
                let data = self.in_item().with("input", input.as_deref());
                send(sink, "response.custom_tool_call_input.done", data);
            }
            _ => {}
        }
        send(sink, "response.output_item.done", object! {"output_index": self.index, "item": item});
    }

    /// The item before any of its content.
    fn begun(self) -> JsonNode<'a> {
        let item = match &self.part.kind {
            PartKind::Text => object! {
                "type": "message",
                "role": "assistant",
                "status": "in_progress",
                "content": JsonNode::EMPTY_LIST,
            },
            PartKind::Reasoning { .. } => {
                object! {"type": "reasoning", "summary": JsonNode::EMPTY_LIST}
            }
            PartKind::Summary { envelope } => {
                object! {"type": "compaction", "encrypted_content": &**envelope}
            }
            PartKind::Call(call) => {
                begun_call(call).with("call_id", &*call.id).with("status", "in_progress")
            }
        };
        item.with("id", self.id())
    }

    /// `None` for a call that was cut, and whose half the client would run as if it were whole.
    fn finished(self) -> Option<JsonNode<'a>> {
        let content = &self.part.content;
        let item = self.begun();
        Some(match &self.part.kind {
            PartKind::Text => item
                .with("content", vec![output_text(content.borrowed())])
                .with("status", "completed"),
            PartKind::Reasoning { envelope } => {
                let summary = (!content.is_empty()).then(|| summary_text(content.borrowed()));
                item.with("summary", Vec::from_iter(summary)).with("encrypted_content", &**envelope)
            }
            PartKind::Summary { .. } => item,
            PartKind::Call(call) => {
                let is_cut = self.answer.stop.is_early() && content.to_object().is_none();
                let item = item.with("status", if is_cut { "incomplete" } else { "completed" });
                match call.kind {
                    CallForm::Function => item.with("arguments", content),
                    CallForm::Custom => item.with("input", self.part.custom_input()?),
                    CallForm::Search => item.with("arguments", JsonNode::raw(content.to_object()?)),
                }
            }
        })
    }

    /// The API checks the prefix, should the client send the item to it later.
    fn id(self) -> String {
        let prefix = match &self.part.kind {
            PartKind::Text => "msg",
            PartKind::Reasoning { .. } => "rs",
            PartKind::Summary { .. } => "cmp",
            PartKind::Call(call) => match call.kind {
                CallForm::Function => "fc",
                CallForm::Custom => "ctc",
                CallForm::Search => "tsc",
            },
        };
        format!("{prefix}_{}_{}", self.answer.id, self.index)
    }

    fn in_item(self) -> JsonNode<'a> {
        object! {"item_id": self.id(), "output_index": self.index}
    }

    fn in_text(self) -> JsonNode<'a> {
        self.in_item().with("content_index", 0_u64)
    }

    fn in_summary(self) -> JsonNode<'a> {
        self.in_item().with("summary_index", 0_u64)
    }
}

fn begun_call(call: &CalledTool) -> JsonNode<'_> {
    let name = &*call.tool.name;
    let namespace = call.tool.namespace.as_deref();
    let is_for_subagent = namespace == Some(SUBAGENT_NAMESPACE) && SUBAGENT_CALLS.contains(&name);
    match call.kind {
        CallForm::Function => object! {
            "type": "function_call",
            "namespace": namespace,
            "name": name,
            "arguments": "",
            "encrypted_function_args": is_for_subagent.then_some(JsonNode::EMPTY_LIST),
        },
        CallForm::Custom => {
            object! {"type": "custom_tool_call", "namespace": namespace, "name": name, "input": ""}
        }
        CallForm::Search => {
            object! {"type": "tool_search_call", "execution": "client", "arguments": object! {}}
        }
    }
}

fn send<'n>(sink: &mut EventSink<'_>, name: &'n str, data: JsonNode<'n>) {
    let number = *sink.count;
    sink.add_typed(name, data.with("sequence_number", number));
}

/// The response before any output.
fn response(answer: &NeutralAnswer) -> JsonNode<'_> {
    object! {
        "id": ["resp_", &answer.id].concat(),
        "object": "response",
        "created_at": answer.created,
        "status": "in_progress",
        "error": JsonNode::NULL,
        "incomplete_details": JsonNode::NULL,
        "model": &*answer.model,
        "store": false,
        "tools": JsonNode::EMPTY_LIST,
        "tool_choice": "auto",
        "parallel_tool_calls": true,
        "output": JsonNode::EMPTY_LIST,
        "usage": JsonNode::NULL,
    }
}

fn output_text(text: Escaped<'_>) -> JsonNode<'_> {
    object! {"type": "output_text", "text": text, "annotations": JsonNode::EMPTY_LIST}
}

fn summary_text(text: Escaped<'_>) -> JsonNode<'_> {
    object! {"type": "summary_text", "text": text}
}

fn incomplete_reason(stop: StopReason) -> Option<&'static str> {
    match stop {
        StopReason::Finished | StopReason::CalledTools => None,
        StopReason::CutShort => Some("max_output_tokens"),
        StopReason::Refused => Some("content_filter"),
    }
}

fn usage<'a>(Usage { tokens, reasoning, .. }: &Usage) -> JsonNode<'a> {
    object! {
        "input_tokens": tokens.prompt(),
        "input_tokens_details": object! {
            "cached_tokens": tokens.cache_read,
            "cache_write_tokens": tokens.cache_write,
        },
        "output_tokens": tokens.output,
        "output_tokens_details": object! {"reasoning_tokens": *reasoning},
        "total_tokens": tokens.prompt() + tokens.output,
    }
}
