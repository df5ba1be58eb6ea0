//! Erases a forgotten holder whose name is now a new key's. Their calls are told from that key's by
//! when they started.

use std::ops::Range;

use jiff::Timestamp;
use serde_json::json;

use super::forgetting::{ERASE_RECORDS, erase_unshared_tags};
use crate::ledger::model::accounting::{Contribution, DAY, floor};
use crate::ledger::model::owner::FORGOTTEN;
use crate::ledger::model::record::Record;
use crate::ledger::model::{labels, row_change};
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::sql::Sql;

const SESSION_TABLES: [&str; 4] = ["session_budgets", "scores", "tool_calls", "findings"];

const STARTED: &str = "AND started_at >= $3 AND started_at < $4";

/// Whether a settled call that `started` then still has the name.
pub async fn has_calls(store: &Store, name: &str, started: Range<Timestamp>) -> QueryResult<bool> {
    let call =
        format!("SELECT id FROM requests WHERE owner = $1 AND outcome <> $2 {STARTED} LIMIT 1");
    let call = Sql::new(call).bind(name).bind("running").bind(started.start).bind(started.end);
    Ok(call.optional::<String>(store).await?.is_some())
}

/// Moves the calls that started before `reused_at` to no name, and deletes the sessions that had no others.
pub async fn erase_calls(store: &Store, name: &str, reused_at: Timestamp) -> QueryResult<()> {
    let mut transaction = store.begin_correction().await?;
    let earlier = |statement: &str| {
        let statement = Sql::new(format!("{statement} {STARTED}")).bind(name).bind(FORGOTTEN);
        statement.bind(Timestamp::UNIX_EPOCH).bind(reused_at)
    };
    let records = earlier("SELECT * FROM requests WHERE owner = $1 AND owner <> $2");
    let records: Vec<Record> = records.all(&mut transaction).await?;
    let calls: Vec<_> = records.iter().filter_map(Contribution::of).collect();
    let changes = calls.iter().flat_map(Contribution::changes_to_no_name);
    transaction.correct_sums(row_change::merged(changes)).await?;
    earlier(ERASE_RECORDS).execute(&mut transaction).await?;

    let totals = Sql::new("DELETE FROM totals WHERE owner = $1 AND requests = 0");
    totals.bind(name).execute(&mut transaction).await?;
    let sessions = "DELETE FROM sessions WHERE owner = $1 AND calls = 0 RETURNING session";
    for session in Sql::new(sessions).bind(name).all::<String>(&mut transaction).await? {
        let shares = store.is_postgres().then_some("shares");
        for table in SESSION_TABLES.into_iter().chain(shares) {
            let delete = Sql::new(format!("DELETE FROM {table} WHERE owner = $1 AND session = $2"));
            delete.bind(name).bind(&session).execute(&mut transaction).await?;
        }
    }

    let tags = calls.iter().flat_map(|call| labels::each(&call.tags)).collect();
    erase_unshared_tags(tags, &mut transaction).await?;
    transaction.commit().await
}

/// Deletes what a node's folder has of the former holder besides records. Its copy of the key's
/// spend may be either holder's, so `fleet` is made to send that again.
pub async fn erase_copies(
    folder: &Store,
    fleet: &Store,
    name: &str,
    reused_at: Timestamp,
) -> QueryResult<()> {
    let mut transaction = folder.begin_correction().await?;
    let first_day = floor(reused_at.as_millisecond(), DAY);
    let deletions = [
        "DELETE FROM sessions WHERE owner = $1 AND last_at < $2",
        "DELETE FROM fleet_sessions WHERE owner = $1 AND last_at < $2",
        "DELETE FROM fleet_links WHERE owner = $1 AND last_at < $2",
        "DELETE FROM totals WHERE owner = $1 AND quarter < $3",
        "DELETE FROM key_days WHERE name = $1 AND day < $3",
        "DELETE FROM fleet_key_days WHERE name = $1",
    ];
    for deletion in deletions {
        let deletion = Sql::new(deletion).bind(name).bind(reused_at).bind(first_day);
        deletion.execute(&mut transaction).await?;
    }
    transaction.commit().await?;

    let send_again = Sql::new("UPDATE key_days SET changed = pg_current_xact_id() WHERE name = $1");
    send_again.bind(name).execute(fleet).await.map(drop)
}

/// Deletes a node's copies of the name's sessions that `fleet` no longer has, since no deletion is
/// pulled. True if there were any.
pub async fn erase_stale_sessions(folder: &Store, fleet: &Store, name: &str) -> QueryResult<bool> {
    let copies = Sql::new("SELECT session FROM fleet_sessions WHERE owner = $1").bind(name);
    let copies: Vec<String> = copies.all(folder).await?;
    if copies.is_empty() {
        return Ok(false);
    }

    let stale = "SELECT value FROM json_array_elements_text($2::json)
        WHERE NOT EXISTS (SELECT FROM sessions WHERE session = value AND owner = $1)";
    let stale = Sql::new(stale).bind(name).bind(&json!(copies).to_string());
    let stale: Vec<String> = stale.all(fleet).await?;

    for session in &stale {
        for deletion in [
            "DELETE FROM fleet_links WHERE owner = $1 AND target = $2 AND kind = 'subagent'",
            "DELETE FROM fleet_sessions WHERE owner = $1 AND session = $2",
        ] {
            Sql::new(deletion).bind(name).bind(session).execute(folder).await?;
        }
    }
    Ok(!stale.is_empty())
}
