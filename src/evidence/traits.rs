//! The effects that a tool call is classified by.

/// The effects that a tool call was meant to have, whatever came of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "a call may have any of them")]
pub struct ToolCallTraits {
    pub is_shell: bool,
    /// A test, a build, a linter or a type check.
    pub verifies: bool,
    pub edits: bool,
    pub destroys: bool,
    pub pushes: bool,
    /// It may do what was asked and yet write no code, as a commit or a new branch does.
    pub does_chore: bool,
    /// It is not known to leave the code as it is.
    pub may_write: bool,
    /// It is not known to check nothing.
    pub may_check: bool,
    /// It has several commands, of which some may have run although it failed.
    pub is_compound: bool,
}
