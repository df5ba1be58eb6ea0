//! Describes a call or a session in plain words.

use super::chart::Percent;
use super::words;
use crate::ledger::{AttemptRecord, FailureRecord, Outcome, Record, SessionSummary};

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
        "budget_exceeded" => "out of budget".to_owned(),
        "budget_busy" => "waited too long for its budget".to_owned(),
        "model_unpriced" => "no price to budget by".to_owned(),
        other => other.to_owned(),
    });
    // A wait of under a second is left out.
    let waited = (record.queued_ms >= 1000)
        .then(|| format!("waited {} in all", words::duration(record.queued_ms.into())));

    let text = attempts.chain(refusal).chain(waited).collect::<Vec<_>>().join(", ");
    if text.is_empty() { "no attempt".to_owned() } else { text }
}

pub fn failure(attempt: &AttemptRecord, failure: &FailureRecord) -> String {
    let what = match (&*failure.kind, attempt.status) {
        ("status", Some(status)) => status.to_string(),
        ("dns", _) => "name not found".to_owned(),
        ("connect" | "connect_timeout", _) => "no connection".to_owned(),
        ("proxy" | "proxy_denied", _) => "the proxy failed".to_owned(),
        ("not_http", _) => "not HTTP".to_owned(),
        (FailureRecord::EDIT_REFUSED, _) => "the gateway's edit was refused".to_owned(),
        (FailureRecord::HEDGE_LOST, _) => "a hedge that was not needed".to_owned(),
        ("tls", _) => "TLS failed".to_owned(),
        ("closed", _) => "reset".to_owned(),
        ("cut", _) => "cut off".to_owned(),
        ("empty" | "blank" | "unreadable", _) => format!("{} answer", failure.kind),
        ("first_token_timeout" | "idle_timeout", _) => "timed out".to_owned(),
        ("in_band", _) => "error in the answer".to_owned(),
        (other, _) => other.replace('_', " "),
    };

    match attempt.duration_ms {
        0..1000 => what,
        ms => format!("{what} after {}", words::duration(ms.into())),
    }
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

pub fn findings(session: &SessionSummary) -> Vec<String> {
    let sentence = |(kind, count)| {
        let what = match kind {
            "null_step" => "A step was marked done, but nothing was run for it",
            "ended_on_failure" => "A step was marked done, but its last call had failed",
            "ended_on_refusal" => "A step was marked done, but its last call had been refused",
            "unverified_claim" => {
                "The agent claimed a check, but ran nothing like a test, a build or a linter"
            }
            "success_without_edits" => "The agent claimed a change to the code, but edited nothing",
            "outcome_unresolved" => "A run ended while the report of its outcome had been rejected",
            other => other,
        };
        if count == 1 { format!("{what}.") } else { format!("{what} ({count} times).") }
    };
    session.findings_by_kind().into_iter().map(sentence).collect()
}
