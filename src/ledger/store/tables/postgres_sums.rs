//! Merges changes into Postgres's tables of sums, all in one statement.

use std::collections::BTreeMap;

use super::sums;
use crate::ledger::model::row_change::{Merge, RowChange, SumTable};
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::sql::{Sql, json};

/// The start of a statement, up to the last item of its `WITH`. `$1` is the node.
pub fn upserts(changes: &[RowChange<'_>], node: &str) -> QueryResult<Sql> {
    let mut statement = Sql::new("WITH ").bind(node);
    for of_table in changes.chunk_by(|a, b| a.table == b.table) {
        let table = of_table[0].table;
        push_upsert(&mut statement, table.into(), of_table, &FleetColumns::of(table))?;
        if table == SumTable::Sessions {
            let shares: Vec<_> = of_table.iter().map(share_of).collect();
            push_upsert(&mut statement, "shares", &shares, &FleetColumns::SHARES)?;
        }
    }
    Ok(statement)
}

fn push_upsert(
    statement: &mut Sql,
    table: &str,
    changes: &[RowChange<'_>],
    fleet: &FleetColumns,
) -> QueryResult<()> {
    let FleetColumns { name, value, condition, update } = fleet;
    let names = sums::names(&changes[0].columns);
    let merges = sums::merges(&changes[0].columns);
    let rows: Vec<BTreeMap<_, _>> = changes
        .iter()
        .map(|change| change.columns.iter().map(|it| (it.name, &it.value)).collect())
        .collect();

    statement
        .push(format_args!(
            "to_{table} AS (INSERT INTO {table} AS t ({names}, {name}) SELECT {names}, {value}"
        ))
        .push(format_args!(" FROM json_populate_recordset(NULL::{table}, "))
        .push_bind(json(&rows)?)
        .push(format_args!("::json) c WHERE {condition}"))
        .push(format_args!(
            " ON CONFLICT ON CONSTRAINT {table}_pkey DO UPDATE SET {merges}{update}), "
        ));
    Ok(())
}

/// A node's part in a session's sums, by which it tells what it has not yet shipped.
fn share_of<'a>(session: &RowChange<'a>) -> RowChange<'a> {
    let mut share = session.clone();
    share
        .columns
        .retain(|it| it.merge == Merge::Key || matches!(it.name, "cost" | "possibly_billed"));
    share
}

/// The column that a table of sums has only in Postgres, since many nodes write and pull it.
struct FleetColumns {
    name: &'static str,
    value: &'static str,
    /// Which changes `c` are worth a write.
    condition: &'static str,
    update: &'static str,
}

impl FleetColumns {
    const SHARES: Self = Self { name: "node", value: "$1", condition: "true", update: "" };

    fn of(table: SumTable) -> Self {
        let pulled = Self {
            name: "changed",
            value: "pg_current_xact_id()",
            condition: "true",
            update: ", changed = excluded.changed",
        };
        match table {
            // The tags themselves can be too long for an index.
            SumTable::Totals => Self { name: "tags_hash", value: "sha256(convert_to(tags, 'UTF8'))", ..Self::SHARES },
            SumTable::Sessions => Self { update: ", changed = excluded.changed, revision = t.revision + 1", ..pulled },
            // From here on, each table keeps nodes from waiting for each other's rows.
            SumTable::KeyDays | SumTable::TagDays => Self { name: "node", value: "$1", ..pulled },
            SumTable::Traffic => Self { name: "stripe", value: "ascii($1) % 4", ..Self::SHARES },
            SumTable::ReportedCosts => Self {
                condition: "NOT EXISTS (SELECT FROM reported_costs r
                    WHERE (r.upstream, r.model) = (c.upstream, c.model) AND r.last_at > c.last_at - 60000)",
                ..pulled
            },
        }
    }
}
