//! Reads a tool call: which kind of tool it is, what it asks, and how it ended.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde_json::Value;

use super::outcome::{ResultEdges, ResultPattern, ToolOutcome};
use super::profile::Profile;
use super::profiles::{GENERAL, from_all_profiles};
use super::tool_kind::ToolKind;
use crate::text::start_of;
use crate::wire::{ToolCall, ToolResult};

/// Bounds the work, since each call may be read to the script's end.
const MAX_CALLS_IN_SCRIPT: usize = 64;

/// The limit on the id that a result gives a new to-do item.
const MAX_TASK_ID_LEN: usize = 256;

/// The commands that a tool call asks a shell to run.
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

/// One item of a to-do list, as a tool call states it.
#[derive(Debug)]
pub struct Todo {
    /// The same in every call about this item.
    pub key: String,
    pub text: Option<String>,
    pub is_in_progress: bool,
    pub is_done: bool,
}

/// The kind of the tool called `name`, by the first profile that lists it.
pub fn kind_of(name: &str) -> ToolKind {
    static BY_NAME: LazyLock<HashMap<&str, ToolKind>> = LazyLock::new(|| {
        let mut by_name = HashMap::default();
        for (name, tool) in from_all_profiles(|profile| profile.tools) {
            by_name.entry(*name).or_insert(*tool);
        }
        by_name
    });
    BY_NAME.get(name).copied().unwrap_or(ToolKind::Other)
}

/// How a call ended, by the client's error flag and by the patterns in its result.
pub fn outcome_of(
    result: Option<&ToolResult<'_>>,
    tool: ToolKind,
    runs_commands: bool,
    profile: Option<&Profile>,
) -> ToolOutcome {
    let Some(result) = result else { return ToolOutcome::Pending };

    let edges = ResultEdges::of(result);
    let read = |pattern: &ResultPattern| pattern.read(result, edges.as_ref()?, tool, runs_commands);
    let shown = match profile {
        // Only the agent's own patterns count for a command, whatever that printed.
        Some(profile) if runs_commands => profile.result_patterns.iter().find_map(read),
        Some(profile) => {
            profile.result_patterns.iter().chain(GENERAL.result_patterns).find_map(read)
        }
        None => from_all_profiles(|profile| profile.result_patterns).find_map(read),
    };

    let is_unmarked = runs_commands && profile.is_some_and(|it| !it.marks_failed_commands);
    match shown {
        Some(ToolOutcome::Refused) if result.is_error == Some(true) => ToolOutcome::Refused,
        _ if result.is_error == Some(true) => ToolOutcome::Failed,
        Some(shown) if shown.went_wrong() && result.is_error == Some(false) => ToolOutcome::Ok,
        Some(shown) => shown,
        None if is_unmarked => ToolOutcome::Unknown,
        None => ToolOutcome::Ok,
    }
}

impl ShellInput {
    pub fn of(tool: ToolKind, call: &ToolCall<'_>) -> Option<Self> {
        if !matches!(tool, ToolKind::Shell | ToolKind::Script) {
            return None;
        }

        match call.arguments() {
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

/// The command in a line of shell, a list of words, or an object that holds either.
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
    let (_, after_key) = script.split_once(key)?;
    let value = after_key.trim_start_matches(['"', '\'']).trim_start().strip_prefix(':')?;
    let mut chars = value.trim_start().chars();
    let quote = chars.next().filter(|it| "\"'`".contains(*it))?;

    let mut text = String::new();
    loop {
        match chars.next()? {
            '\\' => text.push(chars.next().map(|it| if it == 'n' { '\n' } else { it })?),
            closing if closing == quote => return Some(text),
            other => text.push(other),
        }
    }
}

impl Todo {
    /// The items that a call states, or `None` if it is oversized. Some tools take the whole list,
    /// and some take one item, by the id that it got when it was created.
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
            let is_in_progress = status == "in_progress";
            let is_done = matches!(status, "completed" | "done");
            Some(Self { key: key?, text: text(item), is_in_progress, is_done })
        };

        if let Some(items) = arguments["todos"].as_array().or(arguments["plan"].as_array()) {
            return Some(items.iter().filter_map(|item| read(item, text(item))).collect());
        }

        let id_in_result = || {
            let said = call.result.as_ref()?.texts.first()?.escaped().strip_prefix("Task #")?;
            start_of(said, MAX_TASK_ID_LEN).split(' ').next().map(str::to_owned)
        };
        let key = arguments["taskId"].as_str().map(str::to_owned).or_else(id_in_result);
        Some(Vec::from_iter(read(&arguments, key)))
    }
}
