//! Short notes that keep an agent on its job.
//!
//! The invariant: a note depends only on its own message and those before it. Clients resend their
//! history without our edits, so each later request must get the same note in the same place, or
//! the note vanishes, the prompt cache is lost and signed thinking is rejected. Rules therefore
//! keep no state, and read no clock.

mod cleanup;
mod confirmation;
mod notes;
mod phrases;

use serde::{Deserialize, Serialize};

use crate::agents::HumanTurn;
use crate::wire::Edit;
use cleanup::Job;

/// Ordered from least to most effect.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Serialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// The prompt goes untouched.
    Off,
    /// The record says what would have fired, and the prompt goes untouched.
    Observe,
    /// Notes are added.
    #[default]
    Inject,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    cleanup: Rule,
    confirmation: Rule,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = r#"a table with mode = "inject", "observe" or "off""#
)]
struct Rule {
    mode: Mode,
}

/// What the rules made of one request.
#[derive(Debug, Default)]
pub struct Notes {
    pub edits: Vec<Edit>,
    /// The rules whose text is in the request, each once.
    pub injected: Vec<&'static str>,
    /// The rules that fired but only observe, each once.
    pub observed: Vec<&'static str>,
}

impl Rules {
    /// `ceiling` is the client's wish, which can lower a rule's mode and never raise it.
    pub fn annotate(&self, turns: &[HumanTurn<'_, '_>], ceiling: Mode) -> Notes {
        let mut notes = Notes::default();
        let cleanup_mode = self.cleanup.mode.min(ceiling);
        let confirmation_mode = self.confirmation.mode.min(ceiling);
        if cleanup_mode.max(confirmation_mode) == Mode::Off {
            return notes;
        }
        let mut task = Task::Other;
        for turn in turns {
            if let Some(plan) = confirmation::approved_plan(&turn.words, || turn.answers()) {
                task = task.after_approving(plan);
                let replays_limits = task != Task::Other && cleanup_mode == Mode::Inject;
                let note =
                    if replays_limits { notes::CONFIRMED_CLEANUP } else { notes::CONFIRMATION };
                notes.add("confirmation", confirmation_mode, turn, note);
            } else {
                task = task.after_asking_for(cleanup::job(&turn.words));
                if task == Task::Cleanup {
                    notes.add("cleanup", cleanup_mode, turn, notes::CLEANUP);
                }
            }
        }
        notes
    }
}

impl Notes {
    fn add(&mut self, rule: &'static str, mode: Mode, turn: &HumanTurn<'_, '_>, note: &str) {
        let names = match mode {
            Mode::Off => return,
            Mode::Observe => &mut self.observed,
            Mode::Inject => {
                self.edits.push(turn.prepend(note));
                &mut self.injected
            }
        };
        if !names.contains(&rule) {
            names.push(rule);
        }
    }
}

/// The open task, as of one human turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Task {
    Cleanup,
    /// A cleanup, after which the human said something that may or may not be about it.
    DiscussedCleanup,
    Other,
}

impl Task {
    fn after_asking_for(self, job: Job) -> Self {
        match (job, self) {
            (Job::Cleanup, _) => Self::Cleanup,
            (Job::Unclear, Self::Cleanup | Self::DiscussedCleanup) => Self::DiscussedCleanup,
            (Job::Unclear, Self::Other) | (Job::Other, _) => Self::Other,
        }
    }

    /// "No source edits" must not ride on a yes to a plan that edits source.
    fn after_approving(self, plan: confirmation::Plan) -> Self {
        match self {
            Self::Cleanup if !plan.offers_other_work => Self::Cleanup,
            Self::DiscussedCleanup if plan.deletes_files && !plan.offers_other_work => {
                Self::Cleanup
            }
            Self::Cleanup | Self::DiscussedCleanup | Self::Other => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests;
