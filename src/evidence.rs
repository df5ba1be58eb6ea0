//! What a conversation shows of the work that was done, and of claims that it does not bear out.
//!
//! "Could not see" is not "nothing happened": wherever part of the work is hidden or its outcome
//! unknown, there is no finding. Everything has an id that stays the same however often it is
//! resent, so that the store can count it once.

mod claims;
mod commands;
mod context;
mod loops;
mod run;
mod shell;
mod steps;
mod table;
mod tool_call;
mod traits;
mod workspace;

pub use loops::Loops;
pub use run::RunEvidence;
use steps::StepTracker;
use strum::IntoStaticStr;
pub use tool_call::ToolCallEvidence;
pub use traits::ToolCallTraits;
use workspace::WorkspaceState;

use crate::agents::{Dialogue, DialogueEvent};
use crate::digest;
use crate::text::start_of;
use crate::wire::AnswerProgress;

/// A hash that identifies a tool call or a finding across requests.
pub type EvidenceId = u64;

/// A way in which a conversation fails to bear out what the agent claims, or gets nowhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FindingKind {
    NullStep,
    EndedOnFailure,
    EndedOnRefusal,
    UnverifiedClaim,
    SuccessWithoutEdits,
    OutcomeUnresolved,
    Looped,
}

/// One claim of the agent's that the conversation does not bear out.
#[derive(Clone, Copy, Debug)]
pub struct Finding {
    pub id: EvidenceId,
    pub kind: FindingKind,
}

/// A finding on a step, with the place where a note on it would go.
#[derive(Clone, Copy, Debug)]
pub struct StepFinding {
    pub finding: Finding,
    /// The index of the action whose result ended the batch in which the step was marked done.
    pub last_action: usize,
}

/// The tool calls, runs and findings in one request's history.
///
/// It owns all that it holds, and so outlives the request.
#[derive(Debug, Default)]
pub struct Evidence {
    /// One for each of the dialogue's actions.
    pub calls: Vec<ToolCallEvidence>,
    pub steps: Vec<StepFinding>,
    pub loops: Loops,
    /// The runs that have ended, each with its final answer, abridged.
    ended_runs: Vec<(RunEvidence, String)>,
    /// The run that the answer to this request may end.
    pub open_run: Option<RunEvidence>,
}

impl Evidence {
    /// `critical` names the tools by which an agent reports its outcome.
    pub fn read(dialogue: &Dialogue<'_, '_>, critical: &[String]) -> Self {
        let calls = ToolCallEvidence::of_all(&dialogue.actions);
        let mut evidence = Self { calls, loops: Loops::read(dialogue), ..Self::default() };
        let mut steps = StepTracker::default();
        let mut workspace = WorkspaceState::default();

        // An agent may begin by itself, as when the human only names a skill.
        let unprompted = |workspace| RunEvidence::new(None, "", dialogue.offers_tools, workspace);
        evidence.open_run = Some(unprompted(workspace));

        let mut events = dialogue.events.iter().peekable();
        while let Some(event) = events.next() {
            match event {
                DialogueEvent::Human(turn) => {
                    steps.begin_run(true);
                    let words = &dialogue.human[*turn].words;
                    workspace.may_be_checked = workspace.may_be_checked
                        || claims::checks_pass(start_of(words, AnswerProgress::TEXT_KEPT));
                    evidence.open_run = Some(RunEvidence::new(
                        Some(*turn),
                        words,
                        dialogue.offers_tools,
                        workspace,
                    ));
                }
                DialogueEvent::Batch(batch) => {
                    for index in batch.clone() {
                        let action = &dialogue.actions[index];
                        let call = evidence.calls[index];
                        workspace.follow(action, call);
                        if let Some(run) = &mut evidence.open_run {
                            run.add(action, call, critical, workspace);
                        }
                    }
                    evidence.steps.extend(steps.follow(
                        batch.clone(),
                        &dialogue.actions,
                        &evidence.calls,
                        workspace,
                    ));
                }
                DialogueEvent::Said(turn) => {
                    // As the last message it is a prefill, except in a side call.
                    let ends_run = events.peek().map_or(dialogue.is_side_call, |next| {
                        matches!(next, DialogueEvent::Human(_))
                    });
                    if ends_run
                        && let Some(run) = evidence.open_run.take().filter(|run| !run.is_waiting)
                    {
                        evidence.ended_runs.push((run, claims::abridged(&turn.text())));
                    }
                }
                DialogueEvent::Summary | DialogueEvent::Gap => {
                    steps.begin_run(false);
                    workspace = WorkspaceState::UNKNOWN;
                    evidence.open_run =
                        matches!(event, DialogueEvent::Summary).then(|| unprompted(workspace));
                }
                DialogueEvent::Nudge => {}
            }
        }

        evidence.open_run.take_if(|run| dialogue.is_side_call || run.is_waiting);
        evidence
    }

    /// Tells each run whether its human turn, by its index, belongs to a cleanup. In doubt it does.
    pub fn mark_cleanups(&mut self, is_cleanup: &[bool]) {
        let runs = self.ended_runs.iter_mut().map(|(run, _)| run).chain(&mut self.open_run);
        for run in runs {
            run.is_cleanup = run.turn.is_some_and(|turn| is_cleanup.get(turn) != Some(&false));
        }
    }

    /// Every finding in the history: on steps, on ended runs, and of loops.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let of_runs =
            self.ended_runs.iter().flat_map(|(run, answer)| run.findings_for_answer(answer));
        let looped = |action: &usize| Finding::new(FindingKind::Looped, self.calls[*action].id);
        let of_loops = self.loops.found.iter().map(looped);
        self.steps.iter().map(|step| step.finding).chain(of_runs).chain(of_loops)
    }
}

impl Finding {
    fn new(kind: FindingKind, subject: EvidenceId) -> Self {
        Self { id: digest::stable(&[<&str>::from(kind).as_bytes(), &subject.to_be_bytes()]), kind }
    }
}
