//! Joins a chat stream's chunks into the answer that a call without `stream` would have had.

use serde_json::{Map, Value, json};

use crate::wire::json::Json;
use crate::wire::sse::{Event, EventScanner};

/// Members whose text arrives in parts. Of any other the latest value wins, except that the first
/// `id` does.
const TEXT_KEYS: [&str; 9] = [
    "arguments",
    "content",
    "reasoning",
    "reasoning_content",
    "refusal",
    "signature",
    "summary",
    "text",
    "thinking",
];

/// The whole answer of a stream's events. `None` if a chunk cannot be read, since the answer
/// would then lack a part.
pub fn assemble(mut events: &[u8]) -> Option<Vec<u8>> {
    let mut answer = Map::new();
    let mut scanner = EventScanner::new(usize::MAX);
    while let Some(frame) = scanner.next(&mut events).ok()? {
        let frame = String::from_utf8_lossy(&frame);
        let Some(event) = Event::parse(&frame) else { continue };
        if Json::parse(&event.data).is_some_and(Json::is_object) {
            merge(&mut answer, serde_json::from_str(&event.data).ok()?);
        } else if !matches!(event.data.trim(), "" | "[DONE]") {
            return None;
        }
    }

    answer.insert("object".into(), "chat.completion".into());
    answer.remove("obfuscation");

    let choices = answer.get_mut("choices")?.as_array_mut()?;
    choices.sort_by_key(index_of);
    for choice in choices {
        finish_choice(choice.as_object_mut()?);
    }
    serde_json::to_vec(&answer).ok()
}

fn merge(whole: &mut Map<String, Value>, part: Map<String, Value>) {
    for (key, part) in part {
        let so_far = whole.entry(key.clone()).or_insert(Value::Null);
        if so_far.is_null() {
            *so_far = empty_like(&part);
        }

        match (so_far, part) {
            (_, Value::Null) => {}
            (Value::Object(so_far), Value::Object(part)) => merge(so_far, part),
            (Value::Array(so_far), Value::Array(items)) => {
                for item in items {
                    merge_item(so_far, &key, item);
                }
            }
            (Value::String(so_far), Value::String(part)) => {
                // Most upstreams send a function's name once, some in parts, and some every time.
                if TEXT_KEYS.contains(&&*key) || (key == "name" && *so_far != part) {
                    so_far.push_str(&part);
                } else if so_far.is_empty() || (!part.is_empty() && key != "id") {
                    *so_far = part;
                }
            }
            // Content may switch between a string and a list of parts.
            (Value::Array(so_far), Value::String(text)) => so_far.extend(text_part(&text)),
            (so_far @ Value::String(_), Value::Array(parts)) => {
                *so_far = so_far.as_str().and_then(text_part).into_iter().chain(parts).collect();
            }
            // A closing chunk may send zeros over real counts.
            (Value::Number(_), Value::Number(number)) if number.as_u64() == Some(0) => {}
            (so_far, part) => *so_far = part,
        }
    }
}

fn text_part(text: &str) -> Option<Value> {
    (!text.is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn empty_like(value: &Value) -> Value {
    match value {
        Value::Array(_) => Value::Array(Vec::new()),
        Value::Object(_) => Value::Object(Map::new()),
        _ => Value::Null,
    }
}

/// Adds `item` to the list under `key`, as a new entry or as the next part of an earlier one.
fn merge_item(list: &mut Vec<Value>, key: &str, item: Value) {
    let continues = |earlier: &&mut Value| match key {
        "choices" => index_of(earlier) == index_of(&item),
        // Some upstreams give every call index 0, or none, and only the ids tell them apart.
        "tool_calls" => {
            let is_named = item["function"]["name"].as_str().is_some_and(|name| !name.is_empty());
            let id = item["id"].as_str().filter(|id| is_named && !id.is_empty());
            index_of(earlier) == index_of(&item) && id.is_none_or(|id| earlier["id"] == id)
        }
        "reasoning_details" | "thinking_blocks" => {
            let is_closed = earlier["signature"].as_str().is_some_and(|it| !it.is_empty())
                || earlier["data"].is_string();
            !is_closed && earlier["type"] == item["type"] && index_of(earlier) == index_of(&item)
        }
        _ => false,
    };

    let candidates = if matches!(key, "choices" | "tool_calls") { list.len() } else { 1 };
    match (list.iter_mut().rev().take(candidates).find(continues), item) {
        (Some(Value::Object(earlier)), Value::Object(part)) => merge(earlier, part),
        (_, Value::Object(part)) => {
            let mut entry = Map::new();
            merge(&mut entry, part);
            list.push(entry.into());
        }
        (_, item) => list.push(item),
    }
}

fn index_of(entry: &Value) -> u64 {
    entry["index"].as_u64().unwrap_or(0)
}

/// Turns a choice's summed deltas into its message.
fn finish_choice(choice: &mut Map<String, Value>) {
    let mut message = match choice.remove("delta") {
        Some(Value::Object(deltas)) => deltas,
        _ => Map::new(),
    };
    message.insert("role".into(), "assistant".into());
    message.retain(|key, value| {
        key != "tool_calls" || value.as_array().is_some_and(|it| !it.is_empty())
    });

    let has_calls = message.contains_key("tool_calls");
    let content = message.entry("content").or_insert(Value::Null);
    if has_calls && content == "" {
        *content = Value::Null;
    }

    if let Some(Value::Array(calls)) = message.get_mut("tool_calls") {
        calls.sort_by_key(index_of);
        for call in calls.iter_mut().filter_map(Value::as_object_mut) {
            call.remove("index");
            call.entry("type").or_insert("function".into());
        }
    }

    choice.entry("index").or_insert(0.into());
    choice.insert("message".into(), message.into());
}
