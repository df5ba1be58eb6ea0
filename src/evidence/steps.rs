//! Findings on steps. A step is a to-do item from in progress to done, less the to-do tool's own calls.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::claims::RequestKind;
use super::tool_call::ToolCallEvidence;
use super::workspace::WorkspaceState;
use super::{Finding, FindingKind, StepFinding, claims};
use crate::agents::{Todo, ToolAction, ToolKind, ToolOutcome};
use crate::digest;

/// No real list has more in progress at once, and this keeps reading linear.
const MAX_OPEN: usize = 32;

/// Follows an agent's to-do list through a conversation, and judges each step as it is marked done.
#[derive(Debug, Default)]
pub struct StepTracker {
    /// The steps in progress, by key, each with the index of the call that began it. `None` if that
    /// was in another run or not seen.
    open: HashMap<String, Option<usize>>,
    /// The keys of those that say that they verify something.
    verifying: HashSet<String>,
    /// The keys of those that say that they change something.
    changing: HashSet<String>,
    /// The keys of those that cannot be done by thinking alone.
    acting: HashSet<String>,
    /// In this run, calls were made while no step was open, and may have been the work of a later one.
    has_unassigned_calls: bool,
    has_unassigned_changes: bool,
    /// The last to-do call was too large to be read, so it may have begun any step.
    follows_unread_call: bool,
}

impl StepTracker {
    fn forget_starts(&mut self) {
        self.open.values_mut().for_each(|start| *start = None);
    }

    /// Starts a new run. `is_seen` says whether all of it is in the history.
    pub fn begin_run(&mut self, is_seen: bool) {
        self.forget_starts();
        self.has_unassigned_calls = !is_seen;
        self.has_unassigned_changes = !is_seen;
    }

    /// Reads one batch of calls, and returns the findings on the steps that it marks done.
    pub fn follow(
        &mut self,
        batch: Range<usize>,
        actions: &[ToolAction<'_, '_>],
        calls: &[ToolCallEvidence],
        workspace: WorkspaceState,
    ) -> Vec<StepFinding> {
        let is_unsettled = |index: usize| {
            matches!(calls[index].outcome, ToolOutcome::Pending | ToolOutcome::Refused)
        };
        let last = batch
            .clone()
            .max_by_key(|index| actions[*index].order())
            .filter(|_| !batch.clone().any(is_unsettled));
        let is_work = |it: &usize| actions[*it].tool != ToolKind::Todo;
        let last_work = batch.clone().rfind(is_work);
        let was_open = !self.open.is_empty();
        let is_todo_update =
            |it: &usize| actions[*it].tool == ToolKind::Todo && !calls[*it].outcome.went_wrong();

        let mut findings = Vec::new();
        for index in batch.clone().filter(is_todo_update) {
            let Some(todos) = Todo::in_call(actions[index].call) else {
                self.forget_starts();
                self.follows_unread_call = true;
                continue;
            };

            // What follows it in its batch is then the next step's, or at least may be.
            let moves_on =
                todos.iter().any(|todo| todo.is_in_progress && !self.open.contains_key(&todo.key));
            let end = if moves_on { index } else { batch.end };
            let has_later_work = last_work >= Some(end);

            for todo in todos {
                let Some(start) = self.update(&todo, index) else { continue };
                let Some(last_action) = last else { continue };

                let step_calls = (start + 1..end).filter(is_work).map(|it| calls[it]);
                let was_done_before = if self.changing.contains(&todo.key) {
                    self.has_unassigned_changes
                } else {
                    self.has_unassigned_calls
                };
                let lacks_check = self.verifying.contains(&todo.key) && !workspace.may_be_checked;
                let Some(kind) = judge(lacks_check, step_calls) else { continue };
                let may_be_done =
                    has_later_work || was_done_before || !self.acting.contains(&todo.key);
                if kind == FindingKind::NullStep && may_be_done {
                    continue;
                }

                let subject =
                    digest::stable(&[&calls[index].id.to_be_bytes(), todo.key.as_bytes()]);
                findings.push(StepFinding { finding: Finding::new(kind, subject), last_action });
            }
            self.follows_unread_call = false;
        }

        if !was_open && self.open.is_empty() {
            self.has_unassigned_calls |=
                batch.clone().filter(is_work).any(|it| !calls[it].outcome.went_wrong());
            self.has_unassigned_changes |=
                batch.into_iter().any(|it| calls[it].may_have_changed_files());
        }
        findings
    }

    /// Applies one to-do item. Returns the start of the step that it ends, if that was in this run.
    fn update(&mut self, todo: &Todo, index: usize) -> Option<usize> {
        let text = todo.text.as_deref().unwrap_or_default();
        for (keys, holds) in [
            (&mut self.verifying, claims::step_verifies(text)),
            (&mut self.changing, RequestKind::of(text) == RequestKind::Change),
            (&mut self.acting, claims::step_takes_tool(text)),
        ] {
            keys.extend(holds.then(|| todo.key.clone()));
        }

        if !todo.is_in_progress {
            return self.open.remove(&todo.key)?.filter(|_| todo.is_done);
        }
        if self.open.len() < MAX_OPEN {
            let start = (!self.follows_unread_call).then_some(index);
            self.open.entry(todo.key.clone()).or_insert(start);
        }
        None
    }
}

/// What is wrong with a finished step that made these calls, if anything.
fn judge(
    lacks_check: bool,
    mut calls: impl Iterator<Item = ToolCallEvidence> + Clone,
) -> Option<FindingKind> {
    match calls.clone().last().map(|call| call.outcome) {
        None => Some(FindingKind::NullStep),
        Some(ToolOutcome::Failed) => Some(FindingKind::EndedOnFailure),
        Some(ToolOutcome::Refused) => Some(FindingKind::EndedOnRefusal),
        Some(ToolOutcome::Ok) if lacks_check => {
            let has_run_a_command = calls.clone().any(|call| call.traits.is_shell);
            (has_run_a_command && !calls.any(ToolCallEvidence::may_have_checked))
                .then_some(FindingKind::UnverifiedClaim)
        }
        Some(ToolOutcome::Ok | ToolOutcome::Unknown | ToolOutcome::Pending) => None,
    }
}
