//! A conversation, written once for every dialect.

use serde_json::{Value, json};

use super::{Api, ToolUse};

/// One turn of a scripted conversation: the human's text, the assistant's, or its tool calls.
#[derive(Clone, Debug)]
pub enum ScriptedTurn {
    Human(String),
    Says(String),
    /// Calls that are made together.
    Does(Vec<ScriptedToolCall>),
}

/// A tool call in a scripted conversation, with its result.
#[derive(Clone, Debug)]
pub struct ScriptedToolCall {
    pub name: &'static str,
    pub arguments: Value,
    /// `None` while it is pending.
    pub result: Option<String>,
    pub is_error: bool,
}

pub fn human(text: &str) -> ScriptedTurn {
    ScriptedTurn::Human(text.to_owned())
}

pub fn says(text: &str) -> ScriptedTurn {
    ScriptedTurn::Says(text.to_owned())
}

pub fn tool_call(name: &'static str, arguments: Value, result: &str) -> ScriptedToolCall {
    ScriptedToolCall { name, arguments, result: Some(result.to_owned()), is_error: false }
}

pub fn shell(command: &str) -> ScriptedToolCall {
    tool_call("Bash", json!({"command": command}), "output")
}

pub fn todo(text: &str, status: &str) -> ScriptedToolCall {
    tool_call(
        "TodoWrite",
        json!({"todos": [{"content": text, "status": status}]}),
        "Todos have been modified.",
    )
}

impl ScriptedToolCall {
    pub fn failing(self, error: &str) -> Self {
        Self { result: Some(error.to_owned()), is_error: true, ..self }
    }

    pub fn failed(self) -> Self {
        self.failing("Exit code 2")
    }

    pub fn refused(self) -> Self {
        self.failing("The user doesn't want to proceed with this tool use.")
    }

    pub fn pending(self) -> Self {
        Self { result: None, ..self }
    }

    pub fn alone(self) -> ScriptedTurn {
        ScriptedTurn::Does(vec![self])
    }
}

/// The entries of a request's history for `turns`.
pub fn entries(api: Api, turns: &[ScriptedTurn]) -> Vec<Value> {
    let entries = |(turn_index, turn): (usize, &ScriptedTurn)| match turn {
        ScriptedTurn::Human(text) => vec![json!({"role": "user", "content": text})],
        ScriptedTurn::Says(text) => vec![json!({"role": "assistant", "content": text})],
        ScriptedTurn::Does(calls) => batch_entries(api, turn_index, calls),
    };
    turns.iter().enumerate().flat_map(entries).collect()
}

/// The calls, whose ids are made of their positions, and then their results in reverse order.
fn batch_entries(api: Api, turn_index: usize, calls: &[ScriptedToolCall]) -> Vec<Value> {
    let tool_use = |(index, call): (usize, &ScriptedToolCall)| ToolUse {
        id: format!("call_{turn_index:012}_{index:04}"),
        name: call.name.to_owned(),
        arguments: call.arguments.clone(),
    };
    let tool_uses: Vec<ToolUse> = calls.iter().enumerate().map(tool_use).collect();

    let mut entries = api.calling(&tool_uses);
    for (tool_use, call) in tool_uses.iter().zip(calls).rev() {
        if let Some(result) = &call.result {
            entries.push(api.result(&tool_use.id, &result.as_str().into(), call.is_error));
        }
    }
    entries
}

/// A request that offers tools.
pub fn request(api: Api, entries: &[Value], streamed: bool) -> Value {
    let mut request = api.request(&entries.into(), streamed);
    request["tools"] = json!([{"name": "Bash"}]);
    request
}
