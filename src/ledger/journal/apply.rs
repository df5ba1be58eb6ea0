//! What each kind of entry does to the store. The caller holds the transaction.

use std::sync::Arc;

use rusqlite::{Connection, Params, params, params_from_iter};

use super::entry::JournalEntry;
use super::pacer::Pacer;
use crate::ledger::model::accounting::Contribution;
use crate::ledger::model::budget::caps::CapChange;
use crate::ledger::model::change::Change;
use crate::ledger::model::evidence::SessionEvidence;
use crate::ledger::model::record::Record;
use crate::ledger::model::row_change;
use crate::ledger::model::score::ScoreChange;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::tables::{caps, changes, records, scores, sums};
use crate::money::Usd;

/// Applies journal entries to the store, within one transaction.
pub struct Applier<'c> {
    connection: &'c Connection,
    pacer: &'c Pacer,
    /// The folder is a node's, so each new row must be named in its outbox.
    is_node: bool,
}

impl<'c> Applier<'c> {
    pub fn new(connection: &'c Connection, pacer: &'c Pacer) -> QueryResult<Self> {
        let is_node = connection.prepare_cached("SELECT 1 FROM membership")?.exists([])?;
        Ok(Self { connection, pacer, is_node })
    }

    /// `process` is the one that wrote the entries. Applying one twice changes nothing.
    pub fn apply(&self, process: &str, entries: &[Arc<JournalEntry>]) -> QueryResult<()> {
        for entry in entries {
            match &**entry {
                // Added together below, so that each row of sums is written once.
                JournalEntry::Record { .. } => {}
                JournalEntry::Cap(change) => self.change_cap(change)?,
                JournalEntry::Change(change) => self.log_change(change)?,
                JournalEntry::Score(change) => self.change_score(change)?,
                JournalEntry::Evidence(evidence) => self.add_evidence(evidence)?,
                JournalEntry::AnsweredAddress(origin) => {
                    self.execute("INSERT OR IGNORE INTO answered_addresses VALUES (?)", [origin])?;
                }
            }
        }

        let records: Vec<_> = entries.iter().filter_map(|entry| entry.record()).collect();
        self.add_records(process, &records)
    }

    /// Inserts records, and adds the settled ones to the sums. A later record replaces a running
    /// call's row; a settled row is never replaced.
    fn add_records(&self, process: &str, records: &[&Record]) -> QueryResult<()> {
        let Some(first) = records.first() else { return Ok(()) };
        let cells = records::cells(process, first);
        let mut insert = self.connection.prepare_cached(&format!(
            "INSERT INTO requests ({}) VALUES ({}) ON CONFLICT DO NOTHING",
            records::columns(&cells),
            vec!["?"; cells.len()].join(", ")
        ))?;
        let has_reservations =
            self.connection.prepare_cached("SELECT 1 FROM reservations")?.exists([])?;

        let mut contributions = Vec::with_capacity(records.len());
        for record in records {
            self.pacer.step();
            let cells = records::cells(process, record);
            let mut insert =
                || insert.execute(params_from_iter(cells.iter().map(|(_, cell)| cell)));
            let delete_running = "DELETE FROM requests WHERE id = ? AND outcome = 'running'";
            // On a conflict, only a checkpoint makes way for the second insert.
            let is_new =
                insert()? == 1 || (self.execute(delete_running, [&record.id])? && insert()? == 1);
            if !is_new {
                continue;
            }

            self.queue_in_outbox(
                "INSERT INTO outbox (source, id) VALUES ('requests', ?)",
                [&record.id],
            )?;
            if let Some(contribution) = Contribution::of(record) {
                contributions.push(contribution);
                if has_reservations {
                    self.execute("DELETE FROM reservations WHERE call = ?", [&record.id])?;
                }
            }
        }

        let contributions = contributions.iter().inspect(|_| self.pacer.step());
        let changes = row_change::merged(contributions.flat_map(Contribution::changes));
        sums::merge_into_sqlite(self.connection, &changes, || self.pacer.step())
    }

    fn change_cap(&self, change: &CapChange) -> QueryResult<()> {
        let CapChange { session, owner, cap, may_raise } = change;
        let is_granted = *may_raise && cap.usd.is_some();
        let raised_at = if *may_raise { cap.set_at } else { 0 };

        let upsert = format!(
            "INSERT INTO session_budgets AS b ({}) VALUES (?, ?, ?, ?, ?, ?) {}",
            caps::COLUMNS,
            caps::MERGE
        );
        let usd = cap.usd.map(Usd::nanos);
        self.execute(&upsert, params![session, owner, usd, is_granted, cap.set_at, raised_at])?;
        self.queue_in_outbox(
            "INSERT INTO outbox (source, session, owner) VALUES ('session_budgets', ?, ?)",
            [session, owner],
        )
    }

    fn log_change(&self, change: &Change) -> QueryResult<()> {
        changes::insert(change).execute_blocking(self.connection)?;
        self.queue_in_outbox("INSERT INTO outbox (source, id) VALUES ('changes', ?)", [&change.id])
    }

    fn change_score(&self, change: &ScoreChange) -> QueryResult<()> {
        let ScoreChange { session, owner, score, set_at } = change;
        let upsert = format!(
            "INSERT INTO scores AS b ({}) VALUES (?, ?, ?, ?) {}",
            scores::COLUMNS,
            scores::MERGE
        );
        let score = score.map(|score| score.value().to_string());
        self.execute(&upsert, params![session, owner, score, set_at])?;
        self.queue_in_outbox(
            "INSERT INTO outbox (source, session, owner) VALUES ('scores', ?, ?)",
            [session, owner],
        )
    }

    fn add_evidence(&self, evidence: &SessionEvidence) -> QueryResult<()> {
        let SessionEvidence { session, owner, calls, findings } = evidence;
        let to_outbox = "INSERT INTO outbox (source, session, owner, id) VALUES (?, ?, ?, ?)";

        let add_call = "INSERT INTO tool_calls (session, owner, id, outcome, is_shell, verifies, edits, destroys, pushes)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET outcome = excluded.outcome WHERE outcome = 'pending'";
        for call in calls {
            let id = call.id.cast_signed();
            let cells = params![
                session,
                owner,
                id,
                call.outcome,
                call.is_shell,
                call.verifies,
                call.edits,
                call.destroys,
                call.pushes
            ];
            if self.execute(add_call, cells)? {
                self.queue_in_outbox(to_outbox, ("tool_calls", session, owner, id))?;
            }
        }

        let add_finding =
            "INSERT OR IGNORE INTO findings (session, owner, id, kind) VALUES (?, ?, ?, ?)";
        for finding in findings {
            let id = finding.id.cast_signed();
            if self.execute(add_finding, (session, owner, id, &finding.kind))? {
                self.queue_in_outbox(to_outbox, ("findings", session, owner, id))?;
            }
        }
        Ok(())
    }

    fn queue_in_outbox(&self, insert: &str, key: impl Params) -> QueryResult<()> {
        if self.is_node {
            self.execute(insert, key)?;
        }
        Ok(())
    }

    /// True if it changed a row.
    fn execute(&self, statement: &str, parameters: impl Params) -> QueryResult<bool> {
        Ok(self.connection.prepare_cached(statement)?.execute(parameters)? > 0)
    }
}
