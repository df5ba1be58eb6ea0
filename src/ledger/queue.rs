//! What waits to be written. Entries leave only once they are in the store.

use std::collections::VecDeque;
use std::sync::Arc;
use std::{iter, mem};

use serde::Serialize;
use tokio::sync::oneshot;

use super::caps::CapChange;
use super::evidence::Sighting;
use super::record::{Outcome, Record};
use super::reservations::{NoRoom, Reservation};
use crate::money::Usd;

/// How many records wait for a store that cannot be written: about 50 MB.
const MAX_WAITING: usize = 50_000;

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly all are records")]
pub enum Change {
    Record {
        record: Record,
        /// Its call waits to hear what its session has cost.
        tells_spend: bool,
    },
    Cap(CapChange),
    Reservation(Reservation),
    Evidence(Sighting),
    AnsweredAddress(String),
}

/// What a change's caller hears once it is written.
#[derive(Debug)]
pub enum Reply {
    SessionCost(Usd),
    NoRoom(NoRoom),
}

#[derive(Debug, Default)]
pub struct Queue {
    entries: VecDeque<Entry>,
    is_failing: bool,
    pub is_closing: bool,
    dropped: u64,
}

/// A change, someone who waits until all before it is written, or both.
#[derive(Debug)]
struct Entry {
    change: Option<Arc<Change>>,
    written: Option<oneshot::Sender<Option<Reply>>>,
}

#[derive(Debug, Serialize)]
pub struct Health {
    pub writable: bool,
    pub waiting_records: usize,
    pub dropped_records: u64,
}

impl Change {
    pub fn record(&self) -> Option<&Record> {
        if let Self::Record { record, .. } = self { Some(record) } else { None }
    }

    /// A running call's record and its reservation are replaced anyway.
    fn is_final(&self) -> bool {
        !matches!(self, Self::Reservation(_))
            && self.record().is_none_or(|record| record.outcome != Outcome::Running)
    }
}

impl Queue {
    pub fn push(
        &mut self,
        change: Option<Change>,
        written: Option<oneshot::Sender<Option<Reply>>>,
    ) {
        let is_final = change.as_ref().is_some_and(Change::is_final);
        // Nobody waits for a store that is known to fail, and only what counts takes up room.
        if self.is_failing && !is_final {
            return;
        }
        // Spend matters more than evidence does.
        if matches!(change, Some(Change::Evidence(_))) && self.entries.len() >= MAX_WAITING / 10 {
            return;
        }
        if self.entries.len() < MAX_WAITING {
            let written = written.filter(|_| !self.is_failing);
            self.entries.push_back(Entry { change: change.map(Arc::new), written });
        } else if is_final {
            self.dropped += 1;
            if self.dropped.is_power_of_two() {
                tracing::error!(
                    dropped = self.dropped,
                    "the queue of records is full: spend is being lost"
                );
            }
        }
    }

    /// The changes of the entries that the next write covers.
    pub fn batch(&self, max_size: usize) -> Vec<Option<Arc<Change>>> {
        self.entries.iter().take(max_size).map(|entry| entry.change.clone()).collect()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn finish_batch(&mut self, size: usize, result: rusqlite::Result<Vec<Option<Reply>>>) {
        let was_failing = mem::replace(&mut self.is_failing, result.is_err());
        match result {
            Ok(replies) => {
                if was_failing {
                    tracing::info!(dropped = self.dropped, "the store can be written again");
                }
                let entries = self
                    .entries
                    .drain(..size)
                    .zip(replies.into_iter().chain(iter::repeat_with(|| None)));
                for (written, reply) in
                    entries.filter_map(|(entry, reply)| Some((entry.written?, reply)))
                {
                    // Its call may have stopped waiting.
                    let _ = written.send(reply);
                }
            }
            Err(cause) if !was_failing => {
                tracing::error!(%cause, "the store cannot be written: calls go on, and their records wait in memory");
                self.entries.iter_mut().for_each(|entry| entry.written = None);
            }
            Err(_) => {}
        }
    }

    /// Looks through the records, the newest first.
    pub fn find<T>(&self, read: impl FnMut(&Record) -> Option<T>) -> Option<T> {
        self.changes().rev().filter_map(Change::record).find_map(read)
    }

    pub fn health(&self) -> Health {
        let waiting_records =
            self.changes().filter(|it| it.record().is_some() && it.is_final()).count();
        Health { writable: !self.is_failing, waiting_records, dropped_records: self.dropped }
    }

    fn changes(&self) -> impl DoubleEndedIterator<Item = &Change> {
        self.entries.iter().filter_map(|entry| entry.change.as_deref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::StoredCap;

    #[test]
    fn a_full_queue_keeps_its_oldest_counts_what_it_drops_and_spares_little_for_evidence() {
        let mut queue = Queue::default();
        queue.finish_batch(0, Err(rusqlite::Error::InvalidQuery));
        for number in 0..MAX_WAITING {
            let (session, owner) = (number.to_string(), String::new());
            let (calls, findings) = Default::default();
            let sighting =
                Sighting { session: session.clone(), owner: owner.clone(), calls, findings };
            let cap = CapChange { session, owner, cap: StoredCap::default(), may_raise: true };
            queue.push(Some(Change::Cap(cap)), None);
            queue.push(Some(Change::Evidence(sighting)), None);
        }

        let evidence = queue.changes().filter(|it| matches!(it, Change::Evidence(_))).count();
        assert_eq!((queue.len(), evidence, queue.health().dropped_records), (50_000, 2500, 2500));
        assert!(matches!(queue.changes().next(), Some(Change::Cap(first)) if first.session == "0"));
    }
}
