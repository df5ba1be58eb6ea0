//! Forgets a key's holder: at once in the store, and then in whatever each gateway still has or brings.

mod watcher;

use std::io;
use std::path::Path;
use std::time::SystemTime;

use jiff::Timestamp;
use tokio::task::spawn_blocking;
pub use watcher::ForgetWatcher;

use super::error::ManageError;
use super::refuse_fleet_node;
use crate::capture::CaptureFolder;
use crate::ledger::edits::forgetting;
use crate::ledger::{Change, ChangeAction, ChangeKind, ChangeSource, Store, owner, queries};

/// Erases the key and its holder from the store. Gives the number of calls that now have no name.
pub async fn forget(store: &Store, name: &str, via: ChangeSource) -> Result<u64, ManageError> {
    refuse_fleet_node(store).await?;
    if !queries::has_key(store, name).await? {
        return Err(ManageError::NoKey(name.to_owned()));
    }

    let change = Change::new(via, ChangeKind::Key, owner::FORGOTTEN, ChangeAction::Forgotten);
    let calls = forgetting::forget(store, name, &change).await?;
    scrub(store).await;
    Ok(calls)
}

/// Deletes the captures for which `is_erased` holds, given their owner and their start. Gives their number.
pub async fn erase_captures(
    data_dir: &Path,
    written_after: SystemTime,
    is_erased: impl Fn(&str, Timestamp) -> bool + Send + 'static,
) -> io::Result<u64> {
    let captures = CaptureFolder::in_data_dir(data_dir);
    spawn_blocking(move || captures.erase(written_after, is_erased)).await?
}

/// False if the store's files may still hold what was erased.
async fn scrub(store: &Store) -> bool {
    let result = forgetting::scrub(store).await;
    if let Err(cause) = &result {
        tracing::warn!(%cause, "the store's free pages may still hold a forgotten name: run VACUUM on it");
    }
    result.is_ok()
}
