//! Qwen Code

mod set_up;

use crate::agents::outcome::ResultPattern::{ExitInTail, Head, Opens};
use crate::agents::outcome::ToolOutcome::{Failed, Refused};
use crate::agents::profile::Profile;
use crate::agents::profile::TextKind::{Aside, Priming, SideCall, Summary};
use crate::agents::tool_kind::ToolKind::{Edit, Read, Shell, Todo};
use crate::wire::Quirks;

pub static QWEN_CODE: Profile = Profile {
    program: "qwen",
    package: "@qwen-code/qwen-code",
    headers: &[("user-agent", "qwencode/")],
    // It leaves after 240 s of comments.
    quirks: Quirks { ignores_comments: true, retries_only_503: true, ..Quirks::NONE },
    wrappers: &["system-reminder"],
    openings: &[
        ("Managed memory has", SideCall),
        ("This is the Qwen Code. We are setting up the context", Priming),
        ("<state_snapshot>", Summary),
        ("The connection dropped mid-response.", Aside),
    ],
    whole_texts: &[("Please continue.", Aside)],
    canned_replies: &["Got it. Thanks for the context!"],
    tools: &[
        ("run_shell_command", Shell),
        ("edit", Edit),
        ("replace", Edit),
        ("write_file", Edit),
        ("notebook_edit", Edit),
        ("read_file", Read),
        ("read_many_files", Read),
        ("grep_search", Read),
        ("list_directory", Read),
        ("web_fetch", Read),
        ("tool_search", Read),
        ("todo_write", Todo),
    ],
    changing_fields: &["Process Group PGID: "],
    result_patterns: &[
        ExitInTail("Exit Code: "),
        Head("was denied by permission rules", Refused),
        Head("not found in registry", Failed),
        Opens("params must have required property", Failed),
        Opens("File not found:", Failed),
        Opens("Failed to edit", Failed),
    ],
    set_up: Some(set_up::set_up),
    ..Profile::BLANK
};
