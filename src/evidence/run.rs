//! Findings on runs. A run goes from a human turn or a summary to an answer with no tool call.

use std::collections::BTreeMap;

use super::claims::{ChangeClaim, RequestKind};
use super::tool_call::ToolCallEvidence;
use super::workspace::WorkspaceState;
use super::{EvidenceId, Finding, FindingKind, claims};
use crate::agents::{ToolAction, ToolOutcome};
use crate::digest;

/// What one run has done so far, against which the claims of its final answer are checked.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct RunEvidence {
    /// The human turn that began it.
    pub(super) turn: Option<usize>,
    pub(super) is_cleanup: bool,
    /// A call in it has no result.
    pub(super) is_waiting: bool,
    /// The id of its last call, or of its human turn until it has a call.
    id: EvidenceId,
    has_calls: bool,
    /// The least claim of a change that is sure to be false, while no call can have made it.
    false_claim: Option<ChangeClaim>,
    /// Then any command may have made the change. Read only if a claim can be false.
    asks_for_formatting: bool,
    /// The model may have worked, and was not only asked to tell of work.
    must_check: bool,
    request: RequestKind,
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
        let request = RequestKind::of(words);
        // An earlier edit may be the one that is claimed, unless a new one has been asked for.
        let false_claim = match request {
            RequestKind::Change => Some(ChangeClaim::Reported),
            _ if workspace.may_be_changed => None,
            RequestKind::Other => Some(ChangeClaim::Reported),
            RequestKind::Report => Some(ChangeClaim::Done),
            RequestKind::Delivery => Some(ChangeClaim::Own),
        };

        let false_claim = false_claim.filter(|_| offers_tools);
        let is_work = match request {
            RequestKind::Report => false,
            RequestKind::Delivery => true,
            _ => workspace.may_be_changed || claims::asks_to_run_check(words),
        };

        Self {
            turn,
            is_cleanup: false,
            is_waiting: false,
            id: digest::stable(&[words.as_bytes()]),
            has_calls: false,
            false_claim,
            asks_for_formatting: false_claim.is_some() && claims::asks_for_formatting(words),
            must_check: offers_tools && is_work,
            request,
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
            let may_format = self.asks_for_formatting && call.traits.is_shell;
            self.false_claim.take_if(|_| call.may_have_changed_files() || may_format);
            self.must_check |=
                call.traits.edits || (call.traits.is_shell && self.request != RequestKind::Report);
            self.workspace = workspace;
        }
    }

    /// The findings if the run ends in `answer`. They are the same whether it is being relayed or
    /// comes back in a later history.
    pub fn findings_for_answer(&self, answer: &str) -> Vec<Finding> {
        let answer = &claims::abridged(answer);

        let is_unverified =
            self.must_check && !self.workspace.may_be_checked && claims::checks_pass(answer);
        let claims_false_change = !self.is_cleanup
            && self.false_claim.is_some_and(|least| claims::code_changed(answer) >= least);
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
