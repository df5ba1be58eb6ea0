//! A step: a to-do item from in progress to done, less the to-do tool's own calls.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::claims::RequestKind;
use super::work::ToolCallEvidence;
use super::workspace::Workspace;
use super::{Finding, FindingKind, claims};
use crate::agents::{Todo, ToolAction, ToolKind, ToolOutcome};
use crate::digest;

/// No real list has more in progress at once, and this keeps reading linear.
const MAX_OPEN: usize = 32;

#[derive(Debug, Default)]
pub struct Steps {
    /// By key: the index of the call that began it, or `None` if that was in another run or not seen.
    open: HashMap<String, Option<usize>>,
    /// The keys of those that say that they verify something.
    verifying: HashSet<String>,
    /// The keys of those that say that they change something.
    changing: HashSet<String>,
    /// In this run, calls were made while no step was open, and may have been the work of a later one.
    has_loose_calls: bool,
    has_loose_changes: bool,
    /// The last to-do call was too large to be read, so it may have begun any step.
    follows_unread_call: bool,
}

impl Steps {
    fn cross_runs(&mut self) {
        self.open.values_mut().for_each(|start| *start = None);
    }

    /// `is_seen` says whether all of the new run will be.
    pub fn begin_run(&mut self, is_seen: bool) {
        self.cross_runs();
        (self.has_loose_calls, self.has_loose_changes) = (!is_seen, !is_seen);
    }

    /// Gives the findings on the steps that `batch` marks done, each with its last result's action.
    pub fn follow(
        &mut self,
        batch: Range<usize>,
        actions: &[ToolAction<'_, '_>],
        work: &[ToolCallEvidence],
        workspace: Workspace,
    ) -> Vec<(Finding, usize)> {
        let is_unsettled = |index: usize| {
            matches!(work[index].outcome, ToolOutcome::Pending | ToolOutcome::Refused)
        };
        let last = batch
            .clone()
            .max_by_key(|index| actions[*index].order())
            .filter(|_| !batch.clone().any(is_unsettled));
        let is_real = |it: &usize| actions[*it].tool != ToolKind::Todo;
        let (last_real, mut findings) = (batch.clone().rfind(is_real), Vec::new());
        let was_open = !self.open.is_empty();
        for index in batch
            .clone()
            .filter(|it| actions[*it].tool == ToolKind::Todo && !work[*it].outcome.went_wrong())
        {
            let Some(todos) = Todo::in_call(actions[index].call) else {
                self.cross_runs();
                self.follows_unread_call = true;
                continue;
            };
            // What follows it in its batch is then the next step's, or at least may be.
            let moves_on =
                todos.iter().any(|todo| todo.is_in_progress && !self.open.contains_key(&todo.key));
            let end = if moves_on { index } else { batch.end };
            let has_later_work = last_real >= Some(end);
            for todo in todos {
                let Some((start, last)) = self.update(&todo, index).zip(last) else { continue };
                let calls = (start + 1..end).filter(is_real).map(|it| work[it]);
                let was_done_before = if self.changing.contains(&todo.key) {
                    self.has_loose_changes
                } else {
                    self.has_loose_calls
                };
                let lacks_check = self.verifying.contains(&todo.key) && !workspace.may_be_checked;
                let kind = judge(lacks_check, calls).filter(|kind| {
                    !((has_later_work || was_done_before) && *kind == FindingKind::NullStep)
                });
                let subject = digest::stable(&[&work[index].id.to_be_bytes(), todo.key.as_bytes()]);
                findings.extend(kind.map(|kind| (Finding::new(kind, subject), last)));
            }
            self.follows_unread_call = false;
        }
        if !was_open && self.open.is_empty() {
            self.has_loose_calls |=
                batch.clone().filter(is_real).any(|it| !work[it].outcome.went_wrong());
            self.has_loose_changes |= batch.into_iter().any(|it| work[it].may_have_changed_files());
        }
        findings
    }

    /// Gives the start of the step that this ends, if it was in this run.
    fn update(&mut self, todo: &Todo, index: usize) -> Option<usize> {
        if todo.text.as_deref().is_some_and(claims::step_verifies) {
            self.verifying.insert(todo.key.clone());
        }
        if todo.text.as_deref().is_some_and(|text| RequestKind::of(text) == RequestKind::Change) {
            self.changing.insert(todo.key.clone());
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

fn judge(
    lacks_check: bool,
    mut calls: impl Iterator<Item = ToolCallEvidence> + Clone,
) -> Option<FindingKind> {
    match calls.clone().last().map(|work| work.outcome) {
        None => Some(FindingKind::NullStep),
        Some(ToolOutcome::Failed) => Some(FindingKind::EndedOnFailure),
        Some(ToolOutcome::Refused) => Some(FindingKind::EndedOnRefusal),
        Some(ToolOutcome::Ok) if lacks_check => {
            let has_run_a_command = calls.clone().any(|work| work.traits.is_shell);
            (has_run_a_command && !calls.any(ToolCallEvidence::may_have_checked))
                .then_some(FindingKind::UnverifiedClaim)
        }
        Some(ToolOutcome::Ok | ToolOutcome::Unknown | ToolOutcome::Pending) => None,
    }
}
