//! What a model says, and how each provider sends that.

use crate::support::*;

/// An answer in no dialect.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Said {
    pub reasoning: String,
    pub text: String,
    /// Each with its id, its tool and its arguments.
    pub calls: Vec<(String, String, Value)>,
    pub is_cut_short: bool,
    /// The whole prompt, its cached part, and the output.
    pub tokens: [u64; 3],
}

impl Said {
    /// With the usage that costs $0.003.
    pub fn text(text: &str) -> Self {
        Self { text: text.to_owned(), tokens: [1000, 0, 100], ..Self::default() }
    }

    pub fn thinking(self, reasoning: &str) -> Self {
        Self { reasoning: reasoning.to_owned(), ..self }
    }

    pub fn calling(mut self, id: &str, tool: &str, arguments: Value) -> Self {
        self.calls.push((id.to_owned(), tool.to_owned(), arguments));
        self
    }

    pub fn reply(&self, api: Api, streamed: bool) -> Reply {
        if streamed {
            Reply::stream().send(self.events(api))
        } else {
            Reply::json(200, &self.whole(api))
        }
    }

    pub fn whole(&self, api: Api) -> Value {
        match api {
            Api::Chat => {
                let calls = self.calls.iter().map(|(id, name, arguments)| {
                    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}})
                });
                let message = json!({"role": "assistant", "content": self.text, "reasoning_content": self.reasoning, "tool_calls": calls.collect::<Value>()});
                json!({"model": "m", "choices": [{"index": 0, "message": message, "finish_reason": self.stop(api)}], "usage": self.usage(api)})
            }
            Api::Messages => {
                json!({"type": "message", "model": "m", "content": self.parts(api), "stop_reason": self.stop(api), "usage": self.usage(api)})
            }
            Api::Responses => {
                let details = self.is_cut_short.then(|| json!({"reason": "max_output_tokens"}));
                json!({"id": "resp_1", "model": "m", "status": self.stop(api), "incomplete_details": details, "output": self.parts(api), "usage": self.usage(api)})
            }
        }
    }

    pub fn events(&self, api: Api) -> String {
        match api {
            Api::Chat => api.events(&self.chunks()) + "data: [DONE]\n\n",
            Api::Messages => api.events(&self.messages_events()),
            Api::Responses => api.events(&self.responses_events()),
        }
    }

    fn chunks(&self) -> Vec<Value> {
        let mut deltas = vec![json!({"role": "assistant", "content": ""})];
        deltas.extend(pieces(&self.reasoning).map(|it| json!({"reasoning_content": it})));
        deltas.extend(pieces(&self.text).map(|it| json!({"content": it})));
        for (index, (id, name, arguments)) in self.calls.iter().enumerate() {
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}}]}));
            let more =
                |it| json!({"tool_calls": [{"index": index, "function": {"arguments": it}}]});
            deltas.extend(pieces(&arguments.to_string()).map(more));
        }

        let chunk = |delta, finish| json!({"model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
        let mut chunks: Vec<Value> = deltas.into_iter().map(|delta| chunk(delta, None)).collect();
        chunks.push(chunk(json!({}), Some(self.stop(Api::Chat))));
        chunks.push(json!({"choices": [], "usage": self.usage(Api::Chat)}));
        chunks
    }

    fn messages_events(&self) -> Vec<Value> {
        let api = Api::Messages;
        let mut opening_usage = self.usage(api);
        opening_usage["output_tokens"] = 1.into();
        let mut events = vec![
            json!({"type": "message_start", "message": {"model": "m", "content": [], "usage": opening_usage}}),
        ];

        for (index, block) in self.parts(api).into_iter().enumerate() {
            let (empty, deltas): (Value, Vec<Value>) = match block["type"].as_str().unwrap() {
                "thinking" => {
                    let deltas = pieces(&self.reasoning)
                        .map(|it| json!({"type": "thinking_delta", "thinking": it}));
                    let signature =
                        json!({"type": "signature_delta", "signature": block["signature"]});
                    (
                        json!({"type": "thinking", "thinking": ""}),
                        deltas.chain([signature]).collect(),
                    )
                }
                "text" => {
                    let deltas =
                        pieces(&self.text).map(|it| json!({"type": "text_delta", "text": it}));
                    (json!({"type": "text", "text": ""}), deltas.collect())
                }
                _ => {
                    let deltas = pieces(&block["input"].to_string())
                        .map(|it| json!({"type": "input_json_delta", "partial_json": it}));
                    (
                        json!({"type": "tool_use", "id": block["id"], "name": block["name"], "input": {}}),
                        deltas.collect(),
                    )
                }
            };
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": empty}),
            );
            events.extend(
                deltas
                    .iter()
                    .map(|it| json!({"type": "content_block_delta", "index": index, "delta": it})),
            );
            events.push(json!({"type": "content_block_stop", "index": index}));
        }

        events.push(json!({"type": "message_delta", "delta": {"stop_reason": self.stop(api)}, "usage": {"output_tokens": self.tokens[2]}}));
        events.push(json!({"type": "message_stop"}));
        events
    }

    fn responses_events(&self) -> Vec<Value> {
        let api = Api::Responses;
        let mut events = vec![
            json!({"type": "response.created", "response": {"id": "resp_1", "model": "m", "output": []}}),
        ];
        for (index, item) in self.parts(api).into_iter().enumerate() {
            let (kind, content) = match item["type"].as_str().unwrap() {
                "reasoning" => ("response.reasoning_summary_text.delta", &*self.reasoning),
                "message" => ("response.output_text.delta", &*self.text),
                _ => {
                    ("response.function_call_arguments.delta", item["arguments"].as_str().unwrap())
                }
            };
            let begun =
                json!({"type": item["type"], "call_id": item["call_id"], "name": item["name"]});
            events.push(
                json!({"type": "response.output_item.added", "output_index": index, "item": begun}),
            );
            events.extend(
                pieces(content).map(|it| json!({"type": kind, "output_index": index, "delta": it})),
            );
            events.push(
                json!({"type": "response.output_item.done", "output_index": index, "item": item}),
            );
        }
        events.push(
            json!({"type": format!("response.{}", self.stop(api)), "response": self.whole(api)}),
        );
        events
    }

    /// The blocks or the items. A provider's seal on its reasoning is `sealed:` and that reasoning.
    fn parts(&self, api: Api) -> Vec<Value> {
        let seal = format!("sealed:{}", self.reasoning);
        let [reasoning, text] = if api == Api::Messages {
            [
                json!({"type": "thinking", "thinking": self.reasoning, "signature": seal}),
                json!({"type": "text", "text": self.text}),
            ]
        } else {
            [
                json!({"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": self.reasoning}], "encrypted_content": seal}),
                json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": self.text}]}),
            ]
        };
        let calls = self.calls.iter().map(|(id, name, arguments)| match api {
            Api::Messages => json!({"type": "tool_use", "id": id, "name": name, "input": arguments}),
            _ => json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()}),
        });

        let reasoning = Some(reasoning).filter(|_| !self.reasoning.is_empty());
        let text = Some(text).filter(|_| !self.text.is_empty());
        reasoning.into_iter().chain(text).chain(calls).collect()
    }

    pub(super) fn stop(&self, api: Api) -> &'static str {
        let [finished, called, cut_short] = match api {
            Api::Chat => ["stop", "tool_calls", "length"],
            Api::Messages => ["end_turn", "tool_use", "max_tokens"],
            Api::Responses => ["completed", "completed", "incomplete"],
        };
        if self.is_cut_short {
            cut_short
        } else if self.calls.is_empty() {
            finished
        } else {
            called
        }
    }

    fn usage(&self, api: Api) -> Value {
        let [prompt, cached, output] = self.tokens;
        match api {
            Api::Chat => {
                json!({"prompt_tokens": prompt, "completion_tokens": output, "prompt_tokens_details": {"cached_tokens": cached}})
            }
            Api::Messages => {
                json!({"input_tokens": prompt - cached, "cache_read_input_tokens": cached, "output_tokens": output})
            }
            Api::Responses => {
                json!({"input_tokens": prompt, "output_tokens": output, "input_tokens_details": {"cached_tokens": cached}})
            }
        }
    }
}

fn pieces(text: &str) -> impl Iterator<Item = String> + use<> {
    let chars: Vec<char> = text.chars().collect();
    chars.chunks(5).map(String::from_iter).collect::<Vec<_>>().into_iter()
}
