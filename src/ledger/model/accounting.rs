//! The rules of accounting: what a record adds to each table of sums.
//!
//! They stand only here. SQLite and Postgres are given the same [`RowChange`]s, and do nothing but
//! merge them into their rows.

use serde_json::json;

use super::diagnosis::{CacheMiss, Ending};
use super::labels::{self, Tags};
use super::owner;
use super::record::{Outcome, Record, SessionSource};
use super::row_change::{ColumnChange, Merge, RowChange, SumTable};
use super::totals::Totals;
use crate::money::Usd;

/// A quarter hour, in milliseconds. Sums are kept by it, which is fine enough for every zone's
/// days.
pub const QUARTER: i64 = 15 * 60 * 1000;
pub const DAY: i64 = 96 * QUARTER;

/// What one settled call adds to the sums, or several calls whose records were pruned.
#[derive(Debug)]
pub struct Contribution {
    pub started_at: i64,
    pub ended_at: i64,
    pub session: String,
    pub owner: String,
    pub source: SessionSource,
    pub fingerprint: Option<String>,
    pub model: String,
    pub upstream: String,
    pub tags: Tags,
    /// When its answer began, if several upstreams could have given it.
    pub answered_at: Option<i64>,
    pub totals: Totals,
    pub stand_in: Usd,
    pub reported_cost: Option<Usd>,
    pub was_rescued: bool,
    pub was_lost: bool,
    /// `None` for calls whose records were pruned.
    pub ending: Option<Ending>,
    pub is_side_call: bool,
    pub cache_miss: Option<CacheMiss>,
}

impl Contribution {
    /// `None` for a call in flight, which is in no sum.
    pub fn of(record: &Record) -> Option<Self> {
        let started_at = record.started_at.as_millisecond();
        let first_token_ms = record.first_token_ms.filter(|_| record.had_choice);
        (record.outcome != Outcome::Running).then(|| Self {
            started_at,
            ended_at: record.ended_at.as_millisecond(),
            session: record.session.id.clone(),
            owner: record.session.owner.clone(),
            source: record.session.source,
            fingerprint: record.session.fingerprint.clone(),
            model: record.model.clone(),
            upstream: record.upstream.clone(),
            tags: record.tags.clone(),
            answered_at: first_token_ms.map(|ms| started_at + i64::from(ms)),
            totals: record.into(),
            stand_in: record.stand_in_usd,
            reported_cost: record.reported_cost_usd.filter(|cost| *cost > Usd::ZERO),
            was_rescued: record.was_rescued(),
            was_lost: record.was_lost(),
            ending: Some(record.ending()),
            is_side_call: record.side_call,
            cache_miss: record.cache_miss,
        })
    }

    /// One change for each table of sums that this adds to.
    pub fn changes(&self) -> impl Iterator<Item = RowChange<'_>> {
        let session = (self.owner != owner::FORGOTTEN).then(|| self.session_change());
        let key = owner::is_key(&self.owner).then(|| self.owner.clone());
        let key_day = key.map(|name| self.day_change(SumTable::KeyDays, name));
        let tag_days = labels::each(&self.tags).map(|tag| self.day_change(SumTable::TagDays, tag));
        let reported_cost = self.reported_cost.map(|cost| self.reported_cost_change(cost));

        let always = [self.totals_change(), self.traffic_change()];
        always.into_iter().chain(session).chain(key_day).chain(tag_days).chain(reported_cost)
    }

    /// The changes by which the sums have `corrected` in place of this.
    pub fn changes_to<'a>(&'a self, corrected: &'a Self) -> impl Iterator<Item = RowChange<'a>> {
        let changes = self.changes().map(RowChange::negated).chain(corrected.changes());
        changes.filter(|change| change.table != SumTable::ReportedCosts)
    }

    /// The changes by which this is nobody's. Its tags' budgets keep it.
    pub fn changes_to_no_name(&self) -> impl Iterator<Item = RowChange<'_>> {
        let key_day = self.day_change(SumTable::KeyDays, self.owner.clone());
        let of_owner = [self.totals_change(), self.session_change(), key_day];
        of_owner.into_iter().map(RowChange::negated).chain([self.totals_row().forgotten()])
    }

    fn totals_row(&self) -> TotalsRow<'_> {
        TotalsRow {
            quarter: floor(self.started_at, QUARTER),
            model: &self.model,
            upstream: &self.upstream,
            totals: self.totals,
        }
    }

    fn totals_change(&self) -> RowChange<'_> {
        self.totals_row().change(&self.session, &self.owner, json!(self.tags).to_string())
    }

    fn session_change(&self) -> RowChange<'_> {
        let tagged_at = (!self.tags.is_empty()).then_some(self.ended_at);
        let answered_by = self.answered_at.map(|_| &self.upstream);
        // A title that was made after all says nothing of how the work ended.
        let ending = self.ending.filter(|it| !self.is_side_call || *it != Ending::Answered);
        let extra = self.cache_miss.and_then(|miss| miss.extra_usd);
        let columns = [
            Merge::Key.of("session", &self.session),
            Merge::Key.of("owner", &self.owner),
            Merge::First.of("source", <&str>::from(self.source)),
            Merge::LatestBy("tagged_at").of("tags", json!(self.tags).to_string()),
            Merge::LatestBy("last_at").of("fingerprint", self.fingerprint.as_ref()),
            Merge::LatestBy("answered_at").of("upstream", answered_by),
            Merge::LatestBy("ending_at").of("ending", ending.map(<&str>::from)),
            Merge::Min.of("first_at", self.started_at),
            Merge::Max.of("last_at", self.ended_at),
            Merge::Max.of("tagged_at", tagged_at),
            Merge::Max.of("answered_at", self.answered_at),
            Merge::Max.of("ending_at", ending.map(|_| self.started_at)),
            Merge::Sum.of("calls", self.totals.requests),
            Merge::Sum.of("lost", self.was_lost),
            Merge::Sum.of("abandoned", self.ending == Some(Ending::Abandoned)),
            Merge::Sum.of("cache_misses", self.cache_miss.is_some()),
            Merge::Sum.of("cache_miss_extra", extra.unwrap_or_default()),
            Merge::Sum.of("unpriced_requests", self.totals.unpriced_requests),
            Merge::Sum.of("cost", self.totals.cost),
            Merge::Sum.of("possibly_billed", self.charged_beyond_cost()),
        ];
        RowChange::new(SumTable::Sessions, columns)
    }

    fn day_change(&self, table: SumTable, name: String) -> RowChange<'_> {
        let columns = [
            Merge::Key.of("name", name),
            Merge::Key.of("day", floor(self.started_at, DAY)),
            Merge::Sum.of("spend", self.totals.cost + self.charged_beyond_cost()),
            Merge::Sum.of("unpriced_requests", self.totals.unpriced_requests),
        ];
        RowChange::new(table, columns)
    }

    fn traffic_change(&self) -> RowChange<'_> {
        let columns = [
            Merge::Key.of("quarter", floor(self.started_at, QUARTER)),
            Merge::Key.of("model", &self.model),
            Merge::Key.of("upstream", &self.upstream),
            Merge::Sum.of("rescued", self.was_rescued),
            Merge::Sum.of("lost", self.was_lost),
            Merge::Sum.of("rejected", self.ending == Some(Ending::Rejected)),
            Merge::Sum.of("abandoned", self.ending == Some(Ending::Abandoned)),
        ];
        RowChange::new(SumTable::Traffic, columns.into_iter().chain(sum_columns(&self.totals)))
    }

    fn reported_cost_change(&self, cost: Usd) -> RowChange<'_> {
        let latest = Merge::LatestBy("last_at");
        let tokens = self.totals.tokens;
        let columns = [
            Merge::Key.of("upstream", &self.upstream),
            Merge::Key.of("model", &self.model),
            latest.of("input_tokens", tokens.input),
            latest.of("cache_read_tokens", tokens.cache_read),
            latest.of("cache_write_tokens", tokens.cache_write),
            latest.of("output_tokens", tokens.output),
            latest.of("cost", cost),
            Merge::Max.of("last_at", self.ended_at),
        ];
        RowChange::new(SumTable::ReportedCosts, columns)
    }

    /// Budgets are charged this too, but no report counts it as cost.
    fn charged_beyond_cost(&self) -> Usd {
        self.totals.possibly_billed + self.stand_in
    }
}

/// A row of `totals`, without whose it is.
#[derive(Debug)]
pub struct TotalsRow<'a> {
    pub quarter: i64,
    pub model: &'a str,
    pub upstream: &'a str,
    pub totals: Totals,
}

impl<'a> TotalsRow<'a> {
    /// The change that adds it under no name.
    pub fn forgotten(&self) -> RowChange<'a> {
        self.change(owner::FORGOTTEN, owner::FORGOTTEN, "{}".to_owned())
    }

    fn change(&self, session: &'a str, owner: &'a str, tags: String) -> RowChange<'a> {
        let keys = [
            Merge::Key.of("quarter", self.quarter),
            Merge::Key.of("session", session),
            Merge::Key.of("owner", owner),
            Merge::Key.of("model", self.model),
            Merge::Key.of("upstream", self.upstream),
            Merge::Key.of("tags", tags),
        ];
        RowChange::new(SumTable::Totals, keys.into_iter().chain(sum_columns(&self.totals)))
    }
}

fn sum_columns<'a>(totals: &Totals) -> [ColumnChange<'a>; 10] {
    totals.sum_columns().map(|(name, figure)| Merge::Sum.of(name, figure))
}

/// The start of the quarter hour or day that holds `time`.
pub fn floor(time: i64, step: i64) -> i64 {
    time - time.rem_euclid(step)
}
