//! Folds the data folder's journals into its store, and settles what dead processes left behind.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};

use super::apply::Applier;
use super::entry::JournalEntry;
use super::file::{self, Chunk, Journal, LinePlace};
use super::pacer::Pacer;
use crate::ledger::model::record::{Outcome, Record};
use crate::ledger::store::error::{QueryError, QueryResult};
use crate::ledger::store::process_lock;
use crate::ledger::store::sql::Sql;

/// How much of one journal is folded in one transaction: about a thousand records. Other writers
/// wait meanwhile.
const MAX_CHUNK_LEN: u64 = 1 << 20;

/// Several times a writer's pause between folds.
const MAX_READER_WAIT: Duration = Duration::from_secs(2);

/// The result of one folding transaction.
#[derive(Debug)]
pub struct Folded<T> {
    /// Some journal was too long to be folded at once.
    pub has_more: bool,
    /// What `then` returned.
    pub value: T,
}

/// The entries that the folding process has itself written, and still has in memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct OwnEntries<'a> {
    pub process: &'a str,
    /// In the order of their places.
    pub entries: &'a [(LinePlace, Arc<JournalEntry>)],
}

impl OwnEntries<'_> {
    fn find(self, place: LinePlace) -> Option<Arc<JournalEntry>> {
        let index = self.entries.binary_search_by_key(&place, |(place, _)| *place).ok()?;
        Some(Arc::clone(&self.entries[index].1))
    }
}

/// Folds a chunk of each journal, and then runs `then`, in one transaction. If an entry is bad, it
/// starts again entry by entry.
pub fn fold_then<T>(
    connection: &mut Connection,
    data_dir: &Path,
    own: OwnEntries<'_>,
    pacer: &Pacer,
    then: impl Fn(&Connection) -> QueryResult<T>,
) -> QueryResult<Folded<T>> {
    match fold_transaction(connection, data_dir, FoldMode::Batches(own), pacer, &then) {
        Err(error) if error.is_caused_by_data() => {
            fold_transaction(connection, data_dir, FoldMode::OneByOne, pacer, &then)
        }
        folded => folded,
    }
}

/// Brings the store up to date with all journals, and settles the calls of dead processes as
/// interrupted. It writes nothing where there is nothing to do.
pub fn catch_up(connection: &mut Connection, data_dir: &Path) -> QueryResult<()> {
    // Before the fold, so that all that the dead have written is folded.
    let mut dead: HashSet<String> = dead_processes(connection, data_dir)?.into_iter().collect();
    let journals = Journal::all(data_dir)?;
    let writers = journals.iter().map(Journal::process);
    dead.extend(writers.filter(|it| process_lock::is_dead(data_dir, it)).map(str::to_owned));

    // A process may have written more, and died, since its journal's length was read.
    let mut has_more = !dead.is_empty() || {
        let offsets = offsets(connection)?;
        journals.iter().any(|it| it.is_closed || has_unfolded(it, &offsets))
    };
    while has_more {
        has_more =
            fold_then(connection, data_dir, OwnEntries::default(), &Pacer::hurried(), |_| Ok(()))?
                .has_more;
    }
    for process in dead {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        settle_dead_process(&transaction, &process)?;
        transaction.commit()?;
    }
    Ok(())
}

/// For a reader who may not fold: waits until the journals' writers have folded all that the
/// journals hold now. False if a writer is dead, or has not done so within [`MAX_READER_WAIT`].
pub fn wait_for_writers(connection: &Connection, data_dir: &Path) -> QueryResult<bool> {
    let deadline = Instant::now() + MAX_READER_WAIT;
    let mut unfolded = Journal::all(data_dir)?;
    loop {
        let offsets = offsets(connection)?;
        unfolded.retain(|journal| has_unfolded(journal, &offsets) && journal.exists());

        let are_dead = unfolded.iter().all(|it| process_lock::is_dead(data_dir, it.process()));
        if are_dead || Instant::now() > deadline {
            return Ok(unfolded.is_empty());
        }
        thread::sleep(Duration::from_millis(20));
    }
}

/// How many entries are set aside, because they were damaged or the store would not take them.
pub fn rejected_entries(connection: &Connection) -> QueryResult<u64> {
    let mut count = connection.prepare_cached("SELECT count(*) FROM rejected_entries")?;
    Ok(count.query_row([], |row| row.get::<_, u32>(0))?.into())
}

/// Gives the entries that were set aside another try.
pub fn retry_rejected(connection: &mut Connection) -> QueryResult<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let rejected = Sql::new("DELETE FROM rejected_entries RETURNING process, line");
    for (process, line) in rejected.all_blocking::<(String, Vec<u8>)>(&transaction)? {
        apply_or_set_aside(&transaction, &process, &line)?;
    }
    Ok(transaction.commit()?)
}

/// The dead processes that have left a running call or a reservation in the store.
pub fn dead_processes(connection: &Connection, data_dir: &Path) -> QueryResult<Vec<String>> {
    let processes = Sql::new(
        "SELECT process FROM requests INDEXED BY requests_running WHERE outcome = 'running'
        UNION SELECT process FROM reservations",
    );
    let mut processes: Vec<String> = processes.all_blocking(connection)?;
    processes.retain(|process| process_lock::is_dead(data_dir, process));
    Ok(processes)
}

/// Stores records that are in no journal.
pub fn store_records(
    connection: &mut Connection,
    process: &str,
    records: Vec<Record>,
) -> QueryResult<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let entries: Vec<_> = records.into_iter().map(|it| Arc::new(it.into())).collect();
    Applier::new(&transaction, &Pacer::hurried())?.apply(process, &entries)?;
    Ok(transaction.commit()?)
}

/// How a chunk's entries are applied.
#[derive(Clone, Copy, Debug)]
enum FoldMode<'a> {
    Batches(OwnEntries<'a>),
    /// Slower, but an entry that is rejected does not take the others with it.
    OneByOne,
}

fn fold_transaction<T>(
    connection: &mut Connection,
    data_dir: &Path,
    mode: FoldMode<'_>,
    pacer: &Pacer,
    then: impl Fn(&Connection) -> QueryResult<T>,
) -> QueryResult<Folded<T>> {
    // The journals are listed under the store's lock. So a journal that is found has not lost its offset.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut offsets = offsets(&transaction)?;

    let mut unfinished_processes = HashSet::new();
    let mut finished = Vec::new();
    for journal in Journal::all(data_dir)? {
        let start = offsets.remove(&journal.name).unwrap_or(0);
        // A process's files are folded in order, or an older checkpoint would replace a newer one.
        if unfinished_processes.contains(journal.process()) {
            continue;
        }

        let chunk = journal.read(start, MAX_CHUNK_LEN)?;
        if chunk.end > start {
            apply_chunk(&transaction, &journal, &chunk, mode, pacer)?;
            let note = "INSERT OR REPLACE INTO journals (name, folded) VALUES (?, ?)";
            transaction.prepare_cached(note)?.execute((&journal.name, chunk.end.cast_signed()))?;
        }
        if chunk.has_more {
            unfinished_processes.insert(journal.process().to_owned());
        } else if journal.is_closed {
            finished.push(journal);
        }
    }

    // The offsets that are left belong to journals that have been deleted.
    for deleted in offsets.keys() {
        transaction.execute("DELETE FROM journals WHERE name = ?", [deleted])?;
    }

    let value = then(&transaction)?;
    transaction.commit()?;
    finished.into_iter().for_each(Journal::delete);
    Ok(Folded { has_more: !unfinished_processes.is_empty(), value })
}

/// How far each journal is folded.
fn offsets(connection: &Connection) -> QueryResult<HashMap<String, u64>> {
    let offsets =
        Sql::new("SELECT name, folded FROM journals").all_blocking::<(String, i64)>(connection)?;
    Ok(offsets.into_iter().map(|(name, offset)| (name, offset.unsigned_abs())).collect())
}

fn has_unfolded(journal: &Journal, offsets: &HashMap<String, u64>) -> bool {
    journal.len > offsets.get(&journal.name).copied().unwrap_or(0)
}

fn apply_chunk(
    connection: &Connection,
    journal: &Journal,
    chunk: &Chunk,
    mode: FoldMode<'_>,
    pacer: &Pacer,
) -> QueryResult<()> {
    let process = journal.process();
    let FoldMode::Batches(own) = mode else {
        return chunk
            .lines
            .iter()
            .try_for_each(|(_, it)| apply_or_set_aside(connection, process, it));
    };

    let own_number = journal.number().filter(|_| process == own.process);
    let entries = chunk.lines.iter().inspect(|_| pacer.step()).map(|&(offset, ref line)| {
        let kept = own_number.and_then(|file_number| own.find(LinePlace { file_number, offset }));
        kept.map_or_else(|| file::decode(line).map(Arc::new), Ok)
    });
    let entries: Result<Vec<_>, _> = entries.collect();
    Applier::new(connection, pacer)?.apply(process, &entries.map_err(QueryError::decode)?)
}

fn apply_or_set_aside(connection: &Connection, process: &str, line: &[u8]) -> QueryResult<()> {
    connection.execute_batch("SAVEPOINT entry")?;
    let entry = file::decode(line).map_err(QueryError::decode);
    let applied = entry.and_then(|entry| {
        Applier::new(connection, &Pacer::hurried())?.apply(process, &[entry.into()])
    });

    match applied {
        Err(cause) if cause.is_caused_by_data() => {
            tracing::error!(%cause, "an entry cannot be stored: it waits in the table rejected_entries, and the rest go on");
            connection.execute_batch("ROLLBACK TO entry")?;
            let set_aside = "INSERT INTO rejected_entries (process, line, cause) VALUES (?, ?, ?)";
            connection.execute(set_aside, (process, line, cause.to_string()))?;
        }
        applied => applied?,
    }
    Ok(connection.execute_batch("RELEASE entry")?)
}

/// Settles what a dead process left running, and frees what it had reserved.
fn settle_dead_process(connection: &Connection, process: &str) -> QueryResult<()> {
    let running = Sql::new("SELECT * FROM requests WHERE outcome = 'running' AND process = $1");
    let running: Vec<Record> = running.bind(process).all_blocking(connection)?;
    // An estimate must not take the place of a true record that waits for another try.
    let set_aside = set_aside_calls(connection, process)?;

    for record in running.into_iter().filter(|record| !set_aside.contains(&record.id)) {
        let mut line = file::encode(&Record { outcome: Outcome::Interrupted, ..record }.into());
        line.pop();
        apply_or_set_aside(connection, process, &line)?;
    }

    // A running row is still there only if its replacement was set aside.
    connection
        .execute("DELETE FROM requests WHERE outcome = 'running' AND process = ?", [process])?;
    connection.execute("DELETE FROM reservations WHERE process = ?", [process])?;
    Ok(())
}

/// The ids of the process's calls whose settled records the store has rejected.
fn set_aside_calls(connection: &Connection, process: &str) -> QueryResult<HashSet<String>> {
    let lines = Sql::new("SELECT line FROM rejected_entries WHERE process = $1");
    let lines: Vec<Vec<u8>> = lines.bind(process).all_blocking(connection)?;
    let entries = lines.iter().filter_map(|line| file::decode(line).ok());
    let settled = entries.filter(JournalEntry::is_settled_record);
    Ok(settled.filter_map(|entry| Some(entry.record()?.id.clone())).collect())
}
