//! Assembles an answer as a strict client does, and panics where one would fail.

use super::{Said, items, text};
use crate::support::*;

/// An answer, as a client has understood it.
#[derive(Debug)]
pub struct Heard {
    /// As it would be without a stream.
    pub whole: Value,
    pub said: Said,
    /// What the client adds to its history.
    pub entries: Vec<Value>,
}

impl Heard {
    pub fn of(api: Api, answer: &Answer) -> Self {
        assert_eq!(answer.status, 200, "{answer:?}");
        let whole = if answer.header("content-type") == Some("text/event-stream") {
            let events = events(api, &answer.without_heartbeats());
            match api {
                Api::Chat => join_chunks(&events),
                Api::Messages => join_blocks(&events),
                Api::Responses => join_items(&events),
            }
        } else {
            answer.json()
        };

        let (said, stop, entries) = match api {
            Api::Chat => {
                let choice = &whole["choices"][0];
                (said_in_chat(&whole), &choice["finish_reason"], vec![choice["message"].clone()])
            }
            Api::Messages => {
                let entry = json!({"role": "assistant", "content": whole["content"]});
                (said_in_messages(&whole), &whole["stop_reason"], vec![entry])
            }
            Api::Responses => {
                (said_in_responses(&whole), &whole["status"], items(&whole["output"]).to_vec())
            }
        };
        let is_cut_short = matches!(text(stop), "length" | "max_tokens" | "incomplete");
        Self { said: Said { is_cut_short, ..said }, entries, whole }
    }

    pub fn assert_stop_fits(&self, api: Api) {
        let stop = self.said.stop(api);
        assert!(
            self.whole.to_string().contains(&format!(":\"{stop}\"")),
            "{stop} in {}",
            self.whole
        );
    }
}

fn events(api: Api, stream: &str) -> Vec<Value> {
    let mut frames: Vec<&str> = stream.split_terminator("\n\n").collect();
    if api == Api::Chat {
        assert_eq!(frames.pop(), Some("data: [DONE]"), "{stream}");
    }

    let parse = |frame: &str| {
        let (head, data) = frame.split_once("data: ").unwrap_or_else(|| panic!("{frame}"));
        let data: Value = serde_json::from_str(data).unwrap_or_else(|_| panic!("{frame}"));
        let name = data["type"].as_str().map(|name| format!("event: {name}\n"));
        assert!(head == name.unwrap_or_default() && !frame[head.len()..].contains('\n'), "{frame}");
        assert!(data["error"].is_null(), "{stream}");
        data
    };
    frames.into_iter().map(parse).collect()
}

fn append(to: &mut Value, more: &Value) {
    *to = [text(to), more.as_str().unwrap()].concat().into();
}

fn join_chunks(chunks: &[Value]) -> Value {
    let mut whole = json!({"choices": [{"message": {}}]});
    let mut calls: Vec<Value> = Vec::new();
    for chunk in chunks {
        assert!(chunk["id"] == chunks[0]["id"] && chunk["object"] == "chat.completion.chunk");
        let Some(choice) = items(&chunk["choices"]).first() else {
            whole["usage"] = chunk["usage"].clone();
            continue;
        };
        assert!(whole["choices"][0]["finish_reason"].is_null(), "{chunk} after the finish");
        whole["choices"][0]["finish_reason"] = choice["finish_reason"].clone();

        let message = &mut whole["choices"][0]["message"];
        for (key, value) in choice["delta"].as_object().unwrap() {
            match &**key {
                "content" | "reasoning_content" => append(&mut message[key], value),
                "tool_calls" => join_call(&mut calls, value[0].clone()),
                _ => message[key] = value.clone(),
            }
        }
    }

    if !calls.is_empty() {
        whole["choices"][0]["message"]["tool_calls"] = calls.into();
    }
    whole
}

fn join_call(calls: &mut Vec<Value>, mut piece: Value) {
    let index = piece.as_object_mut().unwrap().remove("index").unwrap();
    if piece["id"].is_string() {
        assert_eq!(index, calls.len(), "calls count from 0");
        calls.push(piece);
    } else {
        assert_eq!(index, calls.len() - 1);
        append(
            &mut calls.last_mut().unwrap()["function"]["arguments"],
            &piece["function"]["arguments"],
        );
    }
}

fn join_blocks(events: &[Value]) -> Value {
    let [start, of_blocks @ .., closing, stop] = events else { panic!("{events:?}") };
    assert_eq!(
        json!([start["type"], closing["type"], stop["type"]]),
        json!(["message_start", "message_delta", "message_stop"])
    );
    assert!(start["message"]["usage"].is_object() && closing["usage"]["output_tokens"].is_u64());

    let mut blocks = Vec::new();
    let mut open: Option<Value> = None;
    let mut arguments = Value::Null;
    for event in of_blocks {
        assert_eq!(event["index"], blocks.len(), "{event}");
        let delta = &event["delta"];
        match (text(&event["type"]), &mut open) {
            ("content_block_start", None) => open = Some(event["content_block"].clone()),
            ("content_block_delta", Some(block)) => {
                match (text(&block["type"]), text(&delta["type"])) {
                    ("text", "text_delta") => append(&mut block["text"], &delta["text"]),
                    ("thinking", "thinking_delta") => {
                        append(&mut block["thinking"], &delta["thinking"]);
                    }
                    ("thinking", "signature_delta") => {
                        block["signature"] = delta["signature"].clone();
                    }
                    ("tool_use", "input_json_delta") => {
                        append(&mut arguments, &delta["partial_json"]);
                    }
                    _ => panic!("{delta} in {block}"),
                }
            }
            ("content_block_stop", Some(block)) => {
                if let Ok(input) = serde_json::from_str(text(&arguments.take())) {
                    block["input"] = input;
                }
                blocks.extend(open.take());
            }
            _ => panic!("{event} while {open:?} is open"),
        }
    }
    assert_eq!(open, None);

    let mut whole = start["message"].clone();
    whole["content"] = blocks.into();
    whole["stop_reason"] = closing["delta"]["stop_reason"].clone();
    whole["usage"] = closing["usage"].clone();
    whole
}

/// An item's deltas must add up to what it holds when it is done, and the done items to the output.
fn join_items(events: &[Value]) -> Value {
    assert!(events.iter().zip(0..).all(|(event, number)| event["sequence_number"] == number));
    assert_eq!(events[0]["type"], "response.created");

    let mut done = Vec::new();
    let mut open = Value::Null;
    let mut deltas = Value::Null;
    for event in events.iter().filter(|event| event["output_index"].is_u64()) {
        assert_eq!(event["output_index"], done.len(), "{event}");
        match text(&event["type"]) {
            "response.output_item.added" => open = event["item"]["id"].clone(),
            "response.output_item.done" => {
                let item = &event["item"];
                let held = [
                    &item["content"][0]["text"],
                    &item["summary"][0]["text"],
                    &item["arguments"],
                    &item["input"],
                ];
                let held = held.into_iter().find(|it| it.is_string());
                assert_eq!(
                    (held.unwrap_or(&Value::Null), &item["id"]),
                    (&deltas.take(), &open.take())
                );
                done.push(item.clone());
            }
            kind => {
                assert_eq!(event["item_id"], open);
                if kind.rsplit('.').next() == Some("delta") {
                    append(&mut deltas, &event["delta"]);
                }
            }
        }
    }

    let whole = events.last().unwrap()["response"].clone();
    assert_eq!(items(&whole["output"]), done);
    whole
}

fn counts(values: [&Value; 3]) -> [u64; 3] {
    values.map(|count| count.as_u64().unwrap_or_default())
}

fn call(id: &Value, name: &Value, arguments: &Value) -> (String, String, Value) {
    let arguments = serde_json::from_str(text(arguments)).unwrap_or_else(|_| arguments.clone());
    (text(id).to_owned(), text(name).to_owned(), arguments)
}

fn said_in_chat(whole: &Value) -> Said {
    let message = &whole["choices"][0]["message"];
    let usage = &whole["usage"];
    let calls = items(&message["tool_calls"]).iter();
    Said {
        reasoning: text(&message["reasoning_content"]).to_owned(),
        text: text(&message["content"]).to_owned(),
        calls: calls
            .map(|it| call(&it["id"], &it["function"]["name"], &it["function"]["arguments"]))
            .collect(),
        is_cut_short: false,
        tokens: counts([
            &usage["prompt_tokens"],
            &usage["prompt_tokens_details"]["cached_tokens"],
            &usage["completion_tokens"],
        ]),
    }
}

fn said_in_messages(whole: &Value) -> Said {
    let usage = &whole["usage"];
    let [input, cached, output] = counts([
        &usage["input_tokens"],
        &usage["cache_read_input_tokens"],
        &usage["output_tokens"],
    ]);
    let mut said = Said { tokens: [input + cached, cached, output], ..Said::default() };
    for block in items(&whole["content"]) {
        said.text += text(&block["text"]);
        said.reasoning += text(&block["thinking"]);
        if block["type"] == "tool_use" {
            said.calls.push(call(&block["id"], &block["name"], &block["input"]));
        }
    }
    said
}

fn said_in_responses(whole: &Value) -> Said {
    let usage = &whole["usage"];
    let tokens = counts([
        &usage["input_tokens"],
        &usage["input_tokens_details"]["cached_tokens"],
        &usage["output_tokens"],
    ]);
    assert_eq!(usage["total_tokens"], tokens[0] + tokens[2]);

    let mut said = Said { tokens, ..Said::default() };
    for item in items(&whole["output"]) {
        said.text += text(&item["content"][0]["text"]);
        said.reasoning += text(&item["summary"][0]["text"]);
        if item["type"] == "function_call" {
            said.calls.push(call(&item["call_id"], &item["name"], &item["arguments"]));
        }
    }
    said
}
