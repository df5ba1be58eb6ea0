//! The one writer of a process. Records that arrive while it commits share its next commit.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::task::{spawn_blocking, yield_now};
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::commit::Committer;
use super::presence::Presence;
use super::queue::{Change, Health, Queue, Reply};
use super::record::Record;

/// The longest that an answer's ending waits for its record.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// Each step of a call that is about to end takes one turn of the runtime.
const QUIET_TURNS: usize = 3;
const FULL_BATCH: usize = 64;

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

    /// Waits, a second at most, for `change` and all before it.
    pub async fn wait_for(&self, change: Option<Change>) -> Option<Reply> {
        let (written, is_written) = oneshot::channel();
        self.push(change, Some(written));
        timeout(MAX_WAIT, is_written).await.ok()?.ok()?
    }

    /// Looks through the records that wait, the newest first.
    pub fn find<T>(&self, read: impl FnMut(&Record) -> Option<T>) -> Option<T> {
        self.queue.lock().find(read)
    }

    pub fn health(&self) -> Health {
        self.queue.lock().health()
    }

    /// Writes what is queued.
    pub async fn close(&self) {
        self.queue.lock().is_closing = true;
        self.wake.notify_one();
        self.task.close();
        self.task.wait().await;
    }

    fn push(&self, change: Option<Change>, written: Option<oneshot::Sender<Option<Reply>>>) {
        self.queue.lock().push(change, written);
        self.wake.notify_one();
    }

    /// The process counts as alive for as long as this holds its presence.
    async fn write_until_closed(self: Arc<Self>, mut committer: Committer, _presence: Presence) {
        loop {
            self.gather().await;
            let (changes, is_closing) = {
                let queue = self.queue.lock();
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
            let Ok((result, returned)) = commit.await else {
                return self.queue.lock().finish_batch(size, Err(rusqlite::Error::UnwindingPanic));
            };
            committer = returned;
            let has_failed = result.is_err();
            self.queue.lock().finish_batch(size, result);
            match (has_failed, is_closing) {
                (true, true) => return,
                (true, false) => sleep(RETRY_PAUSE).await,
                (false, _) => {}
            }
        }
    }

    /// A commit costs as much as several records, so other calls get their turns for as long as
    /// that brings more. It never waits: with nothing else to do, the turns take microseconds.
    async fn gather(&self) {
        let (mut len, mut quiet_turns) = (self.queue.lock().len(), 0);
        while (1..FULL_BATCH).contains(&len) && quiet_turns < QUIET_TURNS {
            yield_now().await;
            let before = mem::replace(&mut len, self.queue.lock().len());
            quiet_turns = if len > before { 0 } else { quiet_turns + 1 };
        }
    }
}
