//! Prunes old records while a gateway runs.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::queries;
use super::store::database::Store;
use crate::units::Age;

/// The `[retention]` table.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Retention {
    /// Unset: for ever.
    pub requests: Option<Age>,
}

/// Prunes now and then hourly, until it is dropped.
pub async fn keep_pruned(stores: Vec<Store>, Age(age): Age) {
    loop {
        let before = Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN);
        let mut pruned = Ok(0);
        for store in &stores {
            pruned = pruned.and(queries::prune(store, Timestamp::MIN..before).await);
        }

        match pruned {
            Ok(0) => {}
            Ok(records) => tracing::info!(records, "pruned"),
            Err(cause) => tracing::warn!(%cause, "old records could not be pruned"),
        }

        sleep(age.min(Duration::from_hours(1))).await;
    }
}
