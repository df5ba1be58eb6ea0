//! Prunes old records. Totals, sessions and budgets are kept apart from them, and stay.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::Ledger;
use super::row::Row;
use super::sql::Sql;
use super::store::Store;
use crate::units::Age;

/// Small enough that a call's record never waits long for the store.
pub(super) const BATCH_LEN: u32 = 1000;

/// Between batches. Longer than SQLite's longest nap, so that a waiting writer gets its turn.
pub(super) const PAUSE: Duration = Duration::from_millis(110);

/// The `[retention]` table.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Retention {
    /// Unset: for ever.
    pub requests: Option<Age>,
}

impl Ledger {
    /// Prunes now and then hourly, until it is dropped.
    pub async fn keep_pruned(self, Age(age): Age) {
        loop {
            let old = Timestamp::MIN..Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN);
            let mut pruned = self.local.store().prune(old.clone()).await;
            if let Some(fleet) = &self.fleet {
                pruned = pruned.and(fleet.store().prune(old).await);
            }
            match pruned {
                Ok(0) => {}
                Ok(records) => tracing::info!(records, "pruned"),
                Err(cause) => tracing::warn!(%cause, "old records could not be pruned"),
            }
            sleep(age.min(Duration::from_hours(1))).await;
        }
    }
}

impl Store {
    /// Deletes the records of calls that started and ended within `span`, and counts them.
    pub(super) async fn prune(&self, span: Range<Timestamp>) -> sqlx::Result<u64> {
        // A record that may yet be shipped must stay, or it would be lost, or counted twice.
        let is_shipped = if self.is_postgres() {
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
            let mut batch = self.begin().await?;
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
    pub async fn pruned_before(&self) -> sqlx::Result<Option<Timestamp>> {
        let mark = Sql::new("SELECT nullif(pruned_before, 0) AS mark FROM store");
        mark.one::<Row>(self).await?.optional_time("mark")
    }
}
