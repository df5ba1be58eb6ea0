//! Cline

mod set_up;

use crate::agents::outcome::ResultPattern::Within;
use crate::agents::outcome::ToolOutcome::{Failed, Refused};
use crate::agents::profile::Profile;
use crate::agents::tool_kind::ToolKind::{Edit, Read, Shell, Todo};

pub static CLINE: Profile = Profile {
    program: "cline",
    package: "cline",
    wrappers: &["environment_details", "mode_notice", "user_command"],
    envelopes: &["user_input", "task", "user_message"],
    tools: &[
        ("run_commands", Shell),
        ("execute_command", Shell),
        ("editor", Edit),
        ("write_to_file", Edit),
        ("replace_in_file", Edit),
        ("read_files", Read),
        ("search_codebase", Read),
        ("fetch_web_content", Read),
        ("team_task", Todo),
    ],
    result_patterns: &[
        Within { opening: r#"{\"error\""#, mark: "requires approval", outcome: Refused },
        Within { opening: r#"{\"error\""#, mark: "rejected before execution", outcome: Failed },
        Within { opening: r#"[{\"query\""#, mark: r#"\"success\":false"#, outcome: Failed },
        Within { opening: r#"[{\"query\""#, mark: r#"\"success\": false"#, outcome: Failed },
    ],
    set_up: Some(set_up::set_up),
    ..Profile::BLANK
};
