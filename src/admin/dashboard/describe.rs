//! Describes a call or a session in plain words.

use super::chart::Percent;
use crate::ledger::{AttemptRecord, Outcome, Record, SessionSummary};
pub use crate::reports::describe::{cache_miss, failure, findings, trouble};
use crate::reports::words;

/// One attempt's bar on its call's timeline.
pub struct AttemptBar {
    pub start: Percent,
    pub width: Percent,
    pub has_failed: bool,
}

pub fn timeline(record: &Record) -> Vec<AttemptBar> {
    let bar = |attempt: &AttemptRecord| AttemptBar {
        start: Percent::of(attempt.start_ms, record.duration_ms()),
        width: Percent::of(attempt.duration_ms, record.duration_ms()).at_least(2.0),
        has_failed: attempt.failure.is_some(),
    };
    record.attempts.iter().map(bar).collect()
}

/// Such as `524 after 100 s, reset, answered`.
pub fn attempts(record: &Record) -> String {
    let has_failed_over = record.attempts.iter().any(|attempt| attempt.upstream != record.upstream);
    let attempts = record.attempts.iter().map(|attempt| {
        let what = match (&attempt.failure, record.outcome) {
            (Some(it), _) => failure(attempt, it),
            (None, Outcome::Abandoned) => "the client left".to_owned(),
            (None, Outcome::Interrupted) => "the gateway stopped".to_owned(),
            (None, Outcome::Running) => "under way".to_owned(),
            (None, Outcome::Ok | Outcome::Failed | Outcome::Refused | Outcome::Broken) => {
                "answered".to_owned()
            }
        };
        if has_failed_over { format!("{what} ({})", attempt.upstream) } else { what }
    });

    let refusal = record.refusal.as_deref().map(|code| match code {
        Record::BUDGET_EXCEEDED => "out of budget".to_owned(),
        Record::BUDGET_BUSY => "waited too long for its budget".to_owned(),
        Record::MODEL_UNPRICED => "no price to budget by".to_owned(),
        Record::ROUTE_NOT_METERED => "a route that no budget can meter".to_owned(),
        Record::CANNOT_TRANSLATE => "could not be translated".to_owned(),
        Record::LOOP_DETECTED => "stopped in a loop".to_owned(),
        other => other.to_owned(),
    });
    // A wait of under a second is left out.
    let waited = (record.queued_ms >= 1000)
        .then(|| format!("waited {} in all", words::duration(record.queued_ms.into())));

    let text = attempts.chain(refusal).chain(waited).collect::<Vec<_>>().join(", ");
    if text.is_empty() { "no attempt".to_owned() } else { text }
}

/// The CSS class and the label of a call's badge.
pub fn outcome(record: &Record) -> (&'static str, &'static str) {
    match record.outcome {
        Outcome::Ok if record.was_rescued() => ("saved", "Rescued"),
        Outcome::Ok => ("good", "Answered"),
        Outcome::Running => ("live", "Running"),
        Outcome::Failed | Outcome::Broken if record.was_lost() => ("bad", "Lost"),
        Outcome::Failed | Outcome::Broken => ("warn", "Rejected"),
        Outcome::Refused => ("warn", "Refused"),
        Outcome::Abandoned => ("idle", "Abandoned"),
        Outcome::Interrupted => ("warn", "Interrupted"),
    }
}

/// What a call's row has no room for, as names and values.
pub fn details(record: &Record) -> Vec<(&'static str, String)> {
    let tokens = record.tokens;
    let cached = words::cached_share(&record.into());
    let details = [
        ("Request id", record.id.clone()),
        ("Model", record.model.clone()),
        ("Upstream", record.upstream.clone()),
        ("Its request id", record.upstream_request_id.clone().unwrap_or_default()),
        ("Tokens in", format!("{}, {cached} cached", words::number(tokens.prompt()))),
        ("Tokens out", words::number(tokens.output)),
        ("Notes", record.rules.join(", ")),
        ("Notes withheld", record.withheld_rules.join(", ")),
    ];
    details.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// Each count that is above zero, and what it counts.
pub fn work(session: &SessionSummary) -> Vec<(u64, &'static str)> {
    let work = &session.work;
    let counts = [
        (work.calls, "Tool calls"),
        (work.edits, "Edits to files"),
        (work.shell_calls, "Shell commands"),
        (work.verify_like, "Tests, builds or linters"),
        (work.destructive, "Deletions and resets"),
        (work.pushes, "Pushes"),
        (work.failed, "Calls that failed"),
        (work.refused, "Calls that were refused"),
        (work.unknown, "Calls of unknown outcome"),
    ];
    counts.into_iter().filter(|(count, _)| *count > 0).collect()
}
