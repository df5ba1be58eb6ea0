//! Failures, findings and trouble in plain words.

use super::line::in_brackets;
use super::words;
use crate::ledger::{
    AttemptRecord, CacheMissCause, Ending, FailureRecord, SessionSummary, Trouble,
};

/// Such as `400 (invalid_request_error, about max_tokens)`, or `reset after 12 s`.
pub fn failure(attempt: &AttemptRecord, failure: &FailureRecord) -> String {
    let what = failure_without_time(attempt.status, failure);
    match attempt.duration_ms {
        0..1000 => what,
        ms => format!("{what} after {}", words::duration(ms.into())),
    }
}

/// The same words for every attempt that failed in this way.
pub fn failure_without_time(status: Option<u16>, failure: &FailureRecord) -> String {
    let what = match (&*failure.kind, status) {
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

    let names = failure.error_type.iter().filter(|it| failure.code.as_ref() != Some(it));
    let blamed = failure.param.iter().map(|param| format!("about {param}"));
    let names: Vec<String> = names.chain(&failure.code).cloned().chain(blamed).collect();
    what + &in_brackets(&names)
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
            "looped" => "The agent repeated a tool call, with the same result, five times running",
            other => other,
        };
        if count == 1 { format!("{what}.") } else { format!("{what} ({count} times).") }
    };
    session.findings_by_kind().into_iter().map(sentence).collect()
}

/// Each reason to look at the session in a few words, the worst first.
pub fn trouble(session: &SessionSummary) -> Vec<String> {
    let reason = |trouble: &Trouble| match trouble {
        Trouble::StoppedByBudget => "stopped by a budget".to_owned(),
        Trouble::LastCallFailed => "ended on a failed call".to_owned(),
        Trouble::LastCallRejected => "ended on a rejected call".to_owned(),
        Trouble::Looped if session.ending == Some(Ending::Loop) => "stopped in a loop".to_owned(),
        Trouble::Looped => "looped".to_owned(),
        Trouble::LostCalls => words::counted(session.lost_requests, "lost call"),
        Trouble::AbandonedCalls => words::counted(session.abandoned_requests, "abandoned call"),
        Trouble::Finding => {
            let kinds = session.findings_by_kind().into_keys().filter(|kind| *kind != "looped");
            format!("finding: {}", kinds.collect::<Vec<_>>().join(", "))
        }
        Trouble::PoorCache => format!("poor cache: {} misses", words::number(session.cache_misses)),
    };
    session.trouble.iter().map(reason).collect()
}

/// A clause such as `the system prompt changed`.
pub fn cache_miss(cause: CacheMissCause) -> &'static str {
    match cause {
        CacheMissCause::System => "the system prompt changed",
        CacheMissCause::Tools => "the tools changed",
        CacheMissCause::History => "the earlier history changed",
        CacheMissCause::Model => "the model changed",
        CacheMissCause::Upstream => "the upstream changed",
        CacheMissCause::Expired => "the cache had expired",
        CacheMissCause::Unknown => "nothing visible changed",
    }
}
