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
    record: Option<Record>,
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
        self.0.push(Entry { record: Some(record), written: None });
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
        self.0.push(Entry { record, written: Some(written) });
        matches!(timeout(MAX_WAIT, is_written).await, Ok(Ok(())))
    }

    pub fn health(&self) -> Health {
        let queue = self.0.queue();
        let waiting_records = queue.entries.iter().filter(|entry| entry.is_settled()).count();
        Health { writable: !queue.is_failing, waiting_records, dropped_records: queue.dropped }
    }

    /// Writes what is queued, and closes the store.
    pub async fn close(&self) {
        self.0.queue().is_closing = true;
        self.0.wake.notify_one();
        self.0.writer.close();
        self.0.writer.wait().await;
        self.0.store.close().await;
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
            let (batch, is_closing) = {
                let mut queue = self.queue();
                let size = queue.entries.len().min(MAX_BATCH);
                (queue.entries.drain(..size).collect::<Vec<_>>(), queue.is_closing)
            };
            match (batch.is_empty(), is_closing) {
                (true, true) => return,
                (true, false) => self.wake.notified().await,
                (false, _) if self.write(batch, &presence.id).await => {}
                (false, false) => sleep(RETRY_PAUSE).await,
                (false, true) => {
                    let lost = self.queue().entries.iter().filter(|it| it.is_settled()).count();
                    return tracing::error!(lost, "stopping with records that were never written");
                }
            }
        }
    }

    /// On a failure the batch goes back to the front of the queue.
    async fn write(&self, batch: Vec<Entry>, process: &str) -> bool {
        let records: Vec<&Record> =
            batch.iter().filter_map(|entry| entry.record.as_ref()).collect();
        let result = match records[..] {
            [] => Ok(()),
            _ => rows::insert(&self.store.pool, process, records).await,
        };
        let mut queue = self.queue();
        match (&result, queue.is_failing) {
            (Ok(()), true) => {
                tracing::info!(dropped = queue.dropped, "the store can be written again");
            }
            (Err(cause), false) => {
                tracing::error!(%cause, "the store cannot be written: calls go on, and their records wait in memory");
            }
            (Ok(()), false) | (Err(_), true) => {}
        }
        queue.is_failing = result.is_err();
        if queue.is_failing {
            for entry in batch.into_iter().rev() {
                queue.entries.push_front(entry);
            }
            queue.entries.iter_mut().for_each(|entry| entry.written = None);
        } else {
            for written in batch.into_iter().filter_map(|entry| entry.written) {
                // Its call may have stopped waiting.
                let _ = written.send(());
            }
        }
        result.is_ok()
    }
}
