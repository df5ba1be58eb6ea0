//! The one writer of a process. Records that arrive while it commits share its next commit.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;
use tokio::sync::{Notify, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::presence::Presence;
use super::record::{Outcome, Record};
use super::rows::{self, MAX_BATCH};
use super::store::{Store, StoreError};

/// The longest that an answer's ending waits for its record.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// How many records wait for a store that cannot be written: about 50 MB.
const MAX_WAITING: usize = 50_000;

const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Writes records. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Ledger(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    store: Store,
    salt: Vec<u8>,
    queue: Mutex<Queue>,
    wake: Notify,
    writer: TaskTracker,
}

#[derive(Debug, Default)]
struct Queue {
    entries: VecDeque<Entry>,
    is_failing: bool,
    is_closing: bool,
    dropped: u64,
}

/// A record, someone who waits until all before it is written, or both.
#[derive(Debug)]
struct Entry {
    record: Option<Arc<Record>>,
    written: Option<oneshot::Sender<()>>,
}

#[derive(Debug, Serialize)]
pub struct Health {
    pub writable: bool,
    pub waiting_records: usize,
    pub dropped_records: u64,
}

impl Ledger {
    pub async fn open(data_dir: &Path) -> Result<Self, StoreError> {
        let (store, presence) = Store::create(data_dir).await?;
        let salt = store.salt().await?;
        let (queue, wake, writer) = Default::default();
        let shared = Arc::new(Shared { store, salt, queue, wake, writer });
        shared.writer.spawn(Arc::clone(&shared).write_until_closed(presence));
        Ok(Self(shared))
    }

    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// The same for every process on this store.
    pub fn salt(&self) -> &[u8] {
        &self.0.salt
    }

    /// Queues `record` and goes on.
    pub fn submit(&self, record: Record) {
        self.0.push(Entry { record: Some(Arc::new(record)), written: None });
    }

    /// Queues `record` and waits, a second at most, until it is durable. True if it is.
    pub async fn settle(&self, record: Record) -> bool {
        self.wait_for(Some(record)).await
    }

    /// Waits, a second at most, for all that is queued.
    pub async fn flush(&self) {
        self.wait_for(None).await;
    }

    async fn wait_for(&self, record: Option<Record>) -> bool {
        let (written, is_written) = oneshot::channel();
        self.0.push(Entry { record: record.map(Arc::new), written: Some(written) });
        matches!(timeout(MAX_WAIT, is_written).await, Ok(Ok(())))
    }

    /// The upstream that gave `owner` the response with this id, also while the record waits.
    pub async fn upstream_of_response(&self, owner: &str, id: &str) -> Option<String> {
        let is_it = |record: &&Record| {
            record.response_id.as_deref() == Some(id) && record.session.owner == owner
        };
        let waiting = {
            let queue = self.0.queue();
            let mut records = queue.entries.iter().filter_map(|entry| entry.record.as_deref());
            records.find(is_it).map(|record| record.upstream.clone())
        };
        match waiting {
            None => self.0.store.upstream_of_response(owner, id).await.ok()?,
            found => found,
        }
    }

    pub fn health(&self) -> Health {
        let queue = self.0.queue();
        let waiting_records = queue.waiting_records();
        Health { writable: !queue.is_failing, waiting_records, dropped_records: queue.dropped }
    }

    /// Writes what is queued, and closes the store. Gives the number of records that were lost.
    pub async fn close(&self) -> u64 {
        self.0.queue().is_closing = true;
        self.0.wake.notify_one();
        self.0.writer.close();
        self.0.writer.wait().await;
        self.0.store.close().await;
        let health = self.health();
        health.dropped_records + health.waiting_records as u64
    }
}

impl Queue {
    fn waiting_records(&self) -> usize {
        self.entries.iter().filter(|entry| entry.is_settled()).count()
    }
}

impl Entry {
    fn is_settled(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.outcome != Outcome::Running)
    }
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, mut entry: Entry) {
        let mut queue = self.queue();
        if queue.is_failing {
            // Nobody waits for a store that is known to fail, and only what counts takes up room.
            entry.written = None;
            if !entry.is_settled() {
                return;
            }
        }
        if queue.entries.len() < MAX_WAITING {
            queue.entries.push_back(entry);
            self.wake.notify_one();
        } else if entry.is_settled() {
            queue.dropped += 1;
            if queue.dropped.is_power_of_two() {
                tracing::error!(
                    dropped = queue.dropped,
                    "the queue of records is full: spend is being lost"
                );
            }
        }
    }

    async fn write_until_closed(self: Arc<Self>, presence: Presence) {
        loop {
            let (size, is_closing) = {
                let queue = self.queue();
                (queue.entries.len().min(MAX_BATCH), queue.is_closing)
            };
            match (size, is_closing) {
                (0, true) => return,
                (0, false) => self.wake.notified().await,
                _ if self.write(size, &presence.id).await => {}
                (_, false) => sleep(RETRY_PAUSE).await,
                (_, true) => return,
            }
        }
    }

    /// Writes the first `size` entries, which leave the queue only if that succeeds.
    async fn write(&self, size: usize, process: &str) -> bool {
        let records: Vec<Arc<Record>> =
            self.queue().entries.iter().take(size).filter_map(|it| it.record.clone()).collect();
        let result = match &records[..] {
            [] => Ok(()),
            records => {
                rows::insert(&self.store.pool, process, records.iter().map(Arc::as_ref)).await
            }
        };
        let mut queue = self.queue();
        let was_failing = std::mem::replace(&mut queue.is_failing, result.is_err());
        match result {
            Ok(()) => {
                if was_failing {
                    tracing::info!(dropped = queue.dropped, "the store can be written again");
                }
                for written in queue.entries.drain(..size).filter_map(|entry| entry.written) {
                    // Its call may have stopped waiting.
                    let _ = written.send(());
                }
            }
            Err(cause) if !was_failing => {
                tracing::error!(%cause, "the store cannot be written: calls go on, and their records wait in memory");
                queue.entries.iter_mut().for_each(|entry| entry.written = None);
            }
            Err(_) => {}
        }
        !queue.is_failing
    }
}
