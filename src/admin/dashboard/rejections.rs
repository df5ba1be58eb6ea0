//! Why the latest calls were rejected.

use jiff::ZonedDateTime;

use super::session_row::link_to_session;
use super::words;
use crate::ledger::Record;
use crate::reports::describe::failure_without_time;

const MAX_REASONS: usize = 5;

/// One reason for which calls were rejected, with the latest of them.
pub struct RejectionRow {
    pub reason: String,
    pub model: String,
    pub calls: u64,
    pub session: String,
    pub link: String,
    pub when: String,
}

/// The commonest first. `records` has the newest first.
pub fn of(records: &[Record], now: &ZonedDateTime) -> Vec<RejectionRow> {
    let mut rows: Vec<RejectionRow> = Vec::new();
    for record in records.iter().filter(|record| record.was_rejected()) {
        let reason = reason(record);
        match rows.iter_mut().find(|row| row.reason == reason && row.model == record.model) {
            Some(row) => row.calls += 1,
            None => rows.push(RejectionRow {
                reason,
                model: record.model.clone(),
                calls: 1,
                session: record.session.id.clone(),
                link: link_to_session(&record.session.id, &record.session.owner, ("", "")),
                when: words::ago(record.ended_at, now),
            }),
        }
    }

    rows.sort_by_key(|row| std::cmp::Reverse(row.calls));
    rows.truncate(MAX_REASONS);
    rows
}

fn reason(record: &Record) -> String {
    let of_upstream = || {
        let attempt = record.attempts.last()?;
        Some(failure_without_time(attempt.status, attempt.failure.as_ref()?))
    };
    record.refusal.clone().or_else(of_upstream).unwrap_or_default()
}
