//! The rules on tool results.

use super::phrases::Reason;
use super::{NotePlace, RuleMode, Rules, Verdict};
use crate::agents::{ToolAction, ToolOutcome};
use crate::evidence::{Evidence, FindingKind, StepFinding};

/// The most `rejected-outcome` notes in a conversation. More would only feed a loop.
const MAX_REJECTION_NOTES: usize = 2;

/// How many bytes of an error are searched for its status.
const MAX_ERROR_LEN: usize = 1000;

impl Rules {
    /// The verdicts on failed calls of the tools by which an agent reports its outcome.
    pub(super) fn rejected_outcomes(&self, actions: &[ToolAction<'_, '_>]) -> Vec<Verdict<'_>> {
        let rule = &self.rejected_outcome;
        let is_rejected = |action: &ToolAction<'_, '_>| {
            action.outcome == ToolOutcome::Failed
                && rule.tools.iter().any(|name| name == action.name())
        };
        let mut rejected: Vec<_> =
            actions.iter().enumerate().filter(|(_, action)| is_rejected(action)).collect();
        // In the order of their results, so that a longer conversation picks the same ones.
        rejected.sort_by_key(|(_, action)| action.order());

        let verdict = |(index, action): (usize, &ToolAction<'_, '_>)| {
            let status = status_in(action);
            // A timeout and a rate limit blame no argument.
            let is_request_wrong =
                status.is_some_and(|status| status < 500 && !matches!(status, 408 | 429));
            let note = if is_request_wrong { &rule.note } else { &rule.retry_note };

            let mut reasons = vec![Reason::new(&[action.name()], "is a critical tool, and failed")];
            reasons.extend(
                status.map(|status| Reason::new(&[&status.to_string()], "is the error's status")),
            );

            let place = NotePlace::AfterResult(index);
            Verdict::new("rejected-outcome", rule.mode, place, Some(&note.0), reasons)
        };
        rejected.into_iter().take(MAX_REJECTION_NOTES).map(verdict).collect()
    }

    /// One verdict for each batch of calls that has a finding, however many steps it marks done.
    pub(super) fn step_checks(&self, evidence: &Evidence) -> Vec<Verdict<'_>> {
        let rule = &self.step_check;
        let batches = evidence.steps.chunk_by(|one, next| one.last_action == next.last_action);
        let verdicts = batches.filter_map(|batch| {
            let StepFinding { finding, last_action } = batch[0];
            let note = match finding.kind {
                FindingKind::NullStep => &rule.null_step,
                FindingKind::EndedOnFailure => &rule.ended_on_failure,
                FindingKind::EndedOnRefusal => &rule.ended_on_refusal,
                FindingKind::UnverifiedClaim => &rule.unverified_claim,
                FindingKind::SuccessWithoutEdits
                | FindingKind::OutcomeUnresolved
                | FindingKind::Looped => return None,
            };

            let kind = <&str>::from(finding.kind);
            let reason = Reason::new(&[kind], "is found in a step that this batch marks done");
            let place = NotePlace::AfterResult(last_action);
            Some(Verdict::new("step-check", rule.mode, place, Some(&note.0), vec![reason]))
        });
        verdicts.collect()
    }

    /// One verdict for each loop, at the result that made it one.
    pub(super) fn loops(&self, evidence: &Evidence) -> Vec<Verdict<'_>> {
        let verdict = |action: &usize| {
            let reason = Reason::new(&["looped"], "is found: the call and its result repeat");
            let place = NotePlace::AfterResult(*action);
            Verdict::new("loop", self.loops.mode, place, Some(&self.loops.note.0), vec![reason])
        };
        evidence.loops.found.iter().map(verdict).collect()
    }

    /// How many times running the last tool calls were made, if that is too many to go on.
    pub fn stopped_loop(&self, evidence: &Evidence) -> Option<usize> {
        let limit = self.loops.stop_after.filter(|_| self.loops.mode != RuleMode::Off)?;
        Some(evidence.loops.trailing_len).filter(|len| *len >= limit.0)
    }
}

/// The first number in an action's result that is an HTTP error status, and not a count, port or id.
fn status_in(action: &ToolAction<'_, '_>) -> Option<u16> {
    const LEADS: [&str; 7] = ["http", "status", "code", "statuscode", "error", "returned", "with"];

    let text = action.call.result.as_ref()?.texts.first()?.unescape_start(MAX_ERROR_LEN);
    let text = text.replace("HTTP/1.1", "HTTP");
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();

    words.iter().enumerate().find_map(|(at, word)| {
        let status = http::StatusCode::from_bytes(word.as_bytes())
            .ok()
            .filter(|it| (400..600).contains(&it.as_u16()))?;

        let is_led = at == 0 || LEADS.iter().any(|lead| words[at - 1].eq_ignore_ascii_case(lead));
        let reason = status.canonical_reason().and_then(|reason| reason.split(' ').next());
        let is_explained = words
            .get(at + 1)
            .zip(reason)
            .is_some_and(|(next, reason)| next.eq_ignore_ascii_case(reason));
        (is_led || is_explained).then_some(status.as_u16())
    })
}
