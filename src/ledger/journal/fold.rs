//! Folds the data folder's journals into its store, and settles what dead processes left behind.

use std::collections::HashMap;
use std::path::Path;
use std::slice;

use rusqlite::{Connection, TransactionBehavior};

use super::apply::Applier;
use super::entry::JournalEntry;
use super::file::{self, Journal};
use crate::ledger::model::record::{Outcome, Record};
use crate::ledger::store::error::{QueryError, QueryResult};
use crate::ledger::store::process_lock;
use crate::ledger::store::sql::Sql;

/// Of one journal in one transaction: about a thousand records. Other writers wait meanwhile.
const MAX_CHUNK_LEN: u64 = 1 << 20;

/// What one transaction came to.
#[derive(Debug)]
pub struct Folded<T> {
    /// Some journal was too long to be folded at once.
    pub has_more: bool,
    /// What the rest of the transaction gave.
    pub value: T,
}

/// Folds a chunk of each journal, and then does `rest`, in one transaction.
pub fn fold_and<T>(
    connection: &mut Connection,
    data_dir: &Path,
    rest: impl Fn(&Connection) -> QueryResult<T>,
) -> QueryResult<Folded<T>> {
    match transact(connection, data_dir, FoldMode::Batches, &rest) {
        Err(error) if error.blames_rows() => {
            transact(connection, data_dir, FoldMode::OneByOne, &rest)
        }
        folded => folded,
    }
}

/// Brings the store up to date with all journals, and settles the calls of dead processes as
/// interrupted. It writes nothing where there is nothing to do.
pub fn catch_up(connection: &mut Connection, data_dir: &Path) -> QueryResult<()> {
    // Before the fold, so that all that the dead have written is folded.
    let mut dead = dead_processes(connection, data_dir)?;
    let offsets = offsets(connection)?;
    let journals = Journal::all(data_dir)?;
    let is_due =
        |it: &Journal| it.is_closed || it.len > offsets.get(&it.name).copied().unwrap_or(0);
    let mut has_more = journals.iter().any(is_due);
    dead.extend(
        journals
            .iter()
            .map(Journal::process)
            .filter(|it| process_lock::is_dead(data_dir, it))
            .map(str::to_owned),
    );

    while has_more {
        has_more = fold_and(connection, data_dir, |_| Ok(()))?.has_more;
    }
    for process in dead {
        let all = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        interrupt(&all, &process)?;
        all.commit()?;
    }
    Ok(())
}

/// Whether some journal has entries that the store lacks.
pub fn is_behind(connection: &Connection, data_dir: &Path) -> QueryResult<bool> {
    let offsets = offsets(connection)?;
    let journals = Journal::all(data_dir)?;
    Ok(journals.iter().any(|it| it.len > offsets.get(&it.name).copied().unwrap_or(0)))
}

/// How many entries are set aside, because they were damaged or the store would not take them.
pub fn rejected_entries(connection: &Connection) -> QueryResult<u64> {
    let mut count = connection.prepare_cached("SELECT count(*) FROM rejected_entries")?;
    Ok(count.query_row([], |row| row.get::<_, u32>(0))?.into())
}

/// Gives the entries that were set aside another try.
pub fn retry_rejected(connection: &mut Connection) -> QueryResult<()> {
    let all = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let rejected = Sql::new("DELETE FROM rejected_entries RETURNING process, line");
    for (process, line) in rejected.all_blocking::<(String, Vec<u8>)>(&all)? {
        apply_or_set_aside(&all, &process, &line)?;
    }
    Ok(all.commit()?)
}

/// Those that have left a running call or a reservation in the store.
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
    let all = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let entries: Vec<JournalEntry> = records.into_iter().map(JournalEntry::from).collect();
    Applier::new(&all)?.apply(process, &entries)?;
    Ok(all.commit()?)
}

#[derive(Clone, Copy, Debug)]
enum FoldMode {
    Batches,
    /// Slower, but an entry that is rejected does not take the others with it.
    OneByOne,
}

fn transact<T>(
    connection: &mut Connection,
    data_dir: &Path,
    pace: FoldMode,
    rest: impl Fn(&Connection) -> QueryResult<T>,
) -> QueryResult<Folded<T>> {
    // The journals are listed under the store's lock. So a journal that is found has not lost its offset.
    let all = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut offsets = offsets(&all)?;

    let mut has_more = false;
    let mut finished = Vec::new();
    for journal in Journal::all(data_dir)? {
        let start = offsets.remove(&journal.name).unwrap_or(0);
        let chunk = journal.read(start, MAX_CHUNK_LEN)?;
        if chunk.end > start {
            apply_lines(&all, journal.process(), &chunk.lines, pace)?;
            let note = "INSERT OR REPLACE INTO journals (name, folded) VALUES (?, ?)";
            all.prepare_cached(note)?.execute((&journal.name, chunk.end.cast_signed()))?;
        }
        has_more |= chunk.has_more;
        if journal.is_closed && !chunk.has_more {
            finished.push(journal);
        }
    }
    for deleted in offsets.keys() {
        all.execute("DELETE FROM journals WHERE name = ?", [deleted])?;
    }

    let value = rest(&all)?;
    all.commit()?;
    finished.into_iter().for_each(Journal::delete);
    Ok(Folded { has_more, value })
}

/// How far each journal is folded.
fn offsets(connection: &Connection) -> QueryResult<HashMap<String, u64>> {
    let offsets =
        Sql::new("SELECT name, folded FROM journals").all_blocking::<(String, i64)>(connection)?;
    Ok(offsets.into_iter().map(|(name, offset)| (name, offset.unsigned_abs())).collect())
}

fn apply_lines(
    connection: &Connection,
    process: &str,
    lines: &[Vec<u8>],
    pace: FoldMode,
) -> QueryResult<()> {
    match pace {
        FoldMode::Batches => {
            let entries: Result<Vec<_>, _> = lines.iter().map(|line| file::decode(line)).collect();
            Applier::new(connection)?.apply(process, &entries.map_err(QueryError::decode)?)
        }
        FoldMode::OneByOne => {
            lines.iter().try_for_each(|line| apply_or_set_aside(connection, process, line))
        }
    }
}

fn apply_or_set_aside(connection: &Connection, process: &str, line: &[u8]) -> QueryResult<()> {
    connection.execute_batch("SAVEPOINT entry")?;
    let entry = file::decode(line).map_err(QueryError::decode);
    match entry.and_then(|entry| Applier::new(connection)?.apply(process, slice::from_ref(&entry)))
    {
        Err(cause) if cause.blames_rows() => {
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
fn interrupt(connection: &Connection, process: &str) -> QueryResult<()> {
    let running = Sql::new("SELECT * FROM requests WHERE outcome = 'running' AND process = $1");
    for record in running.bind(process).all_blocking::<Record>(connection)? {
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
