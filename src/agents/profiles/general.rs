//! What agents without a profile commonly do. They are also read by all the other profiles.

use crate::agents::outcome::Outcome::Failed;
use crate::agents::outcome::Sign::{Opens, Within};
use crate::agents::profile::Profile;
use crate::agents::tools::Tool::{Edit, Read, Shell};

pub static GENERAL: Profile = Profile {
    wrappers: &["tool_response", "tool_result"],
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
    signs: &[
        Opens("Error:", Failed),
        Opens("Error ", Failed),
        Opens("error:", Failed),
        Opens("ERROR:", Failed),
        Opens("MCP error", Failed),
        Opens("HTTP 4", Failed),
        Opens("HTTP 5", Failed),
        Opens(r#"{\"error\":\""#, Failed),
        Opens(r#"{\"error\": \""#, Failed),
        Opens(r#"{\"error\":{"#, Failed),
        Opens(r#"{\"error\": {"#, Failed),
        Within { opening: "{", mark: r#"\"success\":false"#, outcome: Failed },
        Within { opening: "{", mark: r#"\"success\": false"#, outcome: Failed },
        Within { opening: "{", mark: r#"\"isError\":true"#, outcome: Failed },
        Within { opening: "{", mark: r#"\"isError\": true"#, outcome: Failed },
    ],
    ..Profile::BLANK
};
