//! The rules on the human's words.

use sha2::{Digest, Sha256};

use super::cleanup::{self, Job};
use super::phrases::Reason;
use super::{Mode, Place, Rules, Verdict, confirmation};
use crate::agents::HumanTurn;

/// A longer plan is not quoted, since half of one would mislead.
const MAX_QUOTED_LEN: usize = 2000;

/// Of one request's human turns and plans. Turns beyond it get no note, which bounds a call's time.
const MAX_READ_LEN: usize = 1 << 20;

/// The triggers read no more than this of one text.
const MAX_TEXT_LEN: usize = 16_000;

/// The open task, as of one human turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Task {
    Cleanup,
    /// A cleanup, after which the human said something that may or may not be about it.
    DiscussedCleanup,
    Other,
}

impl Rules {
    /// Gives, for each turn that it read, whether a cleanup is or may be the open task.
    pub(super) fn read_turns<'r>(
        &'r self,
        turns: &[HumanTurn<'_, '_>],
        ceiling: Mode,
        verdicts: &mut Vec<Verdict<'r>>,
    ) -> Vec<bool> {
        let (mut task, mut is_cleanup) = (Task::Other, Vec::new());
        let mut read_len = 0;
        for (index, turn) in turns.iter().enumerate() {
            if read_len > MAX_READ_LEN {
                break;
            }
            read_len += turn.words.len().min(MAX_TEXT_LEN);
            let fetch_plan =
                || turn.answers().inspect(|plan| read_len += plan.len().min(MAX_TEXT_LEN));
            let mut add = |rule, mode, note, reasons| {
                verdicts.push(Verdict {
                    rule,
                    mode,
                    place: Place::BeforeWords(index),
                    note,
                    reasons,
                });
            };
            let (approves, reasons) =
                confirmation::read(&turn.words, fetch_plan, &self.confirmation.vocabulary.lists);
            if let Some(plan) = approves.then(|| turn.answers()).flatten() {
                task = self.after_approving(task, &plan);
                let replays_limits =
                    task == Task::Cleanup && self.cleanup.mode.min(ceiling) == Mode::Inject;
                add(
                    "confirmation",
                    self.confirmation.mode,
                    Some(self.confirmation_note(&plan, replays_limits)),
                    reasons,
                );
            } else {
                let (job, cleanup_reasons) =
                    cleanup::read(&turn.words, &self.cleanup.vocabulary.lists);
                task = task.after_asking_for(job);
                add(
                    "cleanup",
                    self.cleanup.mode,
                    (job == Job::Cleanup).then(|| self.cleanup.note.0.clone()),
                    cleanup_reasons,
                );
                add("confirmation", self.confirmation.mode, None, reasons);
            }
            for (name, rule) in &self.own {
                let found = rule.pattern.0.find(&turn.words);
                let reasons = Vec::from_iter(found.map(|it| Reason {
                    words: it.as_str().to_owned(),
                    meaning: "matches the pattern",
                }));
                add(name, rule.mode, found.map(|_| rule.note.0.clone()), reasons);
            }
            is_cleanup.push(task != Task::Other);
        }
        is_cleanup
    }

    /// "No source edits" must not ride on a yes to a plan that edits source.
    fn after_approving(&self, task: Task, plan: &str) -> Task {
        let vocabulary = &self.cleanup.vocabulary.lists;
        let goes_on = task == Task::Cleanup
            || (task == Task::DiscussedCleanup
                && cleanup::speaks_of_deleting_files(plan, vocabulary));
        if goes_on && !cleanup::offers_other_work(plan, vocabulary) {
            Task::Cleanup
        } else {
            Task::Other
        }
    }

    fn confirmation_note(&self, plan: &str, replays_limits: bool) -> String {
        let rule = &self.confirmation;
        let parts = [
            Some(rule.note.0.clone()),
            replays_limits.then(|| rule.cleanup_note.0.clone()),
            rule.quote.then(|| quoted(plan.trim())).flatten(),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

impl Task {
    fn after_asking_for(self, job: Job) -> Self {
        match (job, self) {
            (Job::Cleanup, _) => Self::Cleanup,
            (Job::Unclear, Self::Cleanup | Self::DiscussedCleanup) => Self::DiscussedCleanup,
            (Job::Unclear, Self::Other) | (Job::Other, _) => Self::Other,
        }
    }
}

/// The tag is made of the plan's hash, which the plan cannot hold. One with a stray `]` would still
/// seem to close the note, and is left out.
fn quoted(plan: &str) -> Option<String> {
    let depth = plan.chars().try_fold(0_usize, |depth, next| match next {
        '[' => Some(depth + 1),
        ']' => depth.checked_sub(1),
        _ => Some(depth),
    });
    let tag = format!("plan-{}", hex::encode(&Sha256::digest(plan)[..8]));
    (plan.len() <= MAX_QUOTED_LEN && depth == Some(0))
        .then(|| format!("The plan, as you wrote it:\n<{tag}>\n{plan}\n</{tag}>\n"))
}
