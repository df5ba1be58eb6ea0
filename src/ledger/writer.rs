//! The one writer of a process. Records that arrive while it commits share its next commit.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;

use super::commit::Committer;
use super::presence::Presence;
use super::queue::{Change, Health, Queue};
use super::record::Record;
use crate::money::Usd;

/// The longest that an answer's ending waits for its record.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// A commit costs as much as several records, so under load a batch waits about this long to fill.
const GATHER_FOR: Duration = Duration::from_millis(1);

const RETRY_PAUSE: Duration = Duration::from_millis(500);
const MAX_BATCH: usize = 256;

#[derive(Debug, Default)]
pub struct Writer {
    queue: Mutex<Queue>,
    wake: Notify,
    task: TaskTracker,
}

impl Writer {
    pub fn start(committer: Committer, presence: Presence) -> Arc<Self> {
        let writer = Arc::<Self>::default();
        writer.task.spawn(Arc::clone(&writer).write_until_closed(committer, presence));
        writer
    }

    pub fn submit(&self, change: Change) {
        self.push(Some(change), None);
    }

    /// Waits, a second at most, for `change` and all before it. Gives its session's cost, if it asks for that.
    pub async fn wait_for(&self, change: Option<Change>) -> Option<Usd> {
        let (written, is_written) = oneshot::channel();
        self.push(change, Some(written));
        timeout(MAX_WAIT, is_written).await.ok()?.ok()?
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

    fn push(&self, change: Option<Change>, written: Option<oneshot::Sender<Option<Usd>>>) {
        self.queue().push(change, written);
        self.wake.notify_one();
    }

    /// The process counts as alive for as long as this holds its presence.
    async fn write_until_closed(self: Arc<Self>, mut committer: Committer, _presence: Presence) {
        let (mut callers, mut last_commit) = (0, Instant::now());
        loop {
            // As many calls as the last commit met will soon be back. A lone one never waits.
            if callers > 1 && last_commit.elapsed() < GATHER_FOR {
                let _ = timeout(GATHER_FOR, self.gather(callers)).await;
            }
            let (changes, is_closing) = {
                let queue = self.queue();
                (queue.batch(MAX_BATCH), queue.is_closing)
            };
            let size = changes.len();
            if size == 0 && is_closing {
                return;
            } else if size == 0 {
                self.wake.notified().await;
                continue;
            }
            let commit = spawn_blocking(move || (committer.commit(&changes), committer));
            let Ok((result, returned)) = commit.await else { return };
            committer = returned;
            let has_failed = result.is_err();
            {
                let mut queue = self.queue();
                (callers, last_commit) = (queue.waiting_calls().min(MAX_BATCH / 2), Instant::now());
                queue.finish_batch(size, result);
            }
            match (has_failed, is_closing) {
                (true, true) => return,
                (true, false) => sleep(RETRY_PAUSE).await,
                (false, _) => {}
            }
        }
    }

    async fn gather(&self, callers: usize) {
        while self.queue().waiting_calls() < callers {
            self.wake.notified().await;
        }
    }
}
