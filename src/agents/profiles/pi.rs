//! pi

mod set_up;

use crate::agents::outcome::ResultPattern::{ExitAtEnd, Opens, Within};
use crate::agents::outcome::ToolOutcome::Failed;
use crate::agents::profile::Profile;
use crate::agents::profile::TextKind::{SideCall, Summary};
use crate::agents::tool_kind::ToolKind::{Edit, Read, Shell};

pub static PI: Profile = Profile {
    program: "pi",
    package: "@earendil-works/pi-coding-agent",
    headers: &[("user-agent", "pi/")],
    openings: &[
        ("<conversation>", SideCall),
        ("The conversation history before this point was compacted", Summary),
    ],
    tools: &[
        ("bash", Shell),
        ("edit", Edit),
        ("write", Edit),
        ("read", Read),
        ("find", Read),
        ("ls", Read),
    ],
    result_patterns: &[
        ExitAtEnd("Command exited with code "),
        ExitAtEnd("Command timed out after "),
        Opens("Validation failed for tool", Failed),
        Within { opening: "Tool ", mark: " not found", outcome: Failed },
        Opens("Could not find the exact text", Failed),
        Opens("ENOENT:", Failed),
    ],
    set_up: Some(set_up::set_up),
    ..Profile::BLANK
};
