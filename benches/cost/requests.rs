//! What the clients ask.

use std::fmt::Write;

use crate::answers::{NUMBER, model};
use crate::support::{Api, ToolUse, Value, json};

const TOOL_RESULTS: usize = 45;

/// About 1 KB of a human's words, which the rules must read afresh in every call.
pub fn question(streamed: bool) -> Value {
    let sentence = "The importer keeps timing out when the customer's file has more than a few thousand rows, and I can't tell why. ";
    let text =
        format!("Ticket {NUMBER}. {}Can you explain what might cause that?", sentence.repeat(8));
    let mut request = Api::Chat.prompt(&text, streamed);
    request["model"] = model(Api::Chat).into();
    request
}

/// A cleanup, which gets a note, and then tool calls whose results are source code. As in a real
/// session, each request resends them all, and the last is new.
pub fn conversation(api: Api, len: usize) -> Value {
    let mut messages = vec![
        json!({"role": "system", "content": "You are a careful coding agent.\n".repeat(100)}),
        json!({"role": "user", "content": "Delete the old build folders and the stale caches, but keep dist/."}),
    ];
    for step in 0..TOOL_RESULTS {
        let id = format!(
            "call_{step:014}{}",
            if step + 1 == TOOL_RESULTS { NUMBER } else { "abcdefghij" }
        );
        let (name, arguments) = match step % 3 {
            0 => ("read", json!({"path": format!("src/part_{step}.rs")})),
            _ => {
                ("bash", json!({"command": format!("find build-{step} -name '*.rs' | xargs cat")}))
            }
        };
        let mut output = String::new();
        while output.len() < (len - 7000) / TOOL_RESULTS * 7 / 8 {
            writeln!(
                output,
                "    if let Some(row) = rows[{step}][{}].get(\"name\") {{ total += row.len(); }}",
                output.len()
            )
            .unwrap();
        }
        messages.extend(api.calling(&[ToolUse {
            id: id.clone(),
            name: name.to_owned(),
            arguments,
        }]));
        messages.push(api.result(&id, &output.into(), false));
    }

    let system = (api == Api::Messages).then(|| messages.remove(0)["content"].take());
    let mut request = api.request(&messages.into(), true);
    if let Some(system) = system {
        request["system"] = system;
    }
    request["model"] = model(api).into();
    request["tools"] = tools(api);
    request
}

pub fn tools(api: Api) -> Value {
    let tool = |name: &str| {
        let parameters = json!({"type": "object", "properties": {"command": {"type": "string"}, "path": {"type": "string"}}});
        let description = "Does its job. ".repeat(20);
        match api {
            Api::Chat => {
                json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
            }
            Api::Responses => {
                json!({"type": "function", "name": name, "description": description, "parameters": parameters})
            }
            Api::Messages => {
                json!({"name": name, "description": description, "input_schema": parameters})
            }
        }
    };
    ["bash", "read", "edit", "write", "grep", "glob"].map(tool).into()
}
