//! Prunes old records. Totals, sessions and budgets are kept apart from them, and stay.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::sleep;

use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::Row;
use crate::ledger::store::sql::Sql;

/// Small enough that a call's record never waits long for the store.
pub const BATCH_LEN: u32 = 1000;

/// Between batches. Longer than SQLite's longest nap, so that a waiting writer gets its turn.
pub const PAUSE: Duration = Duration::from_millis(110);

/// Deletes the records of calls that started and ended within `span`, and counts them.
pub async fn prune(store: &Store, span: Range<Timestamp>) -> QueryResult<u64> {
    // A record that may yet be shipped must stay, or it would be lost, or counted twice.
    let is_shipped = if store.is_postgres() {
        "NOT EXISTS (SELECT FROM nodes WHERE nodes.node = requests.node AND confirmed < seq)"
    } else {
        "id NOT IN (SELECT id FROM outbox WHERE source = 'requests')"
    };
    let delete = format!(
        "DELETE FROM requests WHERE id IN (SELECT id FROM requests WHERE started_at >= $1 AND started_at < $2
            AND ended_at < $2 AND outcome <> 'running' AND {is_shipped} ORDER BY started_at LIMIT $3) RETURNING started_at"
    );

    let mut pruned = 0;
    loop {
        let mut batch = store.begin().await?;
        let starts = Sql::new(&delete).bind(span.start).bind(span.end).bind(BATCH_LEN);
        let starts: Vec<i64> = starts.all(&mut batch).await?;
        let Some(latest) = starts.iter().max() else { return Ok(pruned) };
        let mark = Sql::new("UPDATE store SET pruned_before = $1 WHERE pruned_before < $1");
        mark.bind(latest + 1).execute(&mut batch).await?;
        batch.commit().await?;

        pruned += starts.len() as u64;
        if starts.len() < BATCH_LEN as usize {
            return Ok(pruned);
        }
        sleep(PAUSE).await;
    }
}

/// Calls that started before this may have no record any more.
pub async fn pruned_before(store: &Store) -> QueryResult<Option<Timestamp>> {
    let mark = Sql::new("SELECT nullif(pruned_before, 0) AS mark FROM store");
    mark.one::<Row>(store).await?.optional_time("mark")
}
