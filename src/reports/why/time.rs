//! Where a session's time went.

use std::ops::Range;

use serde::Serialize;

use crate::ledger::Record;

/// The time from a session's first call to its last, in parts that add up to the total. While
/// calls overlap, a moment counts once, for the first of these that any of them is doing.
#[derive(Clone, Copy, Debug, Serialize)]
#[expect(clippy::struct_field_names, reason = "they are the names in the JSON")]
pub struct TimeSpent {
    pub total_ms: u64,
    /// In an attempt that answered, or that was under way when its client left.
    pub model_ms: u64,
    /// In failed attempts, and waiting after them.
    pub retries_ms: u64,
    /// Waiting for a first attempt: for an upstream, or for a budget.
    pub queue_ms: u64,
    /// Between calls: the agent's own tools, or its user.
    pub agent_ms: u64,
}

impl TimeSpent {
    /// `None` without any record.
    pub fn of(records: &[Record]) -> Option<Self> {
        let first = records.iter().map(|it| whole(it).start).min()?;
        let last = records.iter().map(|it| whole(it).end).max()?;
        let total_ms = last.abs_diff(first);

        let in_calls = covered(records.iter().map(whole));
        let in_attempts = covered(records.iter().filter_map(|record| {
            Some(from(record, record.attempts.iter().map(|it| it.start_ms).min()?))
        }));
        let model_ms = covered(records.iter().filter_map(|record| {
            let last = record.attempts.last()?;
            let is_models = last.failure.is_none() || record.first_token_ms.is_some();
            is_models.then(|| from(record, last.start_ms))
        }));

        Some(Self {
            total_ms,
            model_ms,
            retries_ms: in_attempts - model_ms,
            queue_ms: in_calls - in_attempts,
            agent_ms: total_ms - in_calls,
        })
    }
}

fn whole(record: &Record) -> Range<i64> {
    let start = record.started_at.as_millisecond();
    start..record.ended_at.as_millisecond().max(start)
}

/// The rest of a call, from `offset_ms` into it.
fn from(record: &Record, offset_ms: u32) -> Range<i64> {
    let Range { start, end } = whole(record);
    end.min(start + i64::from(offset_ms))..end
}

/// How long any of `spans` lasts.
fn covered(spans: impl Iterator<Item = Range<i64>>) -> u64 {
    let mut spans: Vec<_> = spans.collect();
    spans.sort_by_key(|span| span.start);

    let mut len = 0;
    let mut reached = i64::MIN;
    for span in spans {
        let start = span.start.max(reached);
        reached = span.end.max(start);
        len += reached.abs_diff(start);
    }
    len
}
