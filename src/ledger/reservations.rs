//! Reservations in the data folder's store, by which its processes keep to one cap together.
//! A call's rows go in the transaction that writes its record, so its spend is never out of sight.

use std::path::Path;

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::key::Period;
use super::lookups::{KEY_BUDGET, SESSION};
use super::presence;
use crate::money::Usd;

/// Whose budget it is. Each period of a key is a budget of its own, so nothing has to be reset.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Session { id: String, owner: String },
    Key { name: String, period: Period, bounds: (Timestamp, Timestamp) },
}

/// All that one call has spent and reserved so far.
#[derive(Debug)]
pub struct Reservation {
    pub call: String,
    pub amount: Usd,
    /// With their caps.
    pub budgets: Vec<(Subject, Usd)>,
    /// If set, it is written only where this, the spend and other calls' amounts are under every cap.
    pub must_fit: Option<Usd>,
}

/// Why a reservation was not written.
#[derive(Debug)]
pub struct NoRoom {
    pub subject: Subject,
    pub cap: Usd,
    /// Of the calls that have ended.
    pub spend: Usd,
}

impl Reservation {
    pub(super) fn write(
        &self,
        store: &Connection,
        process: &str,
        data_dir: &Path,
    ) -> rusqlite::Result<Option<NoRoom>> {
        let mut no_room = self.lack_of_room(store)?;
        if no_room.is_some() && forget_the_dead(store, data_dir)? {
            no_room = self.lack_of_room(store)?;
        }
        // Its record may be in the same batch, and those are written first.
        let write = "INSERT OR REPLACE INTO reservations SELECT ?1, ?2, ?3, ?4
            WHERE NOT EXISTS (SELECT 1 FROM requests WHERE id = ?1 AND outcome <> 'running')";
        for (subject, _) in self.budgets.iter().filter(|_| no_room.is_none()) {
            let cells = params![self.call, subject.name(), process, self.amount.nanos()];
            store.prepare_cached(write)?.execute(cells)?;
        }
        Ok(no_room)
    }

    fn lack_of_room(&self, store: &Connection) -> rusqlite::Result<Option<NoRoom>> {
        let Some(must_fit) = self.must_fit else { return Ok(None) };
        let others =
            "SELECT coalesce(sum(amount), 0) FROM reservations WHERE budget = ? AND call <> ?";
        for (subject, cap) in &self.budgets {
            let others = store
                .prepare_cached(others)?
                .query_row([&subject.name(), &self.call], |it| it.get(0))?;
            let spend = subject.spend(store)?;
            if spend + Usd::from_nanos(others) + must_fit >= *cap {
                return Ok(Some(NoRoom { subject: subject.clone(), cap: *cap, spend }));
            }
        }
        Ok(None)
    }
}

impl Subject {
    /// No owner or key has a line break in its name.
    fn name(&self) -> String {
        match self {
            Self::Session { id, owner } => format!("session\n{owner}\n{id}"),
            Self::Key { name, bounds, .. } => format!("key\n{name}\n{}", bounds.0),
        }
    }

    fn spend(&self, store: &Connection) -> rusqlite::Result<Usd> {
        let sum = |row: &rusqlite::Row<'_>, column: &str| {
            row.get::<_, Option<i64>>(column).map(|nanos| Usd::from_nanos(nanos.unwrap_or(0)))
        };
        match self {
            Self::Session { id, owner } => store
                .prepare_cached(SESSION)?
                .query_row([id, owner], |row| Ok(sum(row, "cost")? + sum(row, "possibly_billed")?)),
            Self::Key { name, bounds: (since, until), .. } => {
                let period = params![name, since.as_millisecond(), until.as_millisecond()];
                let mut budget = store.prepare_cached(KEY_BUDGET)?;
                budget.query_map(period, |row| sum(row, "spend"))?.sum()
            }
        }
    }
}

/// Settles what dead processes left running, and frees what they had reserved. True if there were any.
fn forget_the_dead(store: &Connection, data_dir: &Path) -> rusqlite::Result<bool> {
    let mut processes = store.prepare_cached("SELECT DISTINCT process FROM reservations")?;
    let mut dead: Vec<String> =
        processes.query_map([], |it| it.get(0))?.collect::<Result<_, _>>()?;
    dead.retain(|process| presence::is_dead(data_dir, process));
    for process in &dead {
        store.execute(&super::rows::interrupt_running(), [process])?;
        store.execute("DELETE FROM reservations WHERE process = ?", [process])?;
    }
    Ok(!dead.is_empty())
}
