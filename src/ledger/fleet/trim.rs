//! Keeps a node's data folder from growing with the history that Postgres holds.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::sleep;

use crate::ledger::queries::{BATCH_LEN, PAUSE, prune};
use crate::ledger::store::data_folder::DataFolder;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::sql::Sql;

/// How long shipped records stay, so that a Postgres restored from a backup can be given them
/// again.
const KEEP_SHIPPED: Duration = Duration::from_hours(24);

/// How long an idle session stays. After that it is fetched again when a call needs it.
const KEEP_PULLED: Duration = Duration::from_hours(7 * 24);

/// Trims now and then hourly, until it is dropped.
pub async fn keep_trimmed(folder: DataFolder, joined_at: Timestamp) {
    loop {
        if let Err(cause) = trim(&folder, joined_at).await {
            tracing::warn!(%cause, "the data folder could not be trimmed");
        }
        sleep(Duration::from_hours(1)).await;
    }
}

async fn trim(folder: &DataFolder, joined_at: Timestamp) -> QueryResult<()> {
    let ago = |age| Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN);
    prune(&folder.store(), joined_at..ago(KEEP_SHIPPED)).await?;
    for (table, key) in [("fleet_sessions", "session, owner"), ("fleet_links", "kind, id, owner")] {
        let delete = format!(
            "DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table} WHERE last_at < $1 LIMIT {BATCH_LEN})"
        );
        while Sql::new(&delete).bind(ago(KEEP_PULLED)).execute(folder).await? > 0 {
            sleep(PAUSE).await;
        }
    }
    Ok(())
}
