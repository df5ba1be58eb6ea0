//! The writer's own connection, and what a batch does on it.

use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::{Connection, TransactionBehavior, params, params_from_iter};

use super::caps::{self, CapChange};
use super::evidence::Sighting;
use super::local::Local;
use super::lookups::SESSION;
use super::queue::{Change, Reply};
use super::record::{Record, Session};
use super::{rows, totals};
use crate::evidence::Traits;
use crate::money::Usd;

/// `NORMAL` as for every connection. Fewer checkpoints write a busy page to the file less often.
const SETTINGS: &str =
    "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 4000";

#[derive(Debug)]
pub struct Committer {
    connection: Connection,
    process: String,
    data_dir: PathBuf,
}

impl Committer {
    pub fn open(local: &Local, process: &str) -> rusqlite::Result<Self> {
        let connection = local.plain_connection()?;
        connection.execute_batch(SETTINGS)?;
        connection.set_prepared_statement_cache_capacity(3 * rows::INSERTS.len());
        Ok(Self { connection, process: process.to_owned(), data_dir: local.data_dir.clone() })
    }

    /// All or nothing. Gives each change's reply, with all the records counted.
    pub fn commit(
        &mut self,
        changes: &[Option<Arc<Change>>],
    ) -> rusqlite::Result<Vec<Option<Reply>>> {
        if changes.iter().all(Option::is_none) {
            return Ok(Vec::new());
        }
        let all = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let records: Vec<&Record> = changes.iter().flatten().filter_map(|it| it.record()).collect();
        insert(&all, &self.process, &records)?;
        let finish = |change: &Option<Arc<Change>>| match change.as_deref() {
            Some(Change::Cap(cap)) => change_cap(&all, cap).map(|()| None),
            Some(Change::Evidence(sighting)) => add_evidence(&all, sighting).map(|()| None),
            Some(Change::AnsweredAddress(origin)) => {
                let keep = "INSERT INTO answered_addresses VALUES (?) ON CONFLICT DO NOTHING";
                all.execute(keep, [origin]).map(|_| None)
            }
            Some(Change::Record { record, tells_spend: true }) => {
                Ok(cost_of(&all, &record.session)?.map(Reply::SessionCost))
            }
            Some(Change::Reservation(reservation)) => {
                Ok(reservation.write(&all, &self.process, &self.data_dir)?.map(Reply::NoRoom))
            }
            Some(Change::Record { .. }) | None => Ok(None),
        };
        let replies = changes.iter().map(finish).collect::<Result<_, _>>()?;
        all.commit().map(|()| replies)
    }
}

/// Writing a settled record again changes nothing.
fn insert(store: &Connection, process: &str, records: &[&Record]) -> rusqlite::Result<()> {
    for records in records.chunks(rows::INSERTS.len()) {
        let cells = records.iter().flat_map(|record| rows::cells(process, record));
        store
            .prepare_cached(&rows::INSERTS[records.len() - 1])?
            .execute(params_from_iter(cells))?;
    }
    Ok(())
}

fn change_cap(
    store: &Connection,
    CapChange { session, owner, cap, may_raise }: &CapChange,
) -> rusqlite::Result<()> {
    let change = format!(
        "INSERT INTO session_budgets AS b ({}) VALUES (?, ?, ?, ?, ?, ?) {}",
        caps::COLUMNS,
        caps::MERGE
    );
    let (is_granted, raised_at) =
        (*may_raise && cap.usd.is_some(), if *may_raise { cap.set_at } else { 0 });
    store.prepare_cached(&change)?.execute(params![
        session,
        owner,
        cap.usd.map(Usd::nanos),
        is_granted,
        cap.set_at,
        raised_at
    ])?;
    // A trigger could not tell this change from one that was pulled.
    let ship = "INSERT INTO outbox (source, session, owner) SELECT 'session_budgets', ?, ? FROM membership";
    store.prepare_cached(ship)?.execute([session, owner]).map(drop)
}

fn add_evidence(
    store: &Connection,
    Sighting { session, owner, calls, findings }: &Sighting,
) -> rusqlite::Result<()> {
    let add_call = "INSERT INTO tool_calls (session, owner, id, outcome, is_shell, verifies, edits, destroys, pushes)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET outcome = excluded.outcome WHERE outcome = 'pending'";
    for call in calls {
        let (Traits { is_shell, verifies, edits, destroys, pushes, .. }, outcome) =
            (call.traits, <&str>::from(call.outcome));
        let cells = params![
            session,
            owner,
            call.id.cast_signed(),
            outcome,
            is_shell,
            verifies,
            edits,
            destroys,
            pushes
        ];
        store.prepare_cached(add_call)?.execute(cells)?;
    }
    let add_finding = "INSERT INTO findings (session, owner, id, kind) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
    for finding in findings {
        store.prepare_cached(add_finding)?.execute(params![
            session,
            owner,
            finding.id.cast_signed(),
            <&str>::from(finding.kind)
        ])?;
    }
    Ok(())
}

fn cost_of(store: &Connection, session: &Session) -> rusqlite::Result<Option<Usd>> {
    store.prepare_cached(SESSION)?.query_row([&session.id, &session.owner], |row| {
        Ok(totals::known(Usd::from_nanos(row.get(0)?), row.get::<_, i64>(1)?.unsigned_abs()))
    })
}
