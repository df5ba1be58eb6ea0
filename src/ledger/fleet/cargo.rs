//! What is shipped: for each table, how its rows are read here and taken in there.
//!
//! Each statement commits by itself and can be repeated, so a node that dies holds no lock, and a
//! lost reply needs no remedy but another try.

use std::ops::RangeInclusive;

use sqlx::PgConnection;

use super::postgres::step;
use crate::ledger::local::Local;
use crate::ledger::sql::Sql;
use crate::ledger::{caps, keys, rows};

pub struct Cargo {
    pub table: &'static str,
    /// The columns by which the outbox names a row.
    pub key: &'static str,
    columns: &'static str,
    taken: Taken,
}

enum Taken {
    /// By a function of the sender and the batch.
    By(&'static str),
    /// By an insert into the table of the same name, with this ending.
    Inserted(&'static str),
}

const UNLESS_KNOWN: Taken = Taken::Inserted("ON CONFLICT DO NOTHING");

/// Whoever sees a record also sees its cap and its evidence. And what has been pruned is known only
/// once the records are queued, which keeps them from being pruned.
pub const OUTBOX: [Cargo; 6] = [
    Cargo {
        table: "session_budgets",
        key: "session, owner",
        columns: caps::COLUMNS,
        taken: Taken::Inserted(caps::MERGE),
    },
    Cargo { table: "alerts", key: "id", columns: "id, claimed_at", taken: UNLESS_KNOWN },
    Cargo {
        table: "tool_calls",
        key: "session, owner, id",
        columns: "session, owner, id, outcome, is_shell, verifies, edits, destroys, pushes",
        taken: Taken::Inserted(
            "ON CONFLICT (session, owner, id) DO UPDATE SET outcome = excluded.outcome WHERE b.outcome = 'pending'",
        ),
    },
    Cargo {
        table: "findings",
        key: "session, owner, id",
        columns: "session, owner, id, kind",
        taken: UNLESS_KNOWN,
    },
    Cargo {
        table: "requests",
        key: "id",
        columns: rows::COLUMNS,
        taken: Taken::By("receive_requests"),
    },
    Cargo {
        table: "pruned_totals",
        key: "id",
        columns: "id, addend",
        taken: Taken::By("receive_pruned_totals"),
    },
];

/// These go whole, when a node joins. The fleet's own key of the same name keeps its terms.
pub const KEYS: [Cargo; 3] = [
    Cargo { table: "key_salts", key: "salt", columns: "salt", taken: UNLESS_KNOWN },
    Cargo { table: "keys", key: "name", columns: keys::COLUMNS, taken: UNLESS_KNOWN },
    Cargo {
        table: "key_secrets",
        key: "hash",
        columns: "hash, name, retired_at",
        taken: UNLESS_KNOWN,
    },
];

/// JSON has no bytes, so these travel in hex.
pub fn holds_bytes(column: &str) -> bool {
    matches!(column, "salt" | "hash")
}

impl Cargo {
    /// The rows that these entries of the outbox name, each once.
    pub fn named_by(&self, entries: &RangeInclusive<i64>) -> Sql {
        let Self { table, key, .. } = self;
        let named = format!(
            "(SELECT {key}, max(seq) AS seq FROM outbox
                WHERE is_refused = 0 AND seq BETWEEN $1 AND $2 AND source = '{table}' GROUP BY {key} ORDER BY min(seq))
            CROSS JOIN {table} USING ({key})"
        );
        self.as_json(&named, "seq").bind(*entries.start()).bind(*entries.end())
    }

    pub fn whole(&self) -> Sql {
        self.as_json(self.table, "NULL")
    }

    pub async fn send(
        &self,
        rows: Sql,
        local: &Local,
        node: &str,
        postgres: &mut PgConnection,
    ) -> sqlx::Result<()> {
        let (Self { table, columns, .. }, rows) = (self, rows.one::<String>(local).await?);
        if rows == "[]" {
            return Ok(());
        }
        let take = match self.taken {
            Taken::By(function) => Sql::new(format!("SELECT {function}($1, $2::json)")).bind(node),
            Taken::Inserted(ending) => Sql::new(format!(
                "INSERT INTO {table} AS b ({columns})
                SELECT {columns} FROM json_populate_recordset(NULL::{table}, $1::json) {ending}"
            )),
        };
        step(take.bind(Some(rows)).execute(postgres)).await.map(drop)
    }

    fn as_json(&self, source: &str, entry: &str) -> Sql {
        let member = |column: &str| match column.trim() {
            column if holds_bytes(column) => format!(r"'{column}', '\x' || hex({column})"),
            column => format!("'{column}', {column}"),
        };
        let members: Vec<String> = self.columns.split(',').map(member).collect();
        Sql::new(format!(
            "SELECT json_group_array(json_object('seq', {entry}, {})) FROM {source}",
            members.join(", ")
        ))
    }
}
