//! The ledger's calls on an export's days, each attempt with the row that has its id.

use std::collections::{HashMap, HashSet};
use std::pin::pin;

use futures_util::TryStreamExt;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::export::ProviderExport;
use super::models::comparable;
use crate::ledger::{Filter, QueryResult, Record, Store, queries};
use crate::money::Usd;
use crate::reports::selection::allow_for_pruning;

/// A call may start this long before its attempt reaches the provider, or clocks may differ by it.
const SLACK: SignedDuration = SignedDuration::from_hours(1);

/// As much of a record as reconciling needs.
pub struct LedgerCall {
    pub id: String,
    pub day: Date,
    /// Under the name that the export has for it, if it has one of the record's.
    pub model: String,
    pub cost: Option<Usd>,
    pub is_estimate: bool,
    pub possibly_billed: Option<Usd>,
    pub attempts: Vec<LedgerAttempt>,
}

/// One attempt, and the index of its row in the export.
pub struct LedgerAttempt {
    pub upstream: String,
    pub row: Option<usize>,
    /// Its cost is the call's.
    pub is_answer: bool,
    pub is_possibly_billed: bool,
}

/// Also gives remarks on records that have been pruned.
pub async fn read(
    store: &Store,
    export: &ProviderExport,
) -> QueryResult<(Vec<LedgerCall>, Vec<String>)> {
    let start_of = |day: Date| TimeZone::UTC.to_timestamp(day.into()).ok();
    let mut filter = Filter {
        since: start_of(*export.days.start()),
        until: export.days.end().tomorrow().ok().and_then(start_of),
        ..Filter::default()
    };
    let remarks = allow_for_pruning(store, &mut filter, true).await?;
    filter.since = filter.since.and_then(|at: Timestamp| at.checked_sub(SLACK).ok());
    filter.until = filter.until.and_then(|at: Timestamp| at.checked_add(SLACK).ok());

    let mut matcher = RowMatcher::new(export);
    let mut calls = Vec::new();
    let mut pages = pin!(queries::export(store, filter));
    while let Some(page) = pages.try_next().await? {
        calls.extend(page.iter().map(|record| matcher.call_of(record)).filter(|call| {
            export.days.contains(&call.day) || call.attempts.iter().any(|it| it.row.is_some())
        }));
    }
    Ok((calls, remarks))
}

/// Gives each row of an export to the first attempt that has one of its ids.
struct RowMatcher<'e> {
    rows: HashMap<&'e str, usize>,
    taken: HashSet<usize>,
    models: HashSet<String>,
}

impl<'e> RowMatcher<'e> {
    fn new(export: &'e ProviderExport) -> Self {
        let ids = export
            .rows
            .iter()
            .enumerate()
            .flat_map(|(at, row)| row.ids.iter().map(move |id| (&**id, at)));
        let models = export.rows.iter().map(|row| comparable(&row.model)).collect();
        Self { rows: ids.collect(), taken: HashSet::new(), models }
    }

    fn call_of(&mut self, record: &Record) -> LedgerCall {
        let answer_at = record.first_token_ms.and(record.attempts.len().checked_sub(1));
        let attempts = record.attempts.iter().enumerate().map(|(at, attempt)| {
            let is_answer = answer_at == Some(at);
            // These are all the ids that an older record has.
            let of_call =
                record.upstream_request_id.iter().chain(&record.response_id).filter(|_| is_answer);
            let mut rows = attempt
                .upstream_ids
                .iter()
                .chain(of_call)
                .filter_map(|id| self.rows.get(&**id).copied());
            LedgerAttempt {
                upstream: attempt.upstream.clone(),
                row: rows.find(|row| self.taken.insert(*row)),
                is_answer,
                is_possibly_billed: !is_answer
                    && attempt.failure.as_ref().is_none_or(|it| it.possibly_billed),
            }
        });
        let attempts = attempts.collect();

        let sent = record.upstream_model.as_ref().unwrap_or(&record.model);
        let mut names = [sent].into_iter().chain(&record.answered_model).chain([&record.model]);
        LedgerCall {
            id: record.id.clone(),
            day: TimeZone::UTC.to_datetime(record.started_at).date(),
            model: names
                .find(|name| self.models.contains(&comparable(name)))
                .unwrap_or(sent)
                .clone(),
            cost: record.cost_usd,
            is_estimate: record.estimated,
            possibly_billed: record.possibly_billed_usd,
            attempts,
        }
    }
}
