//! What this process has written that is not yet known to be in the store.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use serde::Serialize;

use super::entry::JournalEntry;
use super::file::{self, LinePlace, OwnJournal};
use crate::ledger::model::record::Record;

/// How many entries are kept in memory: about 50 MB.
const MAX_IN_MEMORY: usize = 50_000;

/// The process's journal, and the entries that wait for room in it.
#[derive(Debug)]
pub struct Backlog {
    /// `None` once it is closed.
    journal: Option<OwnJournal>,
    /// What the disk would not take, oldest first.
    unjournalled: VecDeque<JournalEntry>,
    /// The latest records in the journal, for look-ups and to spare the fold their decoding.
    unfolded: VecDeque<(LinePlace, Arc<JournalEntry>)>,
    journalled: JournalPosition,
    folded: JournalPosition,
    dropped: u64,
}

/// A position in the journal, as counts of what comes before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JournalPosition {
    entries: u64,
    records: u64,
    settled_records: u64,
}

/// How this process's records are getting into the store, as `/readyz` shows it.
#[derive(Debug, Serialize)]
pub struct StoreHealth {
    pub writable: bool,
    /// In the journal or in memory, while the store cannot be written.
    pub waiting_records: u64,
    pub dropped_records: u64,
    /// Entries that the store would not take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected_records: Option<u64>,
}

impl Backlog {
    pub fn new(journal: OwnJournal) -> Self {
        Self {
            journal: Some(journal),
            unjournalled: VecDeque::new(),
            unfolded: VecDeque::new(),
            journalled: JournalPosition::default(),
            folded: JournalPosition::default(),
            dropped: 0,
        }
    }

    /// Appends `line`, the encoded `entry`, or else queues the entry in memory. False if there was
    /// room for it in neither.
    pub fn push(&mut self, entry: JournalEntry, line: &[u8]) -> bool {
        if self.unjournalled.is_empty() {
            let cause = match self.append(line) {
                Ok(place) => {
                    self.note_journalled(place, entry);
                    return true;
                }
                Err(cause) => cause,
            };
            tracing::error!(%cause, "the journal cannot be written: calls go on, and their records wait in memory");
        }
        self.keep_in_memory(entry)
    }

    /// Moves what waits in memory to the journal, as far as there is room. Gives the journal's end.
    pub fn flush(&mut self) -> JournalPosition {
        while let Some(entry) = self.unjournalled.pop_front() {
            let Ok(place) = self.append(&file::encode(&entry)) else {
                self.unjournalled.push_front(entry);
                break;
            };
            self.note_journalled(place, entry);
        }
        self.journalled
    }

    /// Notes that all before `position` is in the store, and drops those records from memory.
    pub fn note_folded(&mut self, position: JournalPosition) {
        self.folded = position;
        let later =
            usize::try_from(self.journalled.records - position.records).unwrap_or(usize::MAX);
        self.unfolded.drain(..self.unfolded.len().saturating_sub(later));
    }

    /// In the order of their places.
    pub fn unfolded(&self) -> Vec<(LinePlace, Arc<JournalEntry>)> {
        self.unfolded.clone().into()
    }

    pub fn is_empty(&self) -> bool {
        self.folded == self.journalled && self.is_all_on_disk()
    }

    pub fn is_all_on_disk(&self) -> bool {
        self.unjournalled.is_empty()
    }

    /// The newest first.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        let unfolded = self.unfolded.iter().map(|(_, entry)| &**entry);
        unfolded.chain(&self.unjournalled).filter_map(JournalEntry::record).rev()
    }

    pub fn waiting_records(&self) -> u64 {
        self.journalled.settled_records - self.folded.settled_records + self.records_in_memory()
    }

    pub fn dropped_records(&self) -> u64 {
        self.dropped
    }

    pub fn begin_new_file(&mut self) -> io::Result<()> {
        self.journal.as_mut().map_or(Ok(()), OwnJournal::begin_new_file)
    }

    /// Lets go of the journal. Gives the number of records that never got into it.
    pub fn close(&mut self) -> u64 {
        self.flush();
        self.journal = None;
        self.dropped + self.records_in_memory()
    }

    fn records_in_memory(&self) -> u64 {
        self.unjournalled.iter().filter(|entry| entry.is_settled_record()).count() as u64
    }

    fn append(&mut self, line: &[u8]) -> io::Result<LinePlace> {
        self.journal.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.append(line)
    }

    /// Advances the journal's end past `entry`. A record stays in memory until it is folded.
    fn note_journalled(&mut self, place: LinePlace, entry: JournalEntry) {
        self.journalled.entries += 1;
        if entry.record().is_none() {
            return;
        }

        self.journalled.records += 1;
        self.journalled.settled_records += u64::from(entry.is_settled_record());
        if self.unfolded.len() >= MAX_IN_MEMORY {
            self.unfolded.pop_front();
        }
        self.unfolded.push_back((place, Arc::new(entry)));
    }

    fn keep_in_memory(&mut self, entry: JournalEntry) -> bool {
        let is_spend = entry.is_settled_record()
            || matches!(
                entry,
                JournalEntry::Cap(_) | JournalEntry::Change(_) | JournalEntry::Score(_)
            );
        // The next request shows the same evidence, and a running call's record is replaced anyway.
        let limit = if is_spend { MAX_IN_MEMORY } else { MAX_IN_MEMORY / 10 };
        if self.unjournalled.len() < limit {
            self.unjournalled.push_back(entry);
            return true;
        }

        self.dropped += u64::from(is_spend);
        if is_spend && self.dropped.is_power_of_two() {
            tracing::error!(
                dropped = self.dropped,
                "the queue of records is full: spend is being lost"
            );
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::model::budget::caps::{CapChange, StoredCap};
    use crate::ledger::model::evidence::SessionEvidence;

    #[test]
    fn a_full_queue_keeps_its_oldest_counts_what_it_drops_and_spares_little_for_evidence() {
        let folder = tempfile::tempdir().unwrap();
        let mut backlog = Backlog::new(OwnJournal::create(folder.path(), "p", 0).unwrap());
        backlog.close();
        let mut evidence_kept = 0;
        for number in 0..MAX_IN_MEMORY {
            let session = number.to_string();
            let evidence = SessionEvidence {
                session: session.clone(),
                owner: String::new(),
                calls: Vec::new(),
                findings: Vec::new(),
            };
            let cap = CapChange {
                session,
                owner: String::new(),
                cap: StoredCap::default(),
                may_raise: true,
            };
            backlog.push(JournalEntry::Cap(cap), b"");
            evidence_kept += usize::from(backlog.push(JournalEntry::Evidence(evidence), b""));
        }

        let kept = &backlog.unjournalled;
        assert_eq!((kept.len(), evidence_kept, backlog.dropped_records()), (50_000, 2500, 2500));
        assert!(matches!(kept.front(), Some(JournalEntry::Cap(first)) if first.session == "0"));
    }
}
