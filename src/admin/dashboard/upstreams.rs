//! Each upstream's health, as the latest calls show it.

use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::{describe, words};
use crate::ledger::{AttemptRecord, Outcome, Record};
use crate::reports::csv;
use crate::upstream::UpstreamStatus;

/// This many bad attempts in a row are an upstream's state, and no accident.
const STREAK_LEN: usize = 3;

/// An upstream that has been passed over for this long after a failure would have had a probe by
/// now, were there any new session.
const PASSED_OVER_AFTER: SignedDuration = SignedDuration::from_secs(6);

/// An older failure, or one before this many attempts, says nothing of the present.
const RECENT_FOR: SignedDuration = SignedDuration::from_mins(15);
const RECENT_ATTEMPTS: usize = 20;

/// The overview's table of upstreams, computed from the latest calls.
pub struct UpstreamsTable {
    /// How many calls it is computed from.
    pub calls: u64,
    pub rows: Vec<UpstreamRow>,
}

/// One upstream's state, attempts and failures.
pub struct UpstreamRow {
    pub name: String,
    /// The CSS class and the label of its badge.
    pub state: (&'static str, &'static str),
    /// The calls that are waiting for it on this node.
    pub waiting_calls: u64,
    pub attempts: u64,
    /// Attempts that failed, were rejected, or had sent nothing when their clients left.
    pub failures: u64,
    pub median_first_token_ms: Option<u64>,
    pub last_failure: Option<String>,
}

/// An attempt, as evidence of its upstream's health.
struct SeenAttempt<'r> {
    record: &'r Record,
    attempt: &'r AttemptRecord,
    result: AttemptResult,
    ended_at: Timestamp,
}

/// What came of an attempt.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AttemptResult {
    Answered,
    Failed,
    Rejected,
    /// Its client left before any token had come.
    Silent,
}

impl UpstreamsTable {
    pub fn of(records: &[Record], statuses: &[UpstreamStatus], now: &ZonedDateTime) -> Self {
        let rows = statuses.iter().map(|status| UpstreamRow::of(status, records, now)).collect();
        Self { calls: records.len() as u64, rows }
    }

    pub fn waiting_calls(&self) -> u64 {
        self.rows.iter().map(|row| row.waiting_calls).sum()
    }

    pub fn csv(&self) -> String {
        let rows = self.rows.iter().map(|row| {
            let median = row.median_first_token_ms.map(|ms| ms.to_string()).unwrap_or_default();
            let last_failure = row.last_failure.clone().unwrap_or_default();
            vec![
                row.name.clone(),
                row.state.1.to_owned(),
                row.attempts.to_string(),
                row.failures.to_string(),
                median,
                last_failure,
                row.waiting_calls.to_string(),
            ]
        });
        csv::table(
            &[
                "upstream",
                "state",
                "attempts",
                "failures",
                "median_first_token_ms",
                "last_failure",
                "waiting_calls",
            ],
            rows,
        )
    }
}

impl UpstreamRow {
    fn of(status: &UpstreamStatus, records: &[Record], now: &ZonedDateTime) -> Self {
        let attempts = records
            .iter()
            .flat_map(|record| record.attempts.iter().rev().map(move |it| (record, it)));
        let attempts = attempts.filter(|(_, attempt)| attempt.upstream == status.name);
        let mut seen: Vec<SeenAttempt<'_>> =
            attempts.filter_map(|(record, it)| SeenAttempt::of(record, it)).collect();
        seen.sort_by_key(|it| std::cmp::Reverse(it.ended_at));

        let mut first_tokens_ms: Vec<u32> =
            seen.iter().filter_map(SeenAttempt::first_token_ms).collect();
        first_tokens_ms.sort_unstable();
        let mut failures = seen.iter().filter(|it| it.result != AttemptResult::Answered);
        let latest_call = records.iter().map(|record| record.started_at).max();

        Self {
            name: status.name.clone(),
            state: state(&seen, status, latest_call, now.timestamp()),
            waiting_calls: status.waiting_calls as u64,
            attempts: seen.len() as u64,
            failures: failures.clone().count() as u64,
            median_first_token_ms: first_tokens_ms
                .get(first_tokens_ms.len() / 2)
                .map(|ms| (*ms).into()),
            last_failure: failures
                .next()
                .map(|it| format!("{}, {}", it.describe(), words::ago(it.ended_at, now))),
        }
    }
}

/// `seen` has the latest first.
fn state(
    seen: &[SeenAttempt<'_>],
    status: &UpstreamStatus,
    latest_call: Option<Timestamp>,
    now: Timestamp,
) -> (&'static str, &'static str) {
    let Some(last) = seen.first() else {
        return match latest_call {
            _ if !status.is_breaker_open => ("idle", "Unused"),
            // The failures belong to calls that are still waiting, or to ones too far back.
            Some(_) if status.waiting_calls == 0 => ("warn", "Not tried since"),
            _ => ("bad", "Failing"),
        };
    };

    let streak = seen.iter().take_while(|it| it.result != AttemptResult::Answered).count();
    if streak > 0 && status.waiting_calls == 0 {
        let age = now.duration_since(last.ended_at);
        let is_passed_over = latest_call > Some(last.ended_at) && age > PASSED_OVER_AFTER;
        if is_passed_over || age > RECENT_FOR {
            return ("warn", "Not tried since");
        }
    }

    if status.is_breaker_open || streak >= STREAK_LEN.min(seen.len()) {
        return match last.result {
            AttemptResult::Silent => ("bad", "Hanging"),
            AttemptResult::Rejected => ("bad", "Rejecting"),
            AttemptResult::Failed | AttemptResult::Answered => ("bad", "Failing"),
        };
    }
    if is_flaky(seen, now) { ("warn", "Flaky") } else { ("good", "Healthy") }
}

/// Whether it fails again and again. One run of failures that has ended is an outage that is over.
fn is_flaky(seen: &[SeenAttempt<'_>], now: Timestamp) -> bool {
    let has_failed = |it: &SeenAttempt<'_>| it.result == AttemptResult::Failed;
    let runs = seen
        .chunk_by(|one, next| has_failed(one) == has_failed(next))
        .filter(|run| has_failed(&run[0]));
    let is_recurring = runs.count() > 1 || seen.first().is_some_and(has_failed);

    let mut recent = seen
        .iter()
        .take(RECENT_ATTEMPTS)
        .filter(|it| now.duration_since(it.ended_at) <= RECENT_FOR);
    is_recurring
        && recent.any(has_failed)
        && seen.iter().filter(|it| has_failed(it)).count() * 20 > seen.len()
}

impl<'r> SeenAttempt<'r> {
    /// `None` if it shows nothing of the upstream.
    fn of(record: &'r Record, attempt: &'r AttemptRecord) -> Option<Self> {
        let result = match &attempt.failure {
            Some(failure) if failure.is_caused_by_gateway() => return None,
            Some(failure) if failure.is_final() => AttemptResult::Rejected,
            Some(_) => AttemptResult::Failed,
            None if record.first_token_ms.is_some() || record.outcome == Outcome::Ok => {
                AttemptResult::Answered
            }
            None if record.outcome == Outcome::Abandoned => AttemptResult::Silent,
            None => return None,
        };
        let end = SignedDuration::from_millis(
            i64::from(attempt.start_ms) + i64::from(attempt.duration_ms),
        );
        Some(Self { record, attempt, result, ended_at: record.started_at.checked_add(end).ok()? })
    }

    fn first_token_ms(&self) -> Option<u32> {
        let is_last =
            self.record.attempts.last().is_some_and(|last| std::ptr::eq(last, self.attempt));
        Some(self.record.first_token_ms.filter(|_| is_last)?.saturating_sub(self.attempt.start_ms))
    }

    fn describe(&self) -> String {
        match &self.attempt.failure {
            Some(failure) => describe::failure(self.attempt, failure),
            None => format!(
                "silent until the client left after {}",
                words::duration(self.attempt.duration_ms.into())
            ),
        }
    }
}
