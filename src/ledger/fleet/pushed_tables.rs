//! What is shipped: for each table, how its rows are read here and taken in there.
//!
//! Each statement commits by itself and can be repeated, so a node that dies holds no lock, and a
//! lost reply needs no remedy but another try.

use std::ops::RangeInclusive;

use sqlx::PgConnection;

use super::records;
use crate::ledger::queries::keys;
use crate::ledger::store::data_folder::DataFolder;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::postgres::with_timeout;
use crate::ledger::store::sql::Sql;
use crate::ledger::store::tables::{caps, changes, scores};

/// A table of the data folder whose rows go to Postgres.
pub struct PushedTable {
    pub name: &'static str,
    /// The columns by which the outbox names a row.
    pub key: &'static str,
    mode: InsertMode,
}

/// How Postgres takes a table's rows.
enum InsertMode {
    /// As they are, by an insert with this ending.
    Copy {
        columns: &'static str,
        on_conflict: &'static str,
    },
    /// With what they add to the sums.
    Records,
    PrunedTotals,
}

const IGNORE_CONFLICT: &str = "ON CONFLICT DO NOTHING";

/// The tables that the outbox names, in the order in which they are sent. Caps and evidence go
/// first, so that whoever sees a record sees them too. Pruned totals go last: they are known only
/// once the records are queued, which keeps those from being pruned.
pub const OUTBOX: [PushedTable; 8] = [
    PushedTable::copied("session_budgets", "session, owner", caps::COLUMNS, caps::MERGE),
    PushedTable::copied("changes", "id", changes::COLUMNS, IGNORE_CONFLICT),
    PushedTable::copied("scores", "session, owner", scores::COLUMNS, scores::MERGE),
    PushedTable::copied("alerts", "id", "id, claimed_at", IGNORE_CONFLICT),
    PushedTable::copied(
        "tool_calls",
        "session, owner, id",
        "session, owner, id, outcome, is_shell, verifies, edits, destroys, pushes",
        "ON CONFLICT (session, owner, id) DO UPDATE SET outcome = excluded.outcome WHERE b.outcome = 'pending'",
    ),
    PushedTable::copied(
        "findings",
        "session, owner, id",
        "session, owner, id, kind",
        IGNORE_CONFLICT,
    ),
    PushedTable { name: "requests", key: "id", mode: InsertMode::Records },
    PushedTable { name: "pruned_totals", key: "id", mode: InsertMode::PrunedTotals },
];

/// These go whole, when a node joins. The fleet's own key or budget of the same name keeps its terms.
pub const KEYS_AND_BUDGETS: [PushedTable; 4] = [
    PushedTable::copied("tag_budgets", "name", "name, budget, period", IGNORE_CONFLICT),
    PushedTable::copied("key_salts", "salt", "salt", IGNORE_CONFLICT),
    PushedTable::copied("keys", "name", keys::COLUMNS, IGNORE_CONFLICT),
    PushedTable::copied("key_secrets", "hash", "hash, name, retired_at", IGNORE_CONFLICT),
];

/// JSON has no bytes, so these travel in hex.
pub fn holds_bytes(column: &str) -> bool {
    matches!(column, "salt" | "hash")
}

impl PushedTable {
    const fn copied(
        name: &'static str,
        key: &'static str,
        columns: &'static str,
        on_conflict: &'static str,
    ) -> Self {
        Self { name, key, mode: InsertMode::Copy { columns, on_conflict } }
    }

    /// What follows `FROM` to select the rows that these entries of the outbox name, each once.
    pub fn rows_for_entries(&self, entries: &RangeInclusive<i64>) -> String {
        let Self { name, key, .. } = self;
        format!(
            "(SELECT {key}, max(seq) AS seq FROM outbox
                WHERE is_refused = 0 AND seq BETWEEN {} AND {} AND source = '{name}' GROUP BY {key} ORDER BY min(seq))
            CROSS JOIN {name} USING ({key})",
            entries.start(),
            entries.end()
        )
    }

    /// `rows` is what follows `FROM` to select them in the folder.
    pub async fn send(
        &self,
        rows: &str,
        folder: &DataFolder,
        node: &str,
        postgres: &mut PgConnection,
    ) -> QueryResult<()> {
        let (columns, on_conflict) = match self.mode {
            InsertMode::Records => return records::send(rows, folder, node, postgres).await,
            InsertMode::PrunedTotals => {
                return records::send_pruned_totals(rows, folder, node, postgres).await;
            }
            InsertMode::Copy { columns, on_conflict } => (columns, on_conflict),
        };

        let rows: String = as_json(columns, rows).one(folder).await?;
        if rows == "[]" {
            return Ok(());
        }
        let name = self.name;
        let insert = Sql::new(format!(
            "INSERT INTO {name} AS b ({columns})
            SELECT {columns} FROM json_populate_recordset(NULL::{name}, $1::json) {on_conflict}"
        ));
        with_timeout(insert.bind(Some(rows)).execute(postgres)).await.map(drop)
    }
}

fn as_json(columns: &str, rows: &str) -> Sql {
    let member = |column: &str| match column.trim() {
        column if holds_bytes(column) => format!(r"'{column}', '\x' || hex({column})"),
        column => format!("'{column}', {column}"),
    };
    let members: Vec<String> = columns.split(',').map(member).collect();
    Sql::new(format!("SELECT json_group_array(json_object({})) FROM {rows}", members.join(", ")))
}
