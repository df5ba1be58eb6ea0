//! The one writer of a process. Records that arrive while it commits share its next commit.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::local::Local;
use super::presence::Presence;
use super::queue::{Change, Health, Queue};
use super::record::Record;
use super::rows::{self, MAX_BATCH};

/// The longest that an answer's ending waits for its record.
const MAX_WAIT: Duration = Duration::from_secs(1);

const RETRY_PAUSE: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub struct Writer {
    local: Local,
    queue: Mutex<Queue>,
    wake: Notify,
    task: TaskTracker,
}

impl Writer {
    pub fn start(local: Local, presence: Presence) -> Arc<Self> {
        let (queue, wake, task) = Default::default();
        let writer = Arc::new(Self { local, queue, wake, task });
        writer.task.spawn(Arc::clone(&writer).write_until_closed(presence));
        writer
    }

    pub fn submit(&self, change: Change) {
        self.push(Some(change), None);
    }

    /// Waits, a second at most, for `change` and all before it. True if they are durable.
    pub async fn wait_for(&self, change: Option<Change>) -> bool {
        let (written, is_written) = oneshot::channel();
        self.push(change, Some(written));
        matches!(timeout(MAX_WAIT, is_written).await, Ok(Ok(())))
    }

    /// Looks through the records that wait, the newest first.
    pub fn find<T>(&self, read: impl FnMut(&Record) -> Option<T>) -> Option<T> {
        self.queue().find(read)
    }

    pub fn health(&self) -> Health {
        self.queue().health()
    }

    /// Writes what is queued.
    pub async fn close(&self) {
        self.queue().is_closing = true;
        self.wake.notify_one();
        self.task.close();
        self.task.wait().await;
    }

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
            rows::insert(&self.local.pool, process, records).await?;
        }
        for change in changes {
            match &**change {
                Change::Cap(cap) => cap.write(&self.local).await?,
                Change::Evidence(sighting) => sighting.write(&self.local.pool).await?,
                Change::Record(_) => {}
            }
        }
        Ok(())
    }
}
