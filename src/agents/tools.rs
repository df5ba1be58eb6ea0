//! What a tool is for, and what a call of it asks.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde_json::Value;

use super::profiles::pooled;
use crate::text::start_of;
use crate::wire::ToolCall;

/// Each is read to the script's end at worst.
const MAX_CALLS_IN_SCRIPT: usize = 64;

/// Of the number that a result gives a to-do item.
const MAX_TASK_ID_LEN: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    /// JavaScript that calls the other tools.
    Script,
    Edit,
    Read,
    Todo,
    /// It may do anything, and the instructions that it loads follow its result in the user's name.
    Skill,
    /// It may do anything.
    Other,
}

/// What a call asks of a shell.
#[derive(Debug, Default)]
pub struct ShellInput {
    pub commands: Vec<String>,
    /// A script that also applies a patch.
    pub patches: bool,
    /// Some of what it does could not be read.
    pub is_partial: bool,
    /// It is too long to be read to its end, and so may hold any number of commands.
    pub is_oversized: bool,
}

/// What a call says of one item on a to-do list.
#[derive(Debug)]
pub struct Todo {
    /// The same in every call about this item.
    pub key: String,
    pub text: Option<String>,
    pub is_in_progress: bool,
    pub is_done: bool,
}

impl ToolKind {
    pub fn named(name: &str) -> Self {
        static BY_NAME: LazyLock<HashMap<&str, ToolKind>> = LazyLock::new(|| {
            let mut by_name = HashMap::default();
            for (name, tool) in pooled(|profile| profile.tools) {
                by_name.entry(*name).or_insert(*tool);
            }
            by_name
        });
        BY_NAME.get(name).copied().unwrap_or(Self::Other)
    }
}

impl ShellInput {
    pub fn of(tool: ToolKind, call: &ToolCall<'_>) -> Option<Self> {
        match matches!(tool, ToolKind::Shell | ToolKind::Script).then(|| call.arguments())? {
            None => Some(Self { is_oversized: true, ..Self::default() }),
            Some(Value::String(script)) if tool == ToolKind::Script => {
                Some(Self::in_script(&script))
            }
            Some(arguments) => {
                let listed = arguments["commands"].as_array().into_iter().flatten();
                let commands: Vec<String> =
                    listed.chain([&arguments]).filter_map(command).collect();
                Some(Self { is_partial: commands.is_empty(), commands, ..Self::default() })
            }
        }
    }

    fn in_script(script: &str) -> Self {
        let mut shell = Self::default();
        let is_call = |rest: &&str| {
            rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').starts_with('(')
        };
        let calls = script
            .match_indices("tools.")
            .map(|(at, lead)| &script[at + lead.len()..])
            .filter(is_call);
        for (index, call) in calls.enumerate() {
            // Calls that lack a command all find the next one, which must not be read once for each.
            let commands_len: usize = shell.commands.iter().map(String::len).sum();
            if index == MAX_CALLS_IN_SCRIPT || commands_len > script.len() {
                shell.is_oversized = true;
                break;
            }
            match call.strip_prefix("exec_command(").and_then(|rest| string_after(rest, "cmd")) {
                Some(command) => shell.commands.push(command),
                None if call.starts_with("apply_patch(") => shell.patches = true,
                None => shell.is_partial = true,
            }
        }
        shell
    }
}

/// From a line of shell, a list of words, or an object that holds either.
fn command(value: &Value) -> Option<String> {
    match value {
        Value::String(line) => Some(line.clone()),
        Value::Array(words) => Some(shell_words::join(words.iter().filter_map(Value::as_str))),
        Value::Object(members) => command(members.get("command").or(members.get("cmd"))?),
        _ => None,
    }
}

/// The JavaScript literal that is the value of `key`.
fn string_after(script: &str, key: &str) -> Option<String> {
    let mut chars = script
        .split_once(key)?
        .1
        .trim_start_matches(['"', '\''])
        .trim_start()
        .strip_prefix(':')?
        .trim_start()
        .chars();
    let (quote, mut text) = (chars.next().filter(|it| "\"'`".contains(*it))?, String::new());
    loop {
        match chars.next()? {
            '\\' => text.push(chars.next().map(|it| if it == 'n' { '\n' } else { it })?),
            closing if closing == quote => return Some(text),
            other => text.push(other),
        }
    }
}

impl Todo {
    /// Some tools take the whole list, and some one item, by the number that its making gave it.
    /// `None` if the call is oversized.
    pub fn in_call(call: &ToolCall<'_>) -> Option<Vec<Self>> {
        let arguments = call.arguments()?;
        let text = |item: &Value| {
            ["content", "step", "subject"]
                .iter()
                .find_map(|key| item[key].as_str())
                .map(str::to_owned)
        };
        let read = |item: &Value, key: Option<String>| {
            let status = item["status"].as_str().unwrap_or_default();
            let (is_in_progress, is_done) =
                (status == "in_progress", matches!(status, "completed" | "done"));
            Some(Self { key: key?, text: text(item), is_in_progress, is_done })
        };
        if let Some(items) = arguments["todos"].as_array().or(arguments["plan"].as_array()) {
            return Some(items.iter().filter_map(|item| read(item, text(item))).collect());
        }
        let given = || {
            let said = call.result.as_ref()?.texts.first()?.escaped().strip_prefix("Task #")?;
            start_of(said, MAX_TASK_ID_LEN).split(' ').next().map(str::to_owned)
        };
        let key = arguments["taskId"].as_str().map(str::to_owned).or_else(given);
        Some(Vec::from_iter(read(&arguments, key)))
    }
}
