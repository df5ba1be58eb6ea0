//! A conversation, written once for every dialect.

use serde_json::{Value, json};

use super::{Api, ToolUse};

#[derive(Clone, Debug)]
pub enum ScriptedTurn {
    Human(String),
    Says(String),
    /// Calls that are made together.
    Does(Vec<ScriptedToolCall>),
}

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

pub fn act(name: &'static str, arguments: Value, result: &str) -> ScriptedToolCall {
    ScriptedToolCall { name, arguments, result: Some(result.to_owned()), is_error: false }
}

pub fn shell(command: &str) -> ScriptedToolCall {
    act("Bash", json!({"command": command}), "output")
}

pub fn todo(text: &str, status: &str) -> ScriptedToolCall {
    act(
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

/// Each call's id is made of its place. A batch's results come last first.
pub fn entries(api: Api, beats: &[ScriptedTurn]) -> Vec<Value> {
    let entries = |(place, beat): (usize, &ScriptedTurn)| match beat {
        ScriptedTurn::Human(text) => vec![json!({"role": "user", "content": text})],
        ScriptedTurn::Says(text) => vec![json!({"role": "assistant", "content": text})],
        ScriptedTurn::Does(acts) => {
            let call = |(index, act): (usize, &ScriptedToolCall)| ToolUse {
                id: format!("call_{place:012}_{index:04}"),
                name: act.name.to_owned(),
                arguments: act.arguments.clone(),
            };
            let calls: Vec<ToolUse> = acts.iter().enumerate().map(call).collect();
            let results = calls.iter().zip(acts).rev();
            let results = results.filter_map(|(call, act)| {
                Some(api.result(&call.id, &act.result.clone()?.into(), act.is_error))
            });
            api.calling(&calls).into_iter().chain(results).collect()
        }
    };
    beats.iter().enumerate().flat_map(entries).collect()
}

/// A request that offers tools.
pub fn request(api: Api, entries: &[Value], streamed: bool) -> Value {
    let mut request = api.request(&entries.into(), streamed);
    request["tools"] = json!([{"name": "Bash"}]);
    request
}
