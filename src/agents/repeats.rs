//! Whether one tool call repeats another, apart from what an agent changes each time.

use std::iter;
use std::sync::LazyLock;

use regex::Regex;

use super::dialogue::ToolAction;
use super::outcome::ToolOutcome;
use super::profiles::from_all_profiles;
use super::tool_kind::ToolKind;
use super::tools::outcome_of;
use crate::wire::ToolResult;

/// Whether both ask the same of one tool, and got the same result.
pub fn is_same_call(one: &ToolAction<'_, '_>, other: &ToolAction<'_, '_>) -> bool {
    let (Some(result), Some(other_result)) = (&one.call.result, &other.call.result) else {
        return false;
    };
    if one.call.name != other.call.name || one.call.name.is_empty() {
        return false;
    }

    if one.call.raw_arguments() == other.call.raw_arguments() {
        let is_alike = |a: &str, b: &str| a == b || lasting_parts(a).eq(lasting_parts(b));
        return is_same_result(result, other_result, is_alike);
    }

    // A model may describe the same command in other words each time.
    let commands = |action: &ToolAction<'_, '_>| action.shell().map(|shell| shell.commands);
    one.tool == ToolKind::Shell
        && is_same_result(result, other_result, |a, b| a == b)
        && commands(one).is_some_and(|it| !it.is_empty() && Some(it) == commands(other))
}

/// Whether its result only says that the work goes on, or that the agent has cleared the real one.
pub fn is_inconclusive(action: &ToolAction<'_, '_>) -> bool {
    let runs_commands = matches!(action.tool, ToolKind::Shell | ToolKind::Script);
    outcome_of(action.call.result.as_ref(), action.tool, runs_commands, None)
        == ToolOutcome::Unknown
}

fn is_same_result(
    one: &ToolResult<'_>,
    other: &ToolResult<'_>,
    is_alike: impl Fn(&str, &str) -> bool,
) -> bool {
    one.with_attachments == other.with_attachments
        && one.texts.len() == other.texts.len()
        && iter::zip(&one.texts, &other.texts).all(|(a, b)| is_alike(a.escaped(), b.escaped()))
}

/// An escaped result in pieces, without the values of the agents' changing fields.
fn lasting_parts(text: &str) -> impl Iterator<Item = &str> {
    static CHANGING: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let fields = from_all_profiles(|it| it.changing_fields).map(|it| regex::escape(it));
        Regex::new(&format!("(?:{})[0-9a-f.-]+", fields.collect::<Vec<_>>().join("|"))).ok()
    });
    CHANGING.iter().flat_map(|changing| changing.split(text))
}
