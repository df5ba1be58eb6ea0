//! Findings on runs. A run goes from a human turn or a summary to an answer with no tool call.

use std::collections::BTreeMap;

use super::claims::AnswerClaims;
use super::context::ClaimContext;
use super::tool_call::ToolCallEvidence;
use super::workspace::WorkspaceState;
use super::{EvidenceId, Finding, FindingKind, claims};
use crate::agents::{ToolAction, ToolOutcome};
use crate::digest;

/// What one run has done so far, against which the claims of its final answer are checked.
#[derive(Debug)]
pub struct RunEvidence {
    /// The human turn that began it.
    pub(super) turn: Option<usize>,
    pub(super) is_cleanup: bool,
    /// A call in it has no result.
    pub(super) is_waiting: bool,
    /// The id of its last call, or of its human turn until it has a call.
    id: EvidenceId,
    has_calls: bool,
    /// `None` if the request offered no tools, since the work may then be done some other way.
    context: Option<ClaimContext>,
    workspace: WorkspaceState,
    /// By a critical tool's name: whether its latest result was an error.
    is_rejected: BTreeMap<String, bool>,
}

impl RunEvidence {
    pub(super) fn new(
        turn: Option<usize>,
        words: &str,
        offers_tools: bool,
        workspace: WorkspaceState,
    ) -> Self {
        Self {
            turn,
            is_cleanup: false,
            is_waiting: false,
            id: digest::stable(&[words.as_bytes()]),
            has_calls: false,
            context: offers_tools.then(|| ClaimContext::new(words, workspace)),
            workspace,
            is_rejected: BTreeMap::new(),
        }
    }

    pub(super) fn add(
        &mut self,
        action: &ToolAction<'_, '_>,
        call: ToolCallEvidence,
        critical: &[String],
        workspace: WorkspaceState,
    ) {
        self.id = call.id;
        self.has_calls = true;
        self.is_waiting |= call.outcome == ToolOutcome::Pending;

        if critical.iter().any(|name| name == action.name()) {
            self.is_rejected.insert(action.name().to_owned(), call.outcome == ToolOutcome::Failed);
        } else {
            if let Some(context) = &mut self.context {
                context.add(action, call);
            }
            self.workspace = workspace;
        }
    }

    /// The findings if the run ends in `answer`. They are the same whether it is being relayed or
    /// comes back in a later history.
    pub fn findings_for_answer(&self, answer: &str) -> Vec<Finding> {
        let answer = &claims::abridged(answer);

        // Most runs have both edited and checked, and then their answer need not be read.
        let is_checked = self.workspace.may_be_checked;
        let context = self.context.as_ref().filter(|it| !(is_checked && it.may_have_changed()));
        let (is_unverified, claims_false_change) = context.map_or((false, false), |context| {
            let claims = AnswerClaims::of(answer);
            let is_unverified = !is_checked && context.claims_own_check(claims);
            (is_unverified, !self.is_cleanup && context.claims_false_change(claims))
        });
        let is_unresolved = self.is_rejected.values().any(|is_rejected| *is_rejected);
        let kinds = [
            (FindingKind::UnverifiedClaim, is_unverified),
            (FindingKind::SuccessWithoutEdits, claims_false_change),
            (FindingKind::OutcomeUnresolved, is_unresolved),
        ];

        let last_words = || answer.split_whitespace().rev().take(8).collect::<String>();
        let subject = || {
            if self.has_calls {
                self.id
            } else {
                digest::stable(&[&self.id.to_be_bytes(), last_words().as_bytes()])
            }
        };
        kinds
            .into_iter()
            .filter(|(_, holds)| *holds)
            .map(|(kind, _)| Finding::new(kind, subject()))
            .collect()
    }
}
