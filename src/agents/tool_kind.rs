//! The kinds of tool that agents offer.

/// What a tool does, whatever an agent calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    /// JavaScript that calls the other tools.
    Script,
    Edit,
    Read,
    Todo,
    /// It may do anything, and the instructions that it loads follow its result in the user's name.
    Skill,
    /// It may do anything.
    Other,
}
