//! The rules on the human's words.

use sha2::{Digest, Sha256};

use super::cleanup::{self, Job, MAX_TEXT_LEN};
use super::phrases::Reason;
use super::{NotePlace, RuleMode, RuleOptions, Rules, Shortcuts, Verdict, confirmation};
use crate::agents::HumanTurn;

/// A longer plan is not quoted, since half of one would mislead.
const MAX_QUOTED_LEN: usize = 2000;

/// Of one request's human turns and plans. Turns beyond it get no note, which bounds a call's time.
const MAX_READ_LEN: usize = 1 << 20;

/// Nor do turns beyond this many, since a note can be 25 times as long as the words that bring it.
const MAX_READ_TURNS: usize = 2000;

/// The open task, as of one human turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Task {
    Cleanup,
    /// A cleanup, after which the human said something that may or may not be about it.
    DiscussedCleanup,
    Other,
}

/// What the triggers make of one turn.
#[derive(Clone, Copy, Debug)]
pub(super) struct TurnReading {
    approves: bool,
    is_cleanup: bool,
    /// After it.
    task: Task,
    /// How much text that took.
    len: usize,
}

/// The words that decided each trigger.
#[derive(Default)]
struct Reasons {
    cleanup: Vec<Reason>,
    confirmation: Vec<Reason>,
}

impl Rules {
    /// Gives, for each turn that it read, whether a cleanup is or may be the open task.
    pub(super) fn read_turns<'r>(
        &'r self,
        turns: &[HumanTurn<'_, '_>],
        wishes: &RuleOptions,
        shortcuts: Option<&Shortcuts>,
        verdicts: &mut Vec<Verdict<'r>>,
    ) -> Vec<bool> {
        let (mut task, mut is_cleanup) = (Task::Other, Vec::new());
        let mut read_len = 0;
        for (index, turn) in turns.iter().enumerate().take(MAX_READ_TURNS) {
            if read_len > MAX_READ_LEN {
                break;
            }
            let is_declared = |rule: &str| wishes.workflow.as_deref() == Some(rule);
            // No doubt about a turn's words outweighs what the client has declared.
            if is_declared("cleanup") && (index == 0 || task == Task::DiscussedCleanup) {
                task = Task::Cleanup;
            }
            let mut reasons = Reasons::default();
            let mut read = || self.read_turn(turn, task, shortcuts, &mut reasons);
            let mut reading = match shortcuts.filter(|_| turn.words.len() <= MAX_TEXT_LEN) {
                Some(shortcuts) => shortcuts.read.get_or_read(task as u8, turn.texts(), read),
                None => read(),
            };
            if index == 0 && is_declared("cleanup") && !reading.approves {
                (reading.is_cleanup, reading.task) = (true, Task::Cleanup);
            }
            (task, read_len) = (reading.task, read_len + reading.len);

            let place = NotePlace::BeforeWords(index);
            let mut add = |rule, mode, note, reasons| {
                verdicts.push(Verdict { rule, mode, place, note, reasons });
            };
            if !reading.approves {
                let note = reading.is_cleanup.then(|| self.cleanup.note.0.clone());
                add("cleanup", self.cleanup.mode, note, reasons.cleanup);
            }
            let replays_limits =
                task == Task::Cleanup && self.cleanup.mode.min(wishes.ceiling) == RuleMode::Inject;
            let note = reading.approves.then(|| self.confirmation_note(turn, replays_limits));
            add("confirmation", self.confirmation.mode, note, reasons.confirmation);
            for (name, rule) in &self.own {
                let found = rule.pattern.0.find(&turn.words);
                let reason = found.map(|it| Reason::new(&[it.as_str()], "matches the pattern"));
                let fires = found.is_some() || (index == 0 && is_declared(name));
                add(name, rule.mode, fires.then(|| rule.note.0.clone()), Vec::from_iter(reason));
            }
            is_cleanup.push(task != Task::Other);
        }
        is_cleanup
    }

    fn read_turn(
        &self,
        turn: &HumanTurn<'_, '_>,
        task: Task,
        shortcuts: Option<&Shortcuts>,
        reasons: &mut Reasons,
    ) -> TurnReading {
        let mut len = turn.words.len().min(MAX_TEXT_LEN);
        let fetch_plan = || turn.answers().inspect(|plan| len += plan.len().min(MAX_TEXT_LEN));
        let consent =
            confirmation::read(&turn.words, fetch_plan, &self.confirmation.vocabulary.lists);
        let approves = consent.is_ok();
        reasons.confirmation = consent.unwrap_or_else(|obstacle| vec![obstacle]);
        if let Some(plan) = approves.then(|| turn.answers()).flatten() {
            let task = self.after_approving(task, &plan);
            return TurnReading { approves, is_cleanup: false, task, len };
        }
        // With no cleanup open, other work and no clear order come to the same.
        let job;
        (job, reasons.cleanup) = if task == Task::Other
            && shortcuts.is_some_and(|it| it.rules_out_cleanup(&turn.words, self))
        {
            (Job::Other, Vec::new())
        } else {
            cleanup::read(&turn.words, &self.cleanup.vocabulary.lists)
        };
        TurnReading {
            approves,
            is_cleanup: job == Job::Cleanup,
            task: task.after_asking_for(job),
            len,
        }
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

    fn confirmation_note(&self, turn: &HumanTurn<'_, '_>, replays_limits: bool) -> String {
        let rule = &self.confirmation;
        let parts = [
            Some(rule.note.0.clone()),
            replays_limits.then(|| rule.cleanup_note.0.clone()),
            rule.quote.then(|| quoted(turn.answers()?.trim())).flatten(),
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
