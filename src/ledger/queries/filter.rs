//! Which calls a report is about.

use std::ops::Range;

use jiff::Timestamp;
use serde_json::json;

use crate::ledger::model::accounting::{QUARTER, floor};
use crate::ledger::store::database::Store;
use crate::ledger::store::sql::Sql;
use crate::ledger::store::tables::sums::{RECORDS, sum_columns};

/// The conditions that select calls. All that are set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub session: Option<String>,
    pub owner: Option<String>,
    pub model: Option<String>,
    pub tags: Vec<(String, String)>,
    /// Inclusive.
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
}

impl Filter {
    /// In the store's milliseconds, with room to round either end.
    pub(super) fn range(&self) -> Range<i64> {
        let since = self.since.unwrap_or(Timestamp::UNIX_EPOCH).as_millisecond();
        since..self.until.unwrap_or(Timestamp::MAX).as_millisecond()
    }

    /// Whether it may select some of a session's calls and not others.
    pub fn splits_sessions(&self) -> bool {
        self.model.is_some() || !self.tags.is_empty() || self.since.or(self.until).is_some()
    }

    /// Where its calls are summed from: each source, its column of time, and the range of that.
    /// Whole quarter hours come from the table `sums`, and a part of one at either end from records.
    pub(super) fn sources(
        &self,
        sums: &'static str,
    ) -> [(&'static str, &'static str, Range<i64>); 3] {
        let range = self.range();
        let first = floor(range.start + QUARTER - 1, QUARTER).min(range.end);
        let last = floor(range.end, QUARTER).max(first);
        [
            (sums, "quarter", first..last),
            (RECORDS, "started_at", range.start..first),
            (RECORDS, "started_at", last..range.end),
        ]
    }

    /// A subquery of its calls in the shape of `totals`. With `among`, which is a query of
    /// sessions and owners, only those sessions' calls.
    pub(super) fn push_calls(&self, query: &mut Sql, store: &Store, among: Option<&str>) {
        let columns = sum_columns().join(", ");
        let mut lead = "(";
        for (source, time, range) in self.sources("totals") {
            if source == RECORDS && range.is_empty() {
                continue;
            }
            let is_by_session = among.is_some() && time == "quarter" && !store.is_postgres();
            query.push(format_args!("{lead}SELECT session, owner, {columns} FROM {source} c"));
            self.push(query, store, if is_by_session { "+quarter" } else { time }, range);
            if let Some(among) = among {
                query.push(format_args!(" AND (session, owner) IN ({among})"));
            }
            lead = " UNION ALL ";
        }
        query.push(")");
    }

    /// Conditions for `totals` or `requests`, with `time` in `range` in place of the filter's own bounds.
    pub(super) fn push(&self, query: &mut Sql, store: &Store, time: &str, range: Range<i64>) {
        // One session's totals are few, so the `+` keeps SQLite off the index of times.
        let time = if time == "quarter" && self.session.is_some() && !store.is_postgres() {
            format!("+{time}")
        } else {
            time.to_owned()
        };
        query.push(format_args!(" WHERE {time} >= ")).push_bind(range.start);
        query.push(format_args!(" AND {time} < ")).push_bind(range.end);

        for (column, value) in
            [("session", &self.session), ("owner", &self.owner), ("model", &self.model)]
        {
            if let Some(value) = value {
                query.push(format_args!(" AND {column} = ")).push_bind(value);
            }
        }
        self.push_tags(query, store);
    }

    fn push_tags(&self, query: &mut Sql, store: &Store) {
        for (name, value) in &self.tags {
            // A text search first, so that most rows' JSON need not be parsed.
            let member = format!("{}:{}", json!(name), json!(value));
            query.push(format_args!(" AND {}(tags, ", store.position_function()));
            query.push_bind(&member).push(") > 0 AND ");
            push_tag_value(query, store, name).push(" = ").push_bind(value);
        }
    }
}

/// The value of one tag in the column `tags`, or NULL.
pub(super) fn push_tag_value<'q>(query: &'q mut Sql, store: &Store, name: &str) -> &'q mut Sql {
    // SQLite's `->>` would read the name as a path.
    let start = if store.is_postgres() {
        "(tags::json ->> "
    } else {
        "(SELECT value FROM json_each(tags) WHERE key = "
    };
    query.push(start).push_bind(name).push(")")
}
