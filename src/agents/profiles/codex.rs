//! Codex

mod set_up;

use crate::agents::outcome::ResultPattern::{ExitInHead, ExitInScript, Head, Opens};
use crate::agents::outcome::ToolOutcome::{Failed, Refused, Unknown};
use crate::agents::profile::Profile;
use crate::agents::profile::TextKind::{Aside, SideCall, Summary};
use crate::agents::tool_kind::ToolKind::{Edit, Read, Script, Shell, Todo};
use crate::wire::Quirks;

pub static CODEX: Profile = Profile {
    program: "codex",
    package: "@openai/codex",
    headers: &[("originator", "codex"), ("user-agent", "codex"), ("x-codex-turn-metadata", "")],
    // It leaves after 300 s of comments, and reads a failure only from `response.failed`.
    quirks: Quirks {
        ignores_comments: true,
        ignores_error_events: true,
        stops_only_at_400: true,
        ..Quirks::NONE
    },
    wrappers: &[
        "environment_context",
        "user_instructions",
        "user_shell_command",
        "turn_aborted",
        "subagent_notification",
    ],
    openings: &[
        ("You are performing a CONTEXT CHECKPOINT COMPACTION", SideCall),
        ("Another language model started to solve this problem", Summary),
        ("# AGENTS.md instructions", Aside),
    ],
    tools: &[
        ("exec_command", Shell),
        ("shell", Shell),
        ("shell_command", Shell),
        ("local_shell_call", Shell),
        ("shell_call", Shell),
        ("exec", Script),
        ("apply_patch", Edit),
        ("apply_patch_call", Edit),
        ("view_image", Read),
        ("update_plan", Todo),
    ],
    result_patterns: &[
        ExitInHead("Process exited with code "),
        ExitInHead("Exit code: "),
        Head("Process running with session ID", Unknown),
        Opens("Script failed", Failed),
        ExitInScript { opening: "Script completed", prefix: r#"\"exit_code\":"# },
        Opens("unsupported call:", Failed),
        Opens("failed to parse function arguments", Failed),
        Opens("apply_patch verification failed", Failed),
        Opens("exec command rejected by user", Refused),
        Opens("patch rejected", Refused),
    ],
    changing_fields: &[
        "Chunk ID: ",
        "Wall time: ",
        "Wall time ",
        r#"\"chunk_id\":\""#,
        r#"\"wall_time_seconds\":"#,
        r#"\"duration_seconds\":"#,
    ],
    set_up: Some(set_up::set_up),
    ..Profile::BLANK
};
