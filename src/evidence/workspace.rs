//! What a conversation has done to the code so far, across its runs.

use super::tool_call::ToolCallEvidence;
use crate::agents::ToolAction;
use crate::text::start_of;

/// How many bytes of a call's arguments are searched for the name of its file.
const MAX_PATH_END: usize = 400;

/// Extensions of prose and data, whose edits do not invalidate a check.
const NO_CODE: [&str; 8] = [".md", ".txt", ".rst", ".adoc", ".yaml", ".yml", ".csv", ".gitignore"];

/// The state of the agent's code, as far as the conversation shows it.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkspaceState {
    pub may_be_changed: bool,
    /// A check may have run since the last edit.
    pub may_be_checked: bool,
}

impl WorkspaceState {
    /// The state after history that cannot be seen.
    pub const UNKNOWN: Self = Self { may_be_changed: true, may_be_checked: true };

    pub fn follow(&mut self, action: &ToolAction<'_, '_>, call: ToolCallEvidence) {
        self.may_be_changed |= call.may_have_changed_files();
        if self.may_be_checked && call.traits.edits && !call.outcome.went_wrong() {
            self.may_be_checked = names_file(action, &NO_CODE);
        }
        self.may_be_checked |= call.may_have_checked();
    }
}

/// Whether the file that a call is about may have one of these in its name.
pub fn names_file(action: &ToolAction<'_, '_>, parts: &[&str]) -> bool {
    let start = start_of(action.call.raw_arguments(), MAX_PATH_END);
    parts.iter().any(|part| start.contains(part))
}
