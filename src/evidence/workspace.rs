//! What a conversation has done to the code so far, across its runs.

use super::work::ToolCallEvidence;
use crate::agents::ToolAction;
use crate::text::start_of;

/// An edit's arguments name its file this early.
const MAX_PATH_END: usize = 400;

/// To edit prose or a list leaves a check as good as it was.
const NO_CODE: [&str; 8] = [".md", ".txt", ".rst", ".adoc", ".yaml", ".yml", ".csv", ".gitignore"];

#[derive(Clone, Copy, Debug, Default)]
pub struct Workspace {
    pub may_be_changed: bool,
    /// Since the last edit.
    pub may_be_checked: bool,
}

impl Workspace {
    /// After history that cannot be seen.
    pub const UNKNOWN: Self = Self { may_be_changed: true, may_be_checked: true };

    pub fn follow(&mut self, action: &ToolAction<'_, '_>, work: ToolCallEvidence) {
        self.may_be_changed |= work.may_have_changed_files();
        if self.may_be_checked && work.traits.edits && !work.outcome.went_wrong() {
            let start = start_of(action.call.raw_arguments(), MAX_PATH_END);
            self.may_be_checked = NO_CODE.iter().any(|extension| start.contains(extension));
        }
        self.may_be_checked |= work.may_have_checked();
    }
}
