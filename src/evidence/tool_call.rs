//! The evidence of one tool call: its id, its outcome and its traits.

use std::sync::LazyLock;

use foldhash::{HashMap, HashMapExt};

use super::{EvidenceId, ToolCallTraits, commands};
use crate::agents::{ToolAction, ToolKind, ToolOutcome};
use crate::digest::{self, Memo};

/// An id of this length is random. Shorter ones, and those that number a tool's calls, are used again.
const UNIQUE_ID_LEN: usize = 20;

/// What is recorded of one tool call.
#[derive(Clone, Copy, Debug)]
pub struct ToolCallEvidence {
    pub id: EvidenceId,
    pub outcome: ToolOutcome,
    pub traits: ToolCallTraits,
}

impl ToolCallEvidence {
    pub(super) fn of_all(actions: &[ToolAction<'_, '_>]) -> Vec<Self> {
        let mut seen = HashMap::<EvidenceId, u32>::with_capacity(actions.len());
        let evidence_of = |action: &ToolAction<'_, '_>| {
            let fingerprint = fingerprint(action);
            let earlier = *seen.entry(fingerprint).and_modify(|count| *count += 1).or_default();
            Self {
                id: fingerprint.wrapping_add(earlier.into()),
                outcome: action.outcome,
                traits: cached_traits(action),
            }
        };
        actions.iter().map(evidence_of).collect()
    }

    pub(super) fn may_have_changed_files(self) -> bool {
        let has_partly_run = self.traits.is_compound && self.outcome == ToolOutcome::Failed;
        self.traits.may_write && (!self.outcome.went_wrong() || has_partly_run)
    }

    pub(super) fn may_have_checked(self) -> bool {
        self.traits.may_check && self.outcome != ToolOutcome::Refused
    }
}

/// A hash of a call's id, and of its name and arguments too if the id may be used again.
fn fingerprint(action: &ToolAction<'_, '_>) -> EvidenceId {
    let call = action.call;
    let id = call.id.as_bytes();
    let is_unique =
        id.len() >= UNIQUE_ID_LEN && (call.name.is_empty() || !call.id.contains(&*call.name));
    if is_unique {
        return digest::stable(&[id]);
    }

    // Parsed where they can be, since a client may resend them with other spacing.
    let parsed = call.arguments().map(|arguments| arguments.to_string());
    let arguments = parsed.as_deref().unwrap_or(call.raw_arguments());
    digest::stable(&[id, call.name.as_bytes(), arguments.as_bytes()])
}

/// A call's traits. Every request resends the calls before it, so those of shell calls are cached.
fn cached_traits(action: &ToolAction<'_, '_>) -> ToolCallTraits {
    static KNOWN: LazyLock<Memo<ToolCallTraits>> = LazyLock::new(Memo::new);

    // The same arguments may be oversized in one history and not in another.
    if action.call.is_oversized || !matches!(action.tool, ToolKind::Shell | ToolKind::Script) {
        return read_traits(action);
    }
    KNOWN.get_or_read(action.tool as u8, [action.call.raw_arguments()], || read_traits(action))
}

fn read_traits(action: &ToolAction<'_, '_>) -> ToolCallTraits {
    let Some(shell) = action.shell() else {
        let edits = action.tool == ToolKind::Edit;
        // What it did cannot be seen, as with a subagent.
        let is_opaque = matches!(action.tool, ToolKind::Other | ToolKind::Skill);
        return ToolCallTraits {
            edits,
            may_write: edits || is_opaque,
            may_check: is_opaque,
            ..ToolCallTraits::default()
        };
    };

    let is_opaque = shell.is_partial || shell.is_oversized;
    let mut traits = ToolCallTraits {
        is_shell: action.tool == ToolKind::Shell || !shell.commands.is_empty(),
        edits: shell.patches,
        is_compound: shell.commands.len() + usize::from(shell.patches) > 1 || shell.is_oversized,
        may_write: shell.patches || is_opaque,
        may_check: is_opaque,
        ..ToolCallTraits::default()
    };
    for line in &shell.commands {
        commands::read(line, &mut traits, 0);
    }
    traits
}
