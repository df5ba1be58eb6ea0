//! opencode

mod set_up;

use crate::agents::outcome::ResultPattern::{Head, Opens};
use crate::agents::outcome::ToolOutcome::{Failed, Refused, Unknown};
use crate::agents::profile::Profile;
use crate::agents::profile::TextKind::{Aside, SideCall, SummaryPrompt};
use crate::agents::tool_kind::ToolKind::{Edit, Read, Shell, Todo};

pub static OPENCODE: Profile = Profile {
    program: "opencode",
    package: "opencode-ai",
    headers: &[("user-agent", "opencode/"), ("x-opencode-session-id", "")],
    openings: &[
        ("Generate a title for this conversation:", SideCall),
        ("Continue if you have next steps", Aside),
    ],
    whole_texts: &[("What did we do so far?", SummaryPrompt)],
    tools: &[
        ("bash", Shell),
        ("edit", Edit),
        ("multiedit", Edit),
        ("write", Edit),
        ("patch", Edit),
        ("read", Read),
        ("glob", Read),
        ("grep", Read),
        ("list", Read),
        ("webfetch", Read),
        ("todowrite", Todo),
        ("todoread", Todo),
    ],
    result_patterns: &[
        Opens("The user has specified a rule which prevents you", Refused),
        Opens("The user rejected permission", Refused),
        Opens("The arguments provided to the tool are invalid", Failed),
        Head(" tool was called with invalid arguments", Failed),
        Opens("File not found:", Failed),
        Opens("Could not find oldString", Failed),
        Opens("[Old tool result content cleared]", Unknown),
    ],
    marks_failed_commands: false,
    set_up: Some(set_up::set_up),
    ..Profile::BLANK
};
