//! Each upstream's health, as the latest calls show it.

use jiff::ZonedDateTime;

use super::{csv_table, describe, words};
use crate::ledger::QueryResult;
use crate::ledger::queries;
use crate::ledger::{FailureRecord, Store};
use crate::upstream::UpstreamStatus;

const SAMPLED_CALLS: u32 = 300;

/// The overview's table of upstreams, computed from the latest calls.
pub struct UpstreamsTable {
    /// How many calls it is computed from.
    pub calls: u64,
    pub rows: Vec<UpstreamRow>,
}

/// One upstream's state, attempts and failures.
#[derive(Default)]
pub struct UpstreamRow {
    pub name: String,
    is_breaker_open: bool,
    /// The calls that are waiting for it on this node.
    pub waiting_calls: u64,
    pub attempts: u64,
    /// Failed attempts, without those for which the request was to blame.
    pub failures: u64,
    first_tokens_ms: Vec<u32>,
    pub last_failure: Option<String>,
}

impl UpstreamsTable {
    pub async fn read(
        store: &Store,
        statuses: &[UpstreamStatus],
        now: &ZonedDateTime,
    ) -> QueryResult<Self> {
        let upstream = |status: &UpstreamStatus| UpstreamRow {
            name: status.name.clone(),
            is_breaker_open: status.is_breaker_open,
            waiting_calls: status.waiting_calls as u64,
            ..UpstreamRow::default()
        };
        let mut rows: Vec<_> = statuses.iter().map(upstream).collect();

        let records = queries::latest_requests(store, SAMPLED_CALLS).await?;
        for record in &records {
            for (from_last, attempt) in record.attempts.iter().rev().enumerate() {
                let Some(row) = rows.iter_mut().find(|row| row.name == attempt.upstream) else {
                    continue;
                };
                row.attempts += 1;

                let is_upstreams_fault =
                    |it: &&FailureRecord| !it.is_final() && !it.is_caused_by_gateway();
                if let Some(failure) = attempt.failure.as_ref().filter(is_upstreams_fault) {
                    row.failures += 1;
                    row.last_failure.get_or_insert_with(|| {
                        let what = describe::failure(attempt, failure);
                        format!("{what}, {}", words::ago(record.started_at, now))
                    });
                }

                let first_token = record.first_token_ms.filter(|_| from_last == 0);
                row.first_tokens_ms
                    .extend(first_token.map(|ms| ms.saturating_sub(attempt.start_ms)));
            }
        }

        for row in &mut rows {
            row.first_tokens_ms.sort_unstable();
        }
        Ok(Self { calls: records.len() as u64, rows })
    }

    pub fn csv(&self) -> String {
        let rows = self.rows.iter().map(|row| {
            let median = row.median_first_token_ms().map(|ms| ms.to_string()).unwrap_or_default();
            let last_failure = row.last_failure.clone().unwrap_or_default();
            vec![
                row.name.clone(),
                row.state().1.to_owned(),
                row.attempts.to_string(),
                row.failures.to_string(),
                median,
                last_failure,
                row.waiting_calls.to_string(),
            ]
        });
        csv_table(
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
    /// The CSS class and the label of the upstream's badge.
    pub fn state(&self) -> (&'static str, &'static str) {
        match self.attempts {
            _ if self.is_breaker_open => ("bad", "Failing"),
            0 => ("idle", "Unused"),
            attempts if self.failures * 20 > attempts => ("warn", "Flaky"),
            _ => ("good", "Healthy"),
        }
    }

    pub fn median_first_token_ms(&self) -> Option<u64> {
        self.first_tokens_ms.get(self.first_tokens_ms.len() / 2).map(|ms| (*ms).into())
    }
}
