//! Which calls a report is about.

use std::ops::Range;

use jiff::Timestamp;

use crate::ledger::store::database::Store;
use crate::ledger::store::sql::Sql;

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

    pub(super) fn push_tags(&self, query: &mut Sql, store: &Store) {
        for (name, value) in &self.tags {
            // SQLite's `->>` would read the name as a path.
            if store.is_postgres() {
                query.push(" AND tags::json ->> ").push_bind(name).push(" = ").push_bind(value);
            } else {
                query
                    .push(" AND EXISTS (SELECT 1 FROM json_each(tags) WHERE key = ")
                    .push_bind(name);
                query.push(" AND value = ").push_bind(value).push(")");
            }
        }
    }
}
