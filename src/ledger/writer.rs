//! The one writer of a process. Records that arrive while it commits share its next commit.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::budgets::CapChange;
use super::evidence::Sighting;
use super::presence::Presence;
use super::queue::{Change, Health, Queue};
use super::record::Record;
use super::rows::{self, MAX_BATCH};
use super::store::{Store, StoreError};
use crate::money::Usd;
use crate::wire::Tokens;

/// The longest that an answer's ending waits for its record.
const MAX_WAIT: Duration = Duration::from_secs(1);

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

impl Ledger {
    /// For the gateway that listens at `address`.
    pub async fn open(data_dir: &Path, address: SocketAddr) -> Result<Self, StoreError> {
        let (store, presence) = Store::join(data_dir, address).await?;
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
        self.0.push(Some(Change::Record(record)), None);
    }

    /// Like [`Self::submit`]. It is durable by the time that any later record is.
    pub fn submit_evidence(&self, sighting: Sighting) {
        self.0.push(Some(Change::Evidence(sighting)), None);
    }

    /// Queues `record` and waits, a second at most, until it is durable. True if it is.
    pub async fn settle(&self, record: Record) -> bool {
        self.wait_for(Some(Change::Record(record))).await
    }

    /// Like [`Self::settle`], for a cap.
    pub async fn change_cap(&self, change: CapChange) -> bool {
        self.wait_for(Some(Change::Cap(change))).await
    }

    /// Waits, a second at most, for all that is queued.
    pub async fn flush(&self) {
        self.wait_for(None).await;
    }

    async fn wait_for(&self, change: Option<Change>) -> bool {
        let (written, is_written) = oneshot::channel();
        self.0.push(change, Some(written));
        matches!(timeout(MAX_WAIT, is_written).await, Ok(Ok(())))
    }

    /// The upstream that gave `owner` the response with this id, also while the record waits.
    pub async fn upstream_of_response(&self, owner: &str, id: &str) -> Option<String> {
        let waiting = self.0.queue().find(|record| {
            let is_it = record.response_id.as_deref() == Some(id) && record.session.owner == owner;
            is_it.then(|| record.upstream.clone())
        });
        match waiting {
            None => self.0.store.upstream_of_response(owner, id).await.ok()?,
            found => found,
        }
    }

    /// What an earlier call of this model used and was charged, also while its record waits.
    pub async fn last_reported_cost(&self, upstream: &str, model: &str) -> Option<(Tokens, Usd)> {
        let waiting = self.0.queue().find(|record| {
            let cost = record.reported_cost_usd.filter(|cost| *cost > Usd::ZERO)?;
            (record.upstream == upstream && record.model == model).then_some((record.tokens, cost))
        });
        match waiting {
            None => self.0.store.last_reported_cost(upstream, model).await.ok()?,
            found => found,
        }
    }

    pub fn health(&self) -> Health {
        self.0.queue().health()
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

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, change: Option<Change>, written: Option<oneshot::Sender<()>>) {
        self.queue().push(change, written);
        self.wake.notify_one();
    }

    async fn write_until_closed(self: Arc<Self>, presence: Presence) {
        loop {
            let ((size, changes), is_closing) = {
                let queue = self.queue();
                (queue.batch(MAX_BATCH), queue.is_closing)
            };
            if size == 0 && !is_closing {
                self.wake.notified().await;
                continue;
            }
            let result = self.write(&changes, &presence.id).await;
            self.queue().finish_batch(size, &result);
            match result {
                Ok(()) if size > 0 => {}
                Err(_) if !is_closing => sleep(RETRY_PAUSE).await,
                _ => return,
            }
        }
    }

    async fn write(&self, changes: &[Arc<Change>], process: &str) -> sqlx::Result<()> {
        let records: Vec<&Record> = changes.iter().filter_map(|it| it.record()).collect();
        if !records.is_empty() {
            rows::insert(&self.store.pool, process, records).await?;
        }
        for change in changes {
            match &**change {
                Change::Cap(cap) => cap.write(&self.store.pool).await?,
                Change::Evidence(sighting) => sighting.write(&self.store.pool).await?,
                Change::Record(_) => {}
            }
        }
        Ok(())
    }
}
