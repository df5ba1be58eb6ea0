//! A process's one writer: it appends to the journal, and its task folds that into the store.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::backlog::{Backlog, StoreHealth};
use super::entry::JournalEntry;
use super::file::{self, LinePlace, OwnJournal};
use super::pacer::Pacer;
use super::{fold, reservations};
use crate::ledger::model::budget::reservation::{ReservationRefusal, SharedReservation};
use crate::ledger::model::record::Record;
use crate::ledger::store::data_folder::DataFolder;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::sqlite::blocking;

/// The pause after a fold, in which entries gather for the next. A call that waits ends it.
const FOLD_EVERY: Duration = Duration::from_millis(250);

/// A node ships only what is folded, and the other nodes' caps wait for that.
const FOLD_EVERY_IN_FLEET: Duration = Duration::from_millis(50);

const RETRY_EVERY: Duration = Duration::from_millis(500);

/// The longest that a call waits for the store.
const MAX_WAIT: Duration = Duration::from_secs(1);

const MAX_REQUESTS: usize = 50_000;

/// Appends a process's entries to its journal, and runs the task that folds journals into the
/// store.
#[derive(Debug)]
pub struct Writer {
    state: Mutex<WriterState>,
    fold_every: Duration,
    /// Wakes the task when it is idle.
    work_added: Notify,
    /// Ends the pause between two folds.
    fold_now: Notify,
    closing: CancellationToken,
    task: TaskTracker,
}

/// What calls and the task share, under one lock.
#[derive(Debug)]
struct WriterState {
    backlog: Backlog,
    requests: Vec<FoldRequest>,
    /// The last fold failed. Nobody waits for a store that is known to fail.
    is_failing: bool,
    rejected_entries: u64,
}

/// A reservation to write after the next fold, someone who waits for that fold, or both.
#[derive(Debug)]
struct FoldRequest {
    reservation: Option<SharedReservation>,
    reply: Option<oneshot::Sender<Option<ReservationRefusal>>>,
}

/// The connection and the names that the task's transactions need.
#[derive(Debug)]
struct FoldJob {
    connection: Connection,
    data_dir: PathBuf,
    process: String,
}

/// What the task's transaction returns, beside folding.
struct FoldOutput {
    /// One for each request, in their order.
    refusals: Vec<Option<ReservationRefusal>>,
    rejected_entries: u64,
}

impl Writer {
    pub fn start(folder: &DataFolder, process: &str, is_in_fleet: bool) -> QueryResult<Arc<Self>> {
        let mut connection = folder.connect_for_hot_path()?;
        if fold::rejected_entries(&connection)? > 0 {
            fold::retry_rejected(&mut connection)?;
        }

        let state = WriterState {
            backlog: Backlog::new(OwnJournal::create(&folder.path, process, 0)?),
            requests: Vec::new(),
            is_failing: false,
            rejected_entries: fold::rejected_entries(&connection)?,
        };
        let writer = Arc::new(Self {
            state: Mutex::new(state),
            fold_every: if is_in_fleet { FOLD_EVERY_IN_FLEET } else { FOLD_EVERY },
            work_added: Notify::new(),
            fold_now: Notify::new(),
            closing: CancellationToken::new(),
            task: TaskTracker::new(),
        });

        let job =
            FoldJob { connection, data_dir: folder.path.clone(), process: process.to_owned() };
        writer.task.spawn(Arc::clone(&writer).fold_until_closed(job));
        Ok(writer)
    }

    /// From here on the entry survives the process, unless the disk is full. False if it was dropped.
    pub fn append(&self, entry: JournalEntry) -> bool {
        let line = file::encode(&entry);
        let is_kept = self.state.lock().backlog.push(entry, &line);
        self.work_added.notify_one();
        is_kept
    }

    /// Has `reservation` written with the next fold.
    pub fn update_reservation(&self, reservation: SharedReservation) {
        self.request_fold(FoldRequest { reservation: Some(reservation), reply: None });
    }

    /// Waits, a second at most, until what has been appended is in the store.
    pub async fn wait_for_fold(&self) {
        self.request_and_wait(None).await;
    }

    /// Has `reservation` written with the next fold, and waits a second at most for a refusal.
    pub async fn reserve(&self, reservation: SharedReservation) -> Option<ReservationRefusal> {
        self.request_and_wait(Some(reservation)).await
    }

    /// Goes on in a new journal, so that the next fold deletes the old one.
    pub fn begin_new_file(&self) -> io::Result<()> {
        self.state.lock().backlog.begin_new_file()
    }

    /// Looks through the records that the store may still lack, the newest first.
    pub fn find<T>(&self, read: impl FnMut(&Record) -> Option<T>) -> Option<T> {
        self.state.lock().backlog.records().find_map(read)
    }

    pub fn health(&self) -> StoreHealth {
        let state = self.state.lock();
        let writable = !state.is_failing && state.backlog.is_all_on_disk();
        StoreHealth {
            writable,
            waiting_records: if writable { 0 } else { state.backlog.waiting_records() },
            dropped_records: state.backlog.dropped_records(),
            rejected_records: Some(state.rejected_entries).filter(|count| *count > 0),
        }
    }

    /// Stops the task, and leaves the journal to be folded. Gives the number of records that were lost.
    pub async fn close(&self) -> u64 {
        self.closing.cancel();
        self.task.close();
        self.task.wait().await;
        self.state.lock().backlog.close()
    }

    async fn request_and_wait(
        &self,
        reservation: Option<SharedReservation>,
    ) -> Option<ReservationRefusal> {
        let (reply, replied) = oneshot::channel();
        self.request_fold(FoldRequest { reservation, reply: Some(reply) });
        timeout(MAX_WAIT, replied).await.ok()?.ok()?
    }

    /// Queues a request for the next fold, and starts that early. It is dropped if the store is
    /// failing or the queue is full.
    fn request_fold(&self, request: FoldRequest) {
        let mut state = self.state.lock();
        if !state.is_failing && state.requests.len() < MAX_REQUESTS {
            state.requests.push(request);
            self.work_added.notify_one();
            self.fold_now.notify_one();
        }
    }

    async fn fold_until_closed(self: Arc<Self>, job: FoldJob) {
        let job = Arc::new(Mutex::new(job));
        while !self.closing.is_cancelled() {
            if self.state.lock().is_idle() {
                self.closing.run_until_cancelled(self.work_added.notified()).await;
                continue;
            }

            let pause = self.fold_once(Arc::clone(&job)).await;
            self.closing.run_until_cancelled(timeout(pause, self.fold_now.notified())).await;
        }
    }

    /// Runs one fold, answers those who wait for it, and returns the pause that is to follow.
    async fn fold_once(&self, job: Arc<Mutex<FoldJob>>) -> Duration {
        let (position, entries, requests) = {
            let mut state = self.state.lock();
            (state.backlog.flush(), state.backlog.unfolded(), mem::take(&mut state.requests))
        };
        let reservations: Vec<_> = requests.iter().map(|it| it.reservation.clone()).collect();

        let folded = blocking(move || job.lock().run(&entries, &reservations)).await;

        let mut state = self.state.lock();
        state.note_result(&folded);
        let Ok(fold::Folded { has_more, value: output }) = folded else {
            return RETRY_EVERY;
        };

        state.rejected_entries = output.rejected_entries;
        for (request, refusal) in requests.into_iter().zip(output.refusals) {
            if has_more && request.reservation.is_none() {
                // What it waits for may be in the part that is not folded yet.
                state.requests.push(request);
            } else if let Some(reply) = request.reply {
                // Its call may have stopped waiting.
                let _ = reply.send(refusal);
            }
        }

        if has_more {
            return Duration::ZERO;
        }
        state.backlog.note_folded(position);
        if state.backlog.is_all_on_disk() { self.fold_every } else { RETRY_EVERY }
    }
}

impl WriterState {
    fn is_idle(&self) -> bool {
        self.backlog.is_empty() && self.requests.is_empty() && !self.is_failing
    }

    fn note_result<T>(&mut self, result: &QueryResult<T>) {
        let was_failing = mem::replace(&mut self.is_failing, result.is_err());
        match result {
            Ok(_) if was_failing => tracing::info!("the store can be written again"),
            Err(cause) if !was_failing => {
                tracing::error!(%cause, "the store cannot be written: calls go on, and their records wait in the journal");
                self.requests.clear();
            }
            _ => {}
        }
    }
}

impl FoldJob {
    /// Folds the journals and writes `reservations`, in one transaction.
    fn run(
        &mut self,
        entries: &[(LinePlace, Arc<JournalEntry>)],
        reservations: &[Option<SharedReservation>],
    ) -> QueryResult<fold::Folded<FoldOutput>> {
        let Self { connection, data_dir, process } = self;
        let pacer = if reservations.is_empty() { Pacer::yielding() } else { Pacer::hurried() };
        let own = fold::OwnEntries { process, entries };
        let folded = fold::fold_then(connection, data_dir, own, &pacer, |connection| {
            let write = |reservation: &Option<SharedReservation>| match reservation {
                Some(reservation) => reservations::write(connection, process, reservation),
                None => Ok(None),
            };
            let refusals = reservations.iter().map(write).collect::<Result<_, _>>()?;
            Ok(FoldOutput { refusals, rejected_entries: fold::rejected_entries(connection)? })
        })?;

        // A dead process's reservation may be what is in the way. The call asks again soon.
        let was_refused = folded.value.refusals.iter().any(Option::is_some);
        if was_refused && !fold::dead_processes(connection, data_dir)?.is_empty() {
            fold::catch_up(connection, data_dir)?;
        }
        Ok(folded)
    }
}
