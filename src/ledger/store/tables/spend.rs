//! What a session, a key or a tag has spent, as a data folder knows it: its own calls, and what it last
//! pulled from a fleet.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};

use crate::ledger::model::budget::caps::{StoredBudget, StoredCap};
use crate::ledger::model::budget::scope::{BudgetScope, BudgetSubject};
use crate::ledger::store::error::QueryResult;
use crate::money::Usd;

/// The fleet's sums, and what this folder has recorded beyond its part in those.
const SESSION: &str = "SELECT
        coalesce(f.cost, 0) + max(0, coalesce(s.cost, 0) - coalesce(own_cost, 0)),
        coalesce(f.possibly_billed, 0) + max(0, coalesce(s.possibly_billed, 0) - coalesce(own_possibly_billed, 0)),
        coalesce(f.unpriced_requests, 0) + coalesce(s.unpriced_requests, 0) > 0,
        cap, coalesce(cap_is_granted, 0), coalesce(cap_set_at, 0), (SELECT revision FROM spend_revision)
    FROM (SELECT ?1 AS session, ?2 AS owner) LEFT JOIN sessions s USING (session, owner)
    LEFT JOIN session_budgets USING (session, owner) LEFT JOIN fleet_sessions f USING (session, owner)";

/// `None` for a key or a budget that the folder does not have.
pub fn budget(connection: &Connection, scope: &BudgetScope) -> QueryResult<Option<StoredBudget>> {
    match scope {
        BudgetScope::Session { id, owner } => of_session(connection, id, owner).map(Some),
        BudgetScope::Periodic { subject, bounds, .. } => of_period(connection, subject, *bounds),
    }
}

pub fn of_session(connection: &Connection, id: &str, owner: &str) -> QueryResult<StoredBudget> {
    let budget = connection.prepare_cached(SESSION)?.query_row([id, owner], |row| {
        let cost = Usd::from_nanos(row.get(0)?);
        Ok(StoredBudget {
            cost,
            spend: cost + Usd::from_nanos(row.get(1)?),
            has_unpriced: row.get(2)?,
            cap: StoredCap {
                usd: row.get::<_, Option<i64>>(3)?.map(Usd::from_nanos),
                is_granted: row.get(4)?,
                set_at: row.get(5)?,
            },
            revision: row.get(6)?,
        })
    });
    Ok(budget?)
}

fn of_period(
    connection: &Connection,
    subject: &BudgetSubject,
    (since, until): (Timestamp, Timestamp),
) -> QueryResult<Option<StoredBudget>> {
    let (cap, table) = match subject {
        // A revoked key's cap is nothing, since calls may still be waiting on its budget.
        BudgetSubject::Key(_) => ("iif(revoked_at IS NULL, budget, 0)", "keys"),
        BudgetSubject::Tag(_) => ("budget", "tag_budgets"),
    };
    let query = format!(
        "SELECT {cap}, (
            SELECT coalesce(sum(elsewhere + own), 0) FROM (SELECT sum(elsewhere) AS elsewhere, max(own) AS own FROM (
                SELECT name, day, 0 AS elsewhere, spend AS own FROM {kind}_days
                UNION ALL SELECT name, day, spend - own_spend, own_spend FROM fleet_{kind}_days
            ) WHERE name = ?1 AND day >= ?2 AND day < ?3 GROUP BY day)
        ), (SELECT revision FROM spend_revision) FROM {table} WHERE name = ?1",
        kind = subject.kind()
    );

    let period = (subject.name(), since.as_millisecond(), until.as_millisecond());
    let budget = connection.prepare_cached(&query)?.query_row(period, |row| {
        let usd = row.get::<_, Option<i64>>(0)?.map(Usd::from_nanos);
        Ok(StoredBudget {
            spend: Usd::from_nanos(row.get(1)?),
            cap: StoredCap { usd, ..StoredCap::default() },
            revision: row.get(2)?,
            ..StoredBudget::default()
        })
    });
    Ok(budget.optional()?)
}
