//! A gateway's part in forgetting: its own data folder, and the calls that end later.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, sleep};

use super::{erase_captures, scrub};
use crate::ledger::edits::forgetting::{self, Tombstone};
use crate::ledger::edits::former_holder;
use crate::ledger::{Ledger, QueryResult, Store, queries};

/// How long a gateway looks out for late records. No call lasts that long.
const WATCH_FOR: SignedDuration = SignedDuration::from_hours(3);

/// How often it looks: in the first minutes, and after them.
const LOOK_EVERY: Duration = Duration::from_millis(500);
const LATER_LOOK_EVERY: Duration = Duration::from_secs(30);
const FIRST_MINUTES: SignedDuration = SignedDuration::from_mins(5);

/// A gateway's task, which erases from its data folder each holder who is forgotten, and from the
/// store the calls of theirs that end later. It runs until it is dropped.
pub async fn keep_erased(ledger: Ledger, data_dir: PathBuf) {
    let mut next_looks: HashMap<String, Instant> = HashMap::new();
    loop {
        let open = forgetting::open_tombstones(&ledger.local_store()).await.unwrap_or_default();
        for tombstone in open {
            let next_look = next_looks.get(&tombstone.id);
            if next_look.is_some_and(|at| *at > Instant::now()) {
                continue;
            }

            let is_recent = Timestamp::now().duration_since(tombstone.at) < FIRST_MINUTES;
            let pause = if is_recent { Duration::ZERO } else { LATER_LOOK_EVERY };
            match erase_traces(&ledger, &data_dir, &tombstone, next_look.is_none()).await {
                Ok(()) => drop(next_looks.insert(tombstone.id, Instant::now() + pause)),
                Err(cause) => {
                    tracing::debug!(%cause, "a forgotten key's traces are not erased yet");
                }
            }
        }
        sleep(LOOK_EVERY).await;
    }
}

async fn erase_traces(
    ledger: &Ledger,
    data_dir: &Path,
    tombstone: &Tombstone,
    is_first_look: bool,
) -> QueryResult<()> {
    let folder = ledger.local_store();
    ledger.wait_for_store().await;

    let (mut has_erased, mut reused_at) = (false, None);
    if let Some(name) = forgetting::find_name(&folder, tombstone).await? {
        // What this node still has must be shipped first, or its amounts would be lost.
        let store = ledger.synced_store().await?;
        let key = queries::key(&store, &name).await?;
        reused_at = key.map(|it| it.key.created_at).filter(|at| *at >= tombstone.at);

        has_erased = match reused_at {
            Some(until) if !is_first_look => {
                former_holder::has_calls(&folder, &name, tombstone.at - WATCH_FOR..until).await?
            }
            _ => true,
        };
        if has_erased {
            erase_holder(ledger, &store, &name, tombstone, reused_at).await?;
        }
        if reused_at.is_some() && ledger.fleet().is_some() {
            has_erased |= former_holder::erase_stale_sessions(&folder, &store, &name).await?;
        }
    }

    if has_erased || is_first_look {
        ledger.replace_journal().await?;
        let tombstone = tombstone.clone();
        let is_erased = move |owner: &str, at| {
            tombstone.is_of(owner) && reused_at.is_none_or(|until| at < until)
        };
        erase_captures(data_dir, is_erased).await?;
    }
    if has_erased {
        scrub(&folder).await;
    }

    if Timestamp::now().duration_since(tombstone.at) > WATCH_FOR {
        forgetting::close_tombstone(&folder, tombstone).await?;
    }
    Ok(())
}

/// From `store`, and in a fleet from this node's folder too. `reused_at` is when a new key got the name.
async fn erase_holder(
    ledger: &Ledger,
    store: &Store,
    name: &str,
    tombstone: &Tombstone,
    reused_at: Option<Timestamp>,
) -> QueryResult<()> {
    let node_folder = ledger.fleet().map(|_| ledger.local_store());
    for store in [store].into_iter().chain(&node_folder) {
        match reused_at {
            Some(reused_at) => former_holder::erase_calls(store, name, reused_at).await?,
            None => forgetting::erase(store, name, tombstone).await?,
        }
    }
    match node_folder.zip(reused_at) {
        Some((folder, at)) => former_holder::erase_copies(&folder, store, name, at).await,
        None => Ok(()),
    }
}
