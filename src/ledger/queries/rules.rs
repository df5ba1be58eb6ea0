//! In which sessions a rule fired, and what became of its note.

use std::collections::HashMap;

use serde_json::json;

use super::filter::Filter;
use super::sessions::SessionName;
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::Row;
use crate::ledger::store::sql::Sql;

/// What became of a rule's note in one session. With changing settings, several may hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoteHistory {
    pub was_given: bool,
    pub was_withheld: bool,
}

/// For each session in which `rule` fired. If its note was neither given nor withheld, it only observed.
pub async fn note_histories(
    store: &Store,
    rule: &str,
    filter: &Filter,
) -> QueryResult<HashMap<SessionName, NoteHistory>> {
    let has = |column| format!("{}({column}, $1) > 0", store.position_function());
    let mut query = Sql::new(format!(
        "SELECT session, owner, count(*) FILTER (WHERE {}) AS given, count(*) FILTER (WHERE {}) AS withheld FROM requests",
        has("rules"),
        has("withheld_rules"),
    ))
    .bind(&json!(rule).to_string());
    filter.push(&mut query, store, "started_at", filter.range());
    query.push(format_args!(
        " AND {} GROUP BY session, owner",
        has("rules || withheld_rules || observed_rules")
    ));

    let add = |histories: &mut HashMap<_, _>, row: Row| {
        let history =
            NoteHistory { was_given: row.flag("given")?, was_withheld: row.flag("withheld")? };
        histories.insert((row.get("session")?, row.get("owner")?), history);
        Ok(())
    };
    query.fold(store, HashMap::new(), add).await
}
