//! What a well-behaved client and upstream send in each dialect. Written apart from `wire`, so
//! that tests do not check that module against itself.

mod tools;

use serde_json::{Value, json};
pub use tools::ToolUse;

use super::reply::Reply;

/// An API dialect, with builders for its requests, answers and events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Chat,
    Responses,
    Messages,
}

impl Api {
    pub const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Messages];

    /// The usage of every answer that is given no other.
    pub const INPUT_TOKENS: u64 = 1000;
    pub const OUTPUT_TOKENS: u64 = 100;

    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
            Self::Messages => "/v1/messages",
        }
    }

    pub fn of_target(target: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|api| target.starts_with(api.path()))
    }

    pub fn history_key(self) -> &'static str {
        if self == Self::Responses { "input" } else { "messages" }
    }

    /// A request for model `m`. A chat stream asks for its usage, as most agents do.
    pub fn request(self, history: &Value, streamed: bool) -> Value {
        let mut request = json!({"model": "m", "stream": streamed, self.history_key(): history});
        match self {
            Self::Chat if streamed => request["stream_options"] = json!({"include_usage": true}),
            Self::Messages => request["max_tokens"] = 1000.into(),
            Self::Chat | Self::Responses => {}
        }
        request
    }

    pub fn prompt(self, text: &str, streamed: bool) -> Value {
        self.request(&json!([{"role": "user", "content": text}]), streamed)
    }

    pub fn usage(self, input: u64, output: u64) -> Value {
        match self {
            Self::Chat => {
                json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output})
            }
            Self::Responses => {
                json!({"input_tokens": input, "output_tokens": output, "total_tokens": input + output})
            }
            Self::Messages => json!({"input_tokens": input, "output_tokens": output}),
        }
    }

    /// `cached` is the part of `input` that was read from the cache.
    pub fn usage_with_cache(self, input: u64, cached: u64, output: u64) -> Value {
        let mut usage =
            self.usage(if self == Self::Messages { input - cached } else { input }, output);
        match self {
            Self::Chat => usage["prompt_tokens_details"] = json!({"cached_tokens": cached}),
            Self::Responses => usage["input_tokens_details"] = json!({"cached_tokens": cached}),
            Self::Messages => usage["cache_read_input_tokens"] = cached.into(),
        }
        usage
    }

    /// Whether a stream has its proper ending.
    pub fn has_ended(self, stream: &str) -> bool {
        stream.contains(match self {
            Self::Chat => "data: [DONE]",
            Self::Responses => r#""type":"response.completed""#,
            Self::Messages => r#""type":"message_stop""#,
        })
    }

    /// A proper answer, streamed or not.
    pub fn answer(self, text: &str, streamed: bool) -> Reply {
        self.answer_using(text, streamed, &self.usage(Self::INPUT_TOKENS, Self::OUTPUT_TOKENS))
    }

    pub fn answer_using(self, text: &str, streamed: bool, usage: &Value) -> Reply {
        if streamed {
            Reply::stream()
                .send(self.opening())
                .send(self.delta(text))
                .send(self.ending_using(text, usage))
        } else {
            Reply::json(200, &self.whole(text, usage))
        }
    }

    /// The body of [`Self::answer`].
    pub fn answer_body(self, text: &str, streamed: bool) -> String {
        if streamed {
            self.opening() + &self.delta(text) + &self.ending(text)
        } else {
            self.whole(text, &self.usage(Self::INPUT_TOKENS, Self::OUTPUT_TOKENS)).to_string()
        }
    }

    pub fn whole(self, text: &str, usage: &Value) -> Value {
        match self {
            Self::Chat => json!({
                "id": "same", "object": "chat.completion", "created": 1, "model": "m", "usage": usage,
                "choices": [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
            }),
            Self::Responses => {
                response("completed", &json!([item("completed", &json!([part(text)]))]), usage)
            }
            Self::Messages => {
                message(&json!([{"type": "text", "text": text}]), &"end_turn".into(), usage)
            }
        }
    }

    /// The events before the first token.
    pub fn opening(self) -> String {
        match self {
            Self::Chat => self.events(&[chunk(&json!({"role": "assistant", "content": ""}), &Value::Null)]),
            Self::Responses => self.events(&[
                json!({"type": "response.created", "response": response("in_progress", &json!([]), &Value::Null)}),
                json!({"type": "response.output_item.added", "output_index": 0, "item": item("in_progress", &json!([]))}),
                json!({"type": "response.content_part.added", "item_id": "i", "output_index": 0, "content_index": 0, "part": part("")}),
            ]),
            Self::Messages => self.events(&[
                json!({"type": "message_start", "message": message(&json!([]), &Value::Null, &self.usage(Self::INPUT_TOKENS, 1))}),
                json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
                json!({"type": "ping"}),
            ]),
        }
    }

    pub fn delta(self, text: &str) -> String {
        self.events(&[match self {
            Self::Chat => chunk(&json!({"content": text}), &Value::Null),
            Self::Responses => json!({"type": "response.output_text.delta", "item_id": "i", "output_index": 0, "content_index": 0, "delta": text}),
            Self::Messages => json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}),
        }])
    }

    /// The events after the last token of `text`.
    pub fn ending(self, text: &str) -> String {
        self.ending_using(text, &self.usage(Self::INPUT_TOKENS, Self::OUTPUT_TOKENS))
    }

    pub fn ending_using(self, text: &str, usage: &Value) -> String {
        match self {
            Self::Chat => {
                let usage = json!({"id": "same", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [], "usage": usage});
                self.events(&[chunk(&json!({}), &"stop".into()), usage]) + "data: [DONE]\n\n"
            }
            Self::Responses => self.events(&[json!({"type": "response.completed", "response": self.whole(text, usage)})]),
            Self::Messages => self.events(&[
                json!({"type": "content_block_stop", "index": 0}),
                json!({"type": "message_delta", "delta": {"stop_reason": "end_turn", "stop_sequence": null}, "usage": usage}),
                json!({"type": "message_stop"}),
            ]),
        }
    }

    /// The body of an HTTP error, or of a 200 that holds one.
    pub fn error(self, code: &str, message: &str) -> Value {
        match self {
            Self::Chat | Self::Responses => {
                json!({"error": {"type": code, "code": code, "message": message}})
            }
            Self::Messages => json!({"type": "error", "error": {"type": code, "message": message}}),
        }
    }

    /// An error inside a stream, in the form that the dialect's maker uses.
    pub fn error_event(self, code: &str, message: &str) -> String {
        self.events(&[match self {
            Self::Chat | Self::Messages => self.error(code, message),
            Self::Responses => {
                let mut failed = response("failed", &json!([]), &Value::Null);
                failed["error"] = json!({"code": code, "message": message});
                json!({"type": "response.failed", "response": failed})
            }
        }])
    }

    pub fn events(self, events: &[Value]) -> String {
        let frame = |data: &Value| match data["type"].as_str().filter(|_| self != Self::Chat) {
            Some(name) => format!("event: {name}\ndata: {data}\n\n"),
            None => format!("data: {data}\n\n"),
        };
        events.iter().map(frame).collect()
    }
}

fn chunk(delta: &Value, finish_reason: &Value) -> Value {
    json!({
        "id": "same", "object": "chat.completion.chunk", "created": 1, "model": "m",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    })
}

fn response(status: &str, output: &Value, usage: &Value) -> Value {
    json!({
        "id": "same", "object": "response", "created_at": 1, "model": "m", "status": status,
        "error": null, "output": output, "usage": usage,
    })
}

fn item(status: &str, content: &Value) -> Value {
    json!({"id": "i", "type": "message", "role": "assistant", "status": status, "content": content})
}

fn part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn message(content: &Value, stop_reason: &Value, usage: &Value) -> Value {
    json!({
        "id": "same", "type": "message", "role": "assistant", "model": "m", "content": content,
        "stop_reason": stop_reason, "stop_sequence": null, "usage": usage,
    })
}
