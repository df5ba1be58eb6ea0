//! A session's work and findings, in words.

use super::line::{above_zero, in_brackets};
use crate::ledger::SessionSummary;

/// Such as `work: 4 tool calls (1 failed), 0 edits, 3 shell, 1 destructive`, if it has any.
pub fn work(session: &SessionSummary) -> Option<String> {
    let work = &session.work;
    (work.calls > 0).then(|| {
        let outcomes = above_zero(&[
            (work.failed, "failed"),
            (work.refused, "refused"),
            (work.unknown, "unknown"),
        ]);

        let mut parts = vec![
            count(work.calls, "tool call") + &in_brackets(&outcomes),
            count(work.edits, "edit"),
        ];
        parts.extend(above_zero(&[
            (work.shell_calls, "shell"),
            (work.verify_like, "verify-like"),
            (work.destructive, "destructive"),
            (work.pushes, "pushing"),
        ]));
        format!("work: {}", parts.join(", "))
    })
}

/// Such as `findings: null_step (2), success_without_edits`, if it has any.
pub fn findings(session: &SessionSummary) -> Option<String> {
    let named = session.findings_by_kind().into_iter().map(|(kind, count)| {
        if count == 1 { kind.to_owned() } else { format!("{kind} ({count})") }
    });
    (!session.findings.is_empty())
        .then(|| format!("findings: {}", named.collect::<Vec<_>>().join(", ")))
}

/// Without the separators of [`counted`](super::words::counted), since scripts read these lines.
pub fn count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
