//! Prunes old records. Totals, sessions and budgets are kept apart from them, and stay.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::rows;
use super::store::Store;
use crate::units::Age;

/// Small enough that a call's record never waits long for the store.
const BATCH_LEN: u32 = 1000;

/// Between batches. Longer than SQLite's longest nap, so that a waiting writer gets its turn.
const PAUSE: Duration = Duration::from_millis(110);

/// The `[retention]` table.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Retention {
    /// Unset: for ever.
    pub requests: Option<Age>,
}

impl Store {
    /// Prunes now and then hourly, until it is dropped.
    pub async fn keep_pruned(self, Age(age): Age) {
        loop {
            let before = Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN);
            match self.prune(before).await {
                Ok(0) => {}
                Ok(records) => tracing::info!(records, "pruned"),
                Err(cause) => tracing::warn!(%cause, "old records could not be pruned"),
            }
            sleep(age.min(Duration::from_hours(1))).await;
        }
    }

    /// Deletes the records of calls that ended before `before`, and counts them.
    pub async fn prune(&self, before: Timestamp) -> sqlx::Result<u64> {
        let delete = "DELETE FROM requests WHERE rowid IN (SELECT rowid FROM requests
            WHERE started_at < ?1 AND ended_at < ?1 AND outcome <> 'running' LIMIT ?2) RETURNING started_at";
        let mut pruned = 0;
        loop {
            let mut batch = self.pool.begin_with("BEGIN IMMEDIATE").await?;
            let starts = sqlx::query_scalar(delete).bind(before.as_millisecond()).bind(BATCH_LEN);
            let starts: Vec<i64> = starts.fetch_all(&mut *batch).await?;
            let Some(latest) = starts.iter().max() else { return Ok(pruned) };
            let mark = sqlx::query("UPDATE store SET pruned_before = max(pruned_before, ? + 1)");
            mark.bind(latest).execute(&mut *batch).await?;
            batch.commit().await?;
            pruned += starts.len() as u64;
            if starts.len() < BATCH_LEN as usize {
                return Ok(pruned);
            }
            sleep(PAUSE).await;
        }
    }

    /// Calls that started before this may have no record any more.
    pub async fn pruned_before(&self) -> sqlx::Result<Option<Timestamp>> {
        let mark = sqlx::query("SELECT nullif(pruned_before, 0) AS mark FROM store");
        rows::optional_time(&mark.fetch_one(&self.pool).await?, "mark")
    }
}
