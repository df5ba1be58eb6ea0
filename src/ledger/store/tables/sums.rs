//! SQL for the tables of sums: merging a change into a row, and reading rows back.

use rusqlite::{Connection, params_from_iter};

use crate::ledger::model::row_change::{ColumnChange, Merge, RowChange};
use crate::ledger::model::totals::Totals;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};

/// Settled records in the shape of `totals`, but with their own starts for quarters. Reports sum
/// these for a part of a quarter hour.
pub const RECORDS: &str =
    "(SELECT started_at, started_at AS quarter, session, owner, model, upstream, tags,
    1 AS requests, CAST(cost IS NULL AS integer) AS unpriced_requests, estimated AS estimated_requests,
    CAST(possibly_billed IS NULL AS integer) AS unpriced_possibly_billed,
    input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost, possibly_billed
    FROM requests WHERE outcome <> 'running')";

/// The columns that [`Totals`] are read from.
pub fn sum_columns() -> [&'static str; 10] {
    Totals::default().sum_columns().map(|(name, _)| name)
}

/// Those columns of a table named `t`, summed.
pub fn sums() -> String {
    sum_columns().map(|figure| format!("CAST(sum(t.{figure}) AS bigint) AS {figure}")).join(", ")
}

/// The columns' names, as a statement lists them.
pub fn names(columns: &[ColumnChange<'_>]) -> String {
    columns.iter().map(|column| column.name).collect::<Vec<_>>().join(", ")
}

/// What follows `DO UPDATE SET` in an insert into a table named `t`, on either database.
pub fn merges(columns: &[ColumnChange<'_>]) -> String {
    let merge = |&ColumnChange { name, merge, .. }: &ColumnChange<'_>| {
        let new_wins = match merge {
            Merge::Key | Merge::First => return None,
            Merge::Sum => return Some(format!("{name} = t.{name} + excluded.{name}")),
            Merge::Min => format!("excluded.{name} < t.{name}"),
            Merge::Max => format!("excluded.{name} > t.{name} OR t.{name} IS NULL"),
            Merge::LatestBy(time) => {
                format!("excluded.{name} IS NOT NULL AND excluded.{time} >= coalesce(t.{time}, 0)")
            }
        };
        Some(format!("{name} = CASE WHEN {new_wins} THEN excluded.{name} ELSE t.{name} END"))
    };
    columns.iter().filter_map(merge).collect::<Vec<_>>().join(", ")
}

/// `changes` are in the order of their tables.
pub fn merge_into_sqlite(
    connection: &Connection,
    changes: &[RowChange<'_>],
    before_each: impl Fn(),
) -> QueryResult<()> {
    for of_table in changes.chunk_by(|a, b| a.table == b.table) {
        let RowChange { table, columns } = &of_table[0];
        let mut upsert = connection.prepare_cached(&format!(
            "INSERT INTO {} AS t ({}) VALUES ({}) ON CONFLICT DO UPDATE SET {}",
            <&str>::from(table),
            names(columns),
            vec!["?"; columns.len()].join(", "),
            merges(columns)
        ))?;
        for change in of_table {
            before_each();
            upsert.execute(params_from_iter(change.columns.iter().map(|it| &it.value)))?;
        }
    }
    Ok(())
}

impl FromRow for Totals {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            requests: row.count("requests")?,
            unpriced_requests: row.count("unpriced_requests")?,
            estimated_requests: row.count("estimated_requests")?,
            tokens: row.tokens()?,
            unpriced_possibly_billed: row.count("unpriced_possibly_billed")?,
            cost: row.sum("cost")?,
            possibly_billed: row.sum("possibly_billed")?,
        })
    }
}
