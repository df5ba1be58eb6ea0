//! What a model reads in a request, in a form that is the same in every dialect.

use super::{items, text};
use crate::support::*;

/// A line for each text, image, call and result, in order. Reasoning is left out.
pub fn transcript(body: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for system in [&body["system"], &body["instructions"]] {
        add_content(&mut lines, "system", system);
    }

    for entry in items(&body["messages"]).iter().chain(items(&body["input"])) {
        match (text(&entry["type"]), text(&entry["role"])) {
            ("function_call", _) => {
                lines.push(call(&entry["call_id"], &entry["name"], &entry["arguments"]));
            }
            ("function_call_output", _) => lines.push(result(&entry["call_id"], &entry["output"])),
            (_, "tool") => lines.push(result(&entry["tool_call_id"], &entry["content"])),
            (_, role) => add_content(&mut lines, role, &entry["content"]),
        }
        for it in items(&entry["tool_calls"]) {
            lines.push(call(&it["id"], &it["function"]["name"], &it["function"]["arguments"]));
        }
    }
    lines
}

fn add_content(lines: &mut Vec<String>, role: &str, content: &Value) {
    if !text(content).is_empty() {
        lines.push(format!("{role}: {}", text(content)));
    }
    for part in items(content) {
        let source = &part["source"];
        match text(&part["type"]) {
            "tool_use" => lines.push(call(&part["id"], &part["name"], &part["input"])),
            "tool_result" => lines.push(result(&part["tool_use_id"], &part["content"])),
            "image" => lines.push(format!(
                "image: data:{};base64,{}",
                text(&source["media_type"]),
                text(&source["data"])
            )),
            "image_url" => lines.push(format!("image: {}", text(&part["image_url"]["url"]))),
            "input_image" => lines.push(format!("image: {}", text(&part["image_url"]))),
            _ => add_content(lines, role, &part["text"]),
        }
    }
}

fn call(id: &Value, name: &Value, arguments: &Value) -> String {
    let arguments = serde_json::from_str(text(arguments)).unwrap_or_else(|_| arguments.clone());
    format!("call {id}: {name} {arguments}")
}

fn result(id: &Value, content: &Value) -> String {
    let blocks: String = items(content).iter().map(|block| text(&block["text"])).collect();
    format!("result {id}: {}{blocks}", text(content))
}
