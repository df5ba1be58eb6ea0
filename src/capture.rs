//! Keeps requests and answers in files, if the operator asks for that. Nothing here can slow a call
//! or make it fail: what does not fit in memory or on the disk is left out.

mod call;
mod file;
mod folder;
mod masking;
mod settings;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
pub use call::{AttemptCapture, CallCapture};
use call::{FinishedCapture, MemoryBudget};
pub use file::{CapturedCall, CapturedMessage};
pub use folder::CaptureFolder;
use http::HeaderMap;
pub use settings::{CaptureSettings, CapturedCalls};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::ledger::{Outcome, Record};

/// Files are looked over this often, and more often if `keep` is shorter.
const TRIM_INTERVAL: Duration = Duration::from_mins(1);

/// The gateway's handle for capturing calls. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Capture {
    settings: Arc<ArcSwap<CaptureSettings>>,
    memory: MemoryBudget,
    /// What waits here holds its share of `memory`, and so has a bound.
    finished: mpsc::UnboundedSender<FinishedCapture>,
}

/// The task that writes captures, and deletes old ones. It does the latter while capture is off, too.
#[derive(Debug)]
pub struct CaptureWriter {
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl Capture {
    pub fn start(settings: CaptureSettings, data_dir: &Path) -> (Self, CaptureWriter) {
        let settings = Arc::new(ArcSwap::from_pointee(settings));
        let (finished, queue) = mpsc::unbounded_channel();
        let stop = CancellationToken::new();
        let folder = CaptureFolder::in_data_dir(data_dir);
        let task = tokio::spawn(write_all(folder, queue, Arc::clone(&settings), stop.clone()));
        (Self { settings, memory: MemoryBudget::new(), finished }, CaptureWriter { stop, task })
    }

    pub fn configure(&self, settings: CaptureSettings) {
        self.settings.store(Arc::new(settings));
    }

    /// `None` while capture is off. `headers` are the client's, whose credentials are masked too.
    pub fn begin(&self, headers: &HeaderMap) -> Option<CallCapture> {
        let settings = self.settings.load();
        (settings.calls != CapturedCalls::Off)
            .then(|| CallCapture::new(headers, &self.memory, settings.max_size.0))?
    }

    /// Queues the call for its file, if it is one of those to keep.
    pub fn finish(&self, capture: &CallCapture, record: &Record) {
        let is_kept = match self.settings.load().calls {
            CapturedCalls::Off => false,
            CapturedCalls::Failed => record.outcome != Outcome::Ok,
            CapturedCalls::All => true,
        };
        if let Some(finished) = capture.finish(record).filter(|_| is_kept) {
            // The writer is gone only once the gateway has stopped.
            let _ = self.finished.send(finished);
        }
    }
}

impl CaptureWriter {
    /// Waits until all that is queued has been written.
    pub async fn finish(self) {
        self.stop.cancel();
        let _ = self.task.await;
    }
}

async fn write_all(
    mut folder: CaptureFolder,
    mut queue: mpsc::UnboundedReceiver<FinishedCapture>,
    settings: Arc<ArcSwap<CaptureSettings>>,
    stop: CancellationToken,
) {
    let mut batch: Vec<FinishedCapture> = Vec::new();
    loop {
        let settings = **settings.load();
        if !batch.is_empty() || folder.path().exists() {
            let calls = std::mem::take(&mut batch).into_iter().map(FinishedCapture::into_file);
            let job = move || {
                folder.write_and_trim(calls, &settings);
                folder
            };
            let Ok(returned) = spawn_blocking(job).await else { return };
            folder = returned;
        }

        let waiting = timeout(TRIM_INTERVAL.min(settings.keep.0), queue.recv_many(&mut batch, 64));
        tokio::select! {
            biased;
            received = waiting => if received == Ok(0) { return },
            () = stop.cancelled() => return,
        }
    }
}
