//! What agents without a profile commonly do. They are also read by all the other profiles.

use crate::agents::outcome::ResultPattern::{ErrorObject, ErrorStatus, Opens};
use crate::agents::outcome::ToolOutcome::Failed;
use crate::agents::profile::Profile;
use crate::agents::tool_kind::ToolKind::{Edit, Read, Shell};

pub static GENERAL: Profile = Profile {
    wrappers: &["tool_response", "tool_result", "system_instruction"],
    tools: &[
        ("execute_bash", Shell),
        ("run_command", Shell),
        ("run_terminal_cmd", Shell),
        ("terminal", Shell),
        ("edit_file", Edit),
        ("create_file", Edit),
        ("str_replace", Edit),
        ("apply_diff", Edit),
        ("list_files", Read),
        ("list_dir", Read),
        ("search_files", Read),
        ("web_search", Read),
    ],
    result_patterns: &[
        Opens("Error:", Failed),
        Opens("error:", Failed),
        Opens("ERROR:", Failed),
        Opens("Error executing", Failed),
        Opens("Error calling", Failed),
        Opens("Error POSTing", Failed),
        Opens("MCP error", Failed),
        Opens("Request failed", Failed),
        ErrorStatus,
        ErrorObject,
    ],
    ..Profile::BLANK
};
