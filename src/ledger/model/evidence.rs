//! What is kept of tool calls and findings: ids, kinds and outcomes, and nothing of what was said or run.

use serde::{Deserialize, Serialize};

use crate::evidence::{EvidenceId, Finding, ToolCallEvidence};

/// The tool calls and findings that one request has shown of a session.
#[derive(Debug, Deserialize, Serialize)]
pub struct SessionEvidence {
    pub session: String,
    pub owner: String,
    pub calls: Vec<ToolCallRecord>,
    pub findings: Vec<FindingRecord>,
}

/// A row of `tool_calls`.
#[derive(Debug, Deserialize, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "a call may have any of them")]
pub struct ToolCallRecord {
    pub id: EvidenceId,
    pub outcome: String,
    pub is_shell: bool,
    pub verifies: bool,
    pub edits: bool,
    pub destroys: bool,
    pub pushes: bool,
}

/// A row of `findings`.
#[derive(Debug, Deserialize, Serialize)]
pub struct FindingRecord {
    pub id: EvidenceId,
    pub kind: String,
}

impl From<ToolCallEvidence> for ToolCallRecord {
    fn from(ToolCallEvidence { id, outcome, traits }: ToolCallEvidence) -> Self {
        Self {
            id,
            outcome: <&str>::from(outcome).to_owned(),
            is_shell: traits.is_shell,
            verifies: traits.verifies,
            edits: traits.edits,
            destroys: traits.destroys,
            pushes: traits.pushes,
        }
    }
}

impl From<Finding> for FindingRecord {
    fn from(Finding { id, kind }: Finding) -> Self {
        Self { id, kind: <&str>::from(kind).to_owned() }
    }
}
