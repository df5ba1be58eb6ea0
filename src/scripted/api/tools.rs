//! Tool calls and their results in each dialect.

use serde_json::{Value, json};

use super::{Api, chunk, message, response};
use crate::scripted::reply::Reply;

/// A tool call, as an assistant makes it.
#[derive(Clone, Debug)]
pub struct ToolUse {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

impl Api {
    /// The entries of a history in which the assistant makes `calls` together.
    pub fn calling(self, calls: &[ToolUse]) -> Vec<Value> {
        let calls: Vec<Value> = calls.iter().map(|call| self.call(call)).collect();
        match self {
            Self::Chat => vec![json!({"role": "assistant", "content": null, "tool_calls": calls})],
            Self::Responses => calls,
            Self::Messages => vec![json!({"role": "assistant", "content": calls})],
        }
    }

    /// The entry for one result. Only the Messages API can flag an error.
    pub fn result(self, id: &str, content: &Value, is_error: bool) -> Value {
        match self {
            Self::Chat => json!({"role": "tool", "tool_call_id": id, "content": content}),
            Self::Responses => {
                json!({"type": "function_call_output", "call_id": id, "output": content})
            }
            Self::Messages => {
                let is_error = is_error.then_some(true);
                json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error}]})
            }
        }
    }

    /// A streamed answer that says `text`, and then makes `call`.
    pub fn answer_calling(self, text: &str, call: &ToolUse) -> Reply {
        self.answer_calling_using(text, call, self.usage(Self::INPUT_TOKENS, Self::OUTPUT_TOKENS))
    }

    pub fn answer_calling_using(self, text: &str, call: &ToolUse, usage: Value) -> Reply {
        let mut call_json = self.call(call);
        let events = match self {
            Self::Chat => {
                call_json["index"] = 0.into();
                let mut last = chunk(&json!({}), &"tool_calls".into());
                last["usage"] = usage;
                vec![
                    chunk(&json!({"role": "assistant", "content": text}), &Value::Null),
                    chunk(&json!({"tool_calls": [call_json]}), &Value::Null),
                    last,
                ]
            }
            Self::Responses => vec![
                json!({"type": "response.created", "response": response("in_progress", &json!([]), &Value::Null)}),
                json!({"type": "response.output_item.done", "output_index": 0, "item": call_json}),
                json!({"type": "response.completed", "response": response("completed", &json!([call_json]), &usage)}),
            ],
            Self::Messages => {
                call_json["input"] = json!({});
                let arguments =
                    json!({"type": "input_json_delta", "partial_json": call.arguments.to_string()});
                vec![
                    json!({"type": "message_start", "message": message(&json!([]), &Value::Null, &usage)}),
                    json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
                    json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}),
                    json!({"type": "content_block_stop", "index": 0}),
                    json!({"type": "content_block_start", "index": 1, "content_block": call_json}),
                    json!({"type": "content_block_delta", "index": 1, "delta": arguments}),
                    json!({"type": "content_block_stop", "index": 1}),
                    json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage}),
                    json!({"type": "message_stop"}),
                ]
            }
        };

        let done = if self == Self::Chat { "data: [DONE]\n\n" } else { "" };
        Reply::stream().send(self.events(&events)).send(done)
    }

    fn call(self, ToolUse { id, name, arguments }: &ToolUse) -> Value {
        let text = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        match self {
            Self::Chat => {
                json!({"id": id, "type": "function", "function": {"name": name, "arguments": text}})
            }
            Self::Responses if arguments.is_string() => {
                json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": text})
            }
            Self::Responses => {
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": text})
            }
            Self::Messages => {
                json!({"type": "tool_use", "id": id, "name": name, "input": arguments})
            }
        }
    }
}
