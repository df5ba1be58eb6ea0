//! Whether one tool call repeats another, apart from what an agent changes each time.

use std::sync::LazyLock;

use regex::Regex;

use super::dialogue::ToolAction;
use super::outcome::ToolOutcome;
use super::profiles::from_all_profiles;
use super::tool_kind::ToolKind;
use super::tools::outcome_of;
use crate::wire::{Text, ToolResult};

/// Whether both ask the same of one tool, and got the same result.
pub fn is_same_call(one: &ToolAction<'_, '_>, other: &ToolAction<'_, '_>) -> bool {
    let (Some(result), Some(other_result)) = (&one.call.result, &other.call.result) else {
        return false;
    };
    if one.call.name != other.call.name || one.call.name.is_empty() {
        return false;
    }

    if one.call.raw_arguments() == other.call.raw_arguments() {
        return is_same_result(result, other_result) || is_like_result(result, other_result);
    }

    // A model may describe the same command in other words each time.
    let commands = |action: &ToolAction<'_, '_>| action.shell().map(|shell| shell.commands);
    one.tool == ToolKind::Shell
        && is_same_result(result, other_result)
        && commands(one).is_some_and(|it| !it.is_empty() && Some(it) == commands(other))
}

/// Whether its result only says that the work goes on, or that the agent has cleared the real one.
pub fn is_inconclusive(action: &ToolAction<'_, '_>) -> bool {
    let runs_commands = matches!(action.tool, ToolKind::Shell | ToolKind::Script);
    outcome_of(action.call.result.as_ref(), action.tool, runs_commands, None)
        == ToolOutcome::Unknown
}

fn is_same_result(one: &ToolResult<'_>, other: &ToolResult<'_>) -> bool {
    one.with_attachments == other.with_attachments
        && one.texts.iter().map(Text::escaped).eq(other.texts.iter().map(Text::escaped))
}

fn is_like_result(one: &ToolResult<'_>, other: &ToolResult<'_>) -> bool {
    one.with_attachments == other.with_attachments && lasting_parts(one).eq(lasting_parts(other))
}

/// A result's escaped text in pieces, without the agents' changing fields and reminders.
fn lasting_parts<'r>(result: &'r ToolResult<'_>) -> impl Iterator<Item = &'r str> {
    static CHANGING: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let fields = from_all_profiles(|it| it.changing_fields)
            .map(|field| format!("{}[0-9a-f.-]+", regex::escape(field)));
        let reminders = from_all_profiles(|it| it.result_wrappers)
            .map(|tag| format!(r"(?:\\n)*<{tag}>.*?</{tag}>(?:\\n)*"));
        Regex::new(&fields.chain(reminders).collect::<Vec<_>>().join("|")).ok()
    });
    let texts = result.texts.iter().map(Text::escaped);
    let parts = texts.flat_map(|text| CHANGING.iter().flat_map(|changing| changing.split(text)));
    parts.filter(|part| !part.is_empty())
}
