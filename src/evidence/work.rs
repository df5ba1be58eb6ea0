//! One tool call, as far as it is counted.

use std::sync::LazyLock;

use foldhash::{HashMap, HashMapExt};

use super::{EvidenceId, commands};
use crate::agents::{ToolAction, ToolKind, ToolOutcome};
use crate::digest::{self, Memo};

/// An id of this length is random. Shorter ones, and those that number a tool's calls, are used again.
const UNIQUE_ID_LEN: usize = 20;

#[derive(Clone, Copy, Debug)]
pub struct ToolCallEvidence {
    pub id: EvidenceId,
    pub outcome: ToolOutcome,
    pub traits: ToolCallTraits,
}

/// What a call was meant to do, whatever came of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "a call may have any of them")]
pub struct ToolCallTraits {
    pub is_shell: bool,
    /// A test, a build, a linter or a type check.
    pub verifies: bool,
    pub edits: bool,
    pub destroys: bool,
    pub pushes: bool,
    /// It is not known to leave the code as it is.
    pub may_write: bool,
    /// It is not known to check nothing.
    pub may_check: bool,
    /// It has several commands, of which some may have run although it failed.
    pub is_compound: bool,
}

impl ToolCallEvidence {
    pub(super) fn of_all(actions: &[ToolAction<'_, '_>]) -> Vec<Self> {
        let mut seen = HashMap::<EvidenceId, u32>::with_capacity(actions.len());
        let work = |action: &ToolAction<'_, '_>| {
            let (call, id) = (action.call, action.call.id.as_bytes());
            let is_unique = id.len() >= UNIQUE_ID_LEN
                && (call.name.is_empty() || !call.id.contains(&*call.name));
            let look = if is_unique {
                digest::stable(&[id])
            } else {
                // Parsed where they can be, since a client may resend them with other spacing.
                let parsed = call.arguments().map(|arguments| arguments.to_string());
                let arguments = parsed.as_deref().unwrap_or(call.raw_arguments());
                digest::stable(&[id, call.name.as_bytes(), arguments.as_bytes()])
            };
            let earlier = *seen.entry(look).and_modify(|count| *count += 1).or_default();
            Self {
                id: look.wrapping_add(earlier.into()),
                outcome: action.outcome,
                traits: ToolCallTraits::of(action),
            }
        };
        actions.iter().map(work).collect()
    }

    pub(super) fn may_have_changed_files(self) -> bool {
        let has_partly_run = self.traits.is_compound && self.outcome == ToolOutcome::Failed;
        self.traits.may_write && (!self.outcome.went_wrong() || has_partly_run)
    }

    pub(super) fn may_have_checked(self) -> bool {
        self.traits.may_check && self.outcome != ToolOutcome::Refused
    }
}

impl ToolCallTraits {
    /// Every request resends the calls before it, so a shell's are remembered.
    fn of(action: &ToolAction<'_, '_>) -> Self {
        static KNOWN: LazyLock<Memo<ToolCallTraits>> = LazyLock::new(Memo::new);
        // The same arguments may be oversized in one history and not in another.
        if action.call.is_oversized || !matches!(action.tool, ToolKind::Shell | ToolKind::Script) {
            return Self::read(action);
        }
        KNOWN.get_or_read(action.tool as u8, [action.call.raw_arguments()], || Self::read(action))
    }

    fn read(action: &ToolAction<'_, '_>) -> Self {
        let Some(shell) = action.shell() else {
            let edits = action.tool == ToolKind::Edit;
            // What it did cannot be seen, as with a subagent.
            let is_opaque = matches!(action.tool, ToolKind::Other | ToolKind::Skill);
            let (may_write, may_check) = (edits || is_opaque, is_opaque);
            return Self { edits, may_write, may_check, ..Self::default() };
        };
        let is_opaque = shell.is_partial || shell.is_oversized;
        let mut traits = Self {
            is_shell: action.tool == ToolKind::Shell || !shell.commands.is_empty(),
            edits: shell.patches,
            is_compound: shell.commands.len() + usize::from(shell.patches) > 1
                || shell.is_oversized,
            may_write: shell.patches || is_opaque,
            may_check: is_opaque,
            ..Self::default()
        };
        for line in &shell.commands {
            commands::read(line, &mut traits, 0);
        }
        traits
    }
}
