//! Rows of `changes`, the audit log.

use serde_json::json;

use crate::ledger::model::change::Change;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::Sql;

pub const COLUMNS: &str = "id, changed_at, via, kind, name, owner, action, old_terms, new_terms";

pub fn insert(change: &Change) -> Sql {
    let values = "($1, $2, $3, $4, $5, $6, $7, $8, $9)";
    Sql::new(format!("INSERT INTO changes ({COLUMNS}) VALUES {values} ON CONFLICT DO NOTHING"))
        .bind(&change.id)
        .bind(change.at)
        .bind(<&str>::from(change.via))
        .bind(<&str>::from(change.kind))
        .bind(&change.name)
        .bind(change.owner.clone())
        .bind(<&str>::from(change.action))
        .bind(&json!(change.before).to_string())
        .bind(&json!(change.after).to_string())
}

impl FromRow for Change {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            id: row.get("id")?,
            at: row.time("changed_at")?,
            via: row.name("via")?,
            kind: row.name("kind")?,
            name: row.get("name")?,
            owner: row.get("owner")?,
            action: row.name("action")?,
            before: row.json("old_terms")?,
            after: row.json("new_terms")?,
        })
    }
}
