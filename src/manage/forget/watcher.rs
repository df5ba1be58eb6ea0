//! A gateway's part in forgetting: its own data folder, and the calls that end later.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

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

/// How many times the files are swept after an erasure. A call's capture is written after its
/// record, and a reader can keep the store from being rewritten.
const SWEEPS: u8 = 10;

/// Each sweep reads again the captures of this long before the last, whose files may have lagged.
const SWEEP_OVERLAP: Duration = Duration::from_mins(1);

/// How far a gateway has come with one tombstone.
struct TombstoneWatch {
    next_look: Instant,
    is_first_look: bool,
    sweeps_left: u8,
    /// Captures that were written before this have been swept.
    swept_until: SystemTime,
    needs_scrub: bool,
    /// When a new key got the name.
    reused_at: Option<Timestamp>,
}

/// Erases from a gateway's data folder each holder who is forgotten, and from the store the calls of
/// theirs that end later.
pub struct ForgetWatcher {
    ledger: Ledger,
    data_dir: PathBuf,
    /// By the tombstone's id.
    watches: HashMap<String, TombstoneWatch>,
}

impl ForgetWatcher {
    /// Erases the rows of those who were forgotten while the gateway was away. Calls must wait for
    /// that, or a new key of the same name would be refused for the former holder's spend.
    pub async fn start(ledger: Ledger, data_dir: PathBuf) -> Self {
        let mut watches = HashMap::new();
        let open = forgetting::open_tombstones(&ledger.local_store()).await;
        for tombstone in open.unwrap_or_default() {
            let mut watch = TombstoneWatch::new();
            if watch.erase_rows(&ledger, &tombstone).await.is_err() {
                // The store is away, and each further try would delay the start as long.
                break;
            }
            watches.insert(tombstone.id, watch);
        }
        Self { ledger, data_dir, watches }
    }

    /// Runs until it is dropped.
    pub async fn run(mut self) {
        loop {
            let open = forgetting::open_tombstones(&self.ledger.local_store()).await;
            if let Ok(open) = &open {
                self.watches.retain(|id, _| open.iter().any(|tombstone| tombstone.id == *id));
            }
            for tombstone in open.unwrap_or_default() {
                let watch =
                    self.watches.entry(tombstone.id.clone()).or_insert_with(TombstoneWatch::new);
                if watch.next_look > Instant::now() {
                    continue;
                }
                if let Err(cause) = watch.look(&self.ledger, &self.data_dir, &tombstone).await {
                    tracing::debug!(%cause, "a forgotten key's traces are not erased yet");
                }
            }
            sleep(LOOK_EVERY).await;
        }
    }
}

impl TombstoneWatch {
    fn new() -> Self {
        Self {
            next_look: Instant::now(),
            is_first_look: true,
            sweeps_left: SWEEPS,
            swept_until: UNIX_EPOCH,
            needs_scrub: false,
            reused_at: None,
        }
    }

    async fn look(
        &mut self,
        ledger: &Ledger,
        data_dir: &Path,
        tombstone: &Tombstone,
    ) -> QueryResult<()> {
        self.erase_rows(ledger, tombstone).await?;
        if self.sweeps_left > 0 {
            return self.sweep_files(ledger, data_dir, tombstone).await;
        }

        let age = Timestamp::now().duration_since(tombstone.at);
        if age > WATCH_FOR {
            forgetting::close_tombstone(&ledger.local_store(), tombstone).await?;
        } else if age > FIRST_MINUTES {
            self.next_look = Instant::now() + LATER_LOOK_EVERY;
        }
        Ok(())
    }

    async fn erase_rows(&mut self, ledger: &Ledger, tombstone: &Tombstone) -> QueryResult<()> {
        let folder = ledger.local_store();
        ledger.wait_for_store().await;
        let Some(name) = forgetting::find_name(&folder, tombstone).await? else { return Ok(()) };

        // What this node still has must be shipped first, or its amounts would be lost.
        let store = ledger.synced_store().await?;
        let key = queries::key(&store, &name).await?;
        self.reused_at = key.map(|it| it.key.created_at).filter(|at| *at >= tombstone.at);

        let has_rows = match self.reused_at {
            Some(until) if !self.is_first_look => {
                former_holder::has_calls(&folder, &name, tombstone.at - WATCH_FOR..until).await?
            }
            _ => true,
        };
        if has_rows {
            erase_holder(ledger, &store, &name, tombstone, self.reused_at).await?;
            self.note_erasure();
        }

        let may_have_copies = self.reused_at.is_some() && ledger.fleet().is_some();
        if may_have_copies && former_holder::erase_stale_sessions(&folder, &store, &name).await? {
            self.note_erasure();
        }
        self.is_first_look = false;
        Ok(())
    }

    fn note_erasure(&mut self) {
        self.sweeps_left = SWEEPS;
        self.needs_scrub = true;
    }

    async fn sweep_files(
        &mut self,
        ledger: &Ledger,
        data_dir: &Path,
        tombstone: &Tombstone,
    ) -> QueryResult<()> {
        ledger.replace_journal().await?;
        let tombstone = tombstone.clone();
        let reused_at = self.reused_at;
        let is_erased = move |owner: &str, at| {
            tombstone.is_of(owner) && reused_at.is_none_or(|until| at < until)
        };
        let started = SystemTime::now();
        erase_captures(data_dir, self.swept_until, is_erased).await?;
        self.swept_until = started - SWEEP_OVERLAP;

        self.needs_scrub = self.needs_scrub && !scrub(&ledger.local_store()).await;
        self.sweeps_left -= 1;
        Ok(())
    }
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
