//! The rules on the human's words.

use sha2::{Digest, Sha256};

use super::cleanup::{self, MAX_TEXT_LEN, RequestedJob};
use super::phrases::Reason;
use super::task::{OpenTask, TurnReading};
use super::{NotePlace, RuleMode, RuleOptions, Rules, TriggerCache, Verdict, confirmation};
use crate::agents::HumanTurn;

/// A longer plan is not quoted, since half of one would mislead.
const MAX_QUOTED_LEN: usize = 2000;

/// The most bytes read of one request's human turns and plans. Later turns get no note, which bounds
/// a call's time.
const MAX_READ_LEN: usize = 1 << 20;

/// The most turns that get a note, since a note can be 25 times as long as the words that trigger it.
const MAX_READ_TURNS: usize = 2000;

/// The words that decided each trigger.
#[derive(Default)]
struct TurnReasons {
    cleanup: Vec<Reason>,
    confirmation: Vec<Reason>,
}

impl Rules {
    /// Adds the verdicts on the human's turns to `verdicts`. Returns, for each turn that it read,
    /// whether a cleanup is or may be the open task.
    pub(super) fn read_turns<'r>(
        &'r self,
        turns: &[HumanTurn<'_, '_>],
        options: &RuleOptions,
        cache: Option<&TriggerCache>,
        verdicts: &mut Vec<Verdict<'r>>,
    ) -> Vec<bool> {
        let mut task = OpenTask::Other;
        let mut is_cleanup = Vec::new();
        let mut read_len = 0;

        for (index, turn) in turns.iter().enumerate().take(MAX_READ_TURNS) {
            if read_len > MAX_READ_LEN {
                break;
            }

            let is_declared = |rule: &str| options.workflow.as_deref() == Some(rule);
            // A declared workflow outweighs any doubt about a turn's words.
            if is_declared("cleanup") && (index == 0 || task == OpenTask::DiscussedCleanup) {
                task = OpenTask::Cleanup;
            }

            let mut reasons = TurnReasons::default();
            let mut read = || self.read_turn(turn, task, &mut reasons);
            let mut reading = match cache.filter(|_| turn.words.len() <= MAX_TEXT_LEN) {
                Some(cache) => cache.get_or_read(task as u8, turn.texts(), read),
                None => read(),
            };
            if index == 0 && is_declared("cleanup") && !reading.approves {
                reading.is_cleanup = true;
                reading.task = OpenTask::Cleanup;
            }
            task = reading.task;
            read_len += reading.len;

            let place = NotePlace::BeforeWords(index);
            if !reading.approves {
                let (rule, reasons) = (&self.cleanup, reasons.cleanup);
                let note = reading.is_cleanup.then_some(&*rule.note.0);
                verdicts.push(Verdict::new("cleanup", rule.mode, place, note, reasons));
            }

            let replays_limits = task == OpenTask::Cleanup
                && self.cleanup.mode.min(options.max_mode) == RuleMode::Inject;
            let mode = self.confirmation.mode;
            verdicts.push(Verdict {
                note: reading.approves.then(|| self.confirmation_note(turn, replays_limits)),
                note_without_cleanup: (reading.approves && replays_limits)
                    .then(|| self.confirmation_note(turn, false)),
                ..Verdict::new("confirmation", mode, place, None, reasons.confirmation)
            });

            for (name, rule) in &self.custom {
                let found = rule.pattern.0.find(&turn.words);
                let reason = found.map(|it| Reason::new(&[it.as_str()], "matches the pattern"));
                let fires = found.is_some() || (index == 0 && is_declared(name));
                let note = fires.then_some(&*rule.note.0);
                verdicts.push(Verdict::new(name, rule.mode, place, note, Vec::from_iter(reason)));
            }

            is_cleanup.push(task != OpenTask::Other);
        }
        is_cleanup
    }

    fn read_turn(
        &self,
        turn: &HumanTurn<'_, '_>,
        task: OpenTask,
        reasons: &mut TurnReasons,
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

        // With no cleanup open, `Other` and `Unclear` lead to the same task.
        let vocabulary = &self.cleanup.vocabulary.lists;
        let (job, cleanup_reasons) =
            if task != OpenTask::Other || cleanup::may_order_deletion(&turn.words, vocabulary) {
                cleanup::read(&turn.words, vocabulary)
            } else {
                (RequestedJob::Other, vec![Reason::new(&[], "has no word for deleting")])
            };
        reasons.cleanup = cleanup_reasons;

        let is_cleanup = job == RequestedJob::Cleanup;
        TurnReading { approves, is_cleanup, task: task.after_asking_for(job), len }
    }

    /// The task that is open once `plan` is approved. A plan that edits source ends a cleanup, or the
    /// note would forbid those edits.
    fn after_approving(&self, task: OpenTask, plan: &str) -> OpenTask {
        let vocabulary = &self.cleanup.vocabulary.lists;
        let is_open = task == OpenTask::Cleanup
            || (task == OpenTask::DiscussedCleanup
                && cleanup::speaks_of_deleting_files(plan, vocabulary));
        let actions = || confirmation::offered_actions(plan, &self.confirmation.vocabulary.lists);
        let goes_on = is_open && !cleanup::offers_other_work(plan, &actions(), vocabulary);
        if goes_on { OpenTask::Cleanup } else { OpenTask::Other }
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

/// Wraps a plan in tags, for quoting in a note.
///
/// The tag is made of the plan's hash, which the plan cannot contain. A plan with a stray `]` would
/// still seem to close the note, and is not quoted.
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
