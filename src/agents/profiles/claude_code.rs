//! Claude Code

mod set_up;

use crate::agents::outcome::ResultPattern::{Flagged, Opens};
use crate::agents::outcome::ToolOutcome::{Failed, Refused, Unknown};
use crate::agents::profile::Profile;
use crate::agents::profile::TextKind::{Aside, SideCall, Summary};
use crate::agents::tool_kind::ToolKind::{Edit, Read, Shell, Skill, Todo};

pub static CLAUDE_CODE: Profile = Profile {
    program: "claude",
    package: "@anthropic-ai/claude-code",
    headers: &[("user-agent", "claude-cli/"), ("x-claude-code-session-id", "")],
    wrappers: &[
        "system-reminder",
        "command-name",
        "command-message",
        "command-args",
        "local-command-caveat",
        "local-command-stdout",
        "local-command-stderr",
        "bash-input",
        "bash-stdout",
        "bash-stderr",
        "ide_opened_file",
        "ide_selection",
        "teammate-message",
        "task-notification",
    ],
    openings: &[
        ("<session>", SideCall),
        ("CRITICAL: Respond with TEXT ONLY", SideCall),
        ("Your task is to create a detailed summary of the conversation", SideCall),
        ("This session is being continued from a previous conversation", Summary),
        ("[Request interrupted by user", Aside),
        ("Base directory for this skill:", Aside),
        ("<task-notification>", Aside),
        ("Full transcript available at:", Aside),
        ("Read the output file to retrieve the result:", Aside),
        ("Stop hook feedback:", Aside),
    ],
    whole_texts: &[("Tool loaded.", Aside), ("Continue from where you left off.", Aside)],
    tools: &[
        ("Bash", Shell),
        ("Edit", Edit),
        ("MultiEdit", Edit),
        ("Write", Edit),
        ("NotebookEdit", Edit),
        ("Read", Read),
        ("Glob", Read),
        ("Grep", Read),
        ("LS", Read),
        ("WebFetch", Read),
        ("WebSearch", Read),
        ("ToolSearch", Read),
        ("LSP", Read),
        ("TaskStop", Read),
        ("AskUserQuestion", Read),
        ("EnterPlanMode", Read),
        ("ExitPlanMode", Read),
        ("Skill", Skill),
        ("TodoWrite", Todo),
        ("TaskCreate", Todo),
        ("TaskUpdate", Todo),
        ("TaskList", Todo),
        ("TaskGet", Todo),
    ],
    result_patterns: &[
        Opens("Exit code ", Failed),
        Opens("<tool_use_error>", Failed),
        Flagged("needs approval", Refused),
        Flagged("requires approval", Refused),
        Flagged("Claude requested permissions to", Refused),
        Opens("The user doesn't want to ", Refused),
        Flagged("Permission for this ", Refused),
        Flagged("Permission to use ", Refused),
        Opens("Command running in background", Unknown),
        Opens("[Old tool result content cleared]", Unknown),
    ],
    result_wrappers: &["system-reminder"],
    set_up: Some(set_up::set_up),
    ..Profile::BLANK
};
