//! Erases a key's owner from a store, and keeps the amounts under no name.
//!
//! Records of that owner can still arrive afterwards, from calls in flight and from nodes that were
//! away. So a [`Tombstone`] stays, by which each gateway erases what it brings late.

use std::collections::BTreeSet;
use std::io;

use jiff::Timestamp;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::ledger::model::accounting::TotalsRow;
use crate::ledger::model::change::Change;
use crate::ledger::model::labels::{self, Tags};
use crate::ledger::model::owner::FORGOTTEN;
use crate::ledger::model::row_change;
use crate::ledger::model::totals::Totals;
use crate::ledger::store::database::{Store, Transaction};
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::Sql;
use crate::ledger::store::tables::changes;

/// Takes the name `$1` off records, and gives them [`FORGOTTEN`] as `$2`. A running call's record
/// is about to be replaced, and is erased then.
pub(super) const ERASE_RECORDS: &str =
    "UPDATE requests SET owner = $2, session = $2, tags = '{}', fingerprint = NULL, subagent = NULL,
        response_id = NULL, stopped_by = NULL WHERE owner = $1 AND outcome <> 'running'";

/// Each is run with the same parameters.
const IN_EITHER: [&str; 9] = [
    ERASE_RECORDS,
    "DELETE FROM sessions WHERE owner = $1",
    "DELETE FROM session_budgets WHERE owner = $1",
    "DELETE FROM scores WHERE owner = $1",
    "DELETE FROM tool_calls WHERE owner = $1",
    "DELETE FROM findings WHERE owner = $1",
    "DELETE FROM key_days WHERE name = $1",
    "DELETE FROM changes WHERE owner = $1",
    "UPDATE changes SET name = $2, old_terms = '{}', new_terms = '{}' WHERE kind = 'key' AND name = $1",
];
const IN_POSTGRES: [&str; 1] = ["DELETE FROM shares WHERE owner = $1"];
const IN_SQLITE: [&str; 5] = [
    r#"DELETE FROM rejected_entries WHERE instr(CAST(line AS TEXT), '"owner":' || json_quote($1)) > 0"#,
    "DELETE FROM fleet_sessions WHERE owner = $1",
    "DELETE FROM fleet_links WHERE owner = $1",
    "DELETE FROM fleet_key_days WHERE name = $1",
    "DELETE FROM pruned_totals WHERE addend ->> 'owner' = $1",
];

/// What is left of a forgotten key: enough to know its name again, and not to tell it.
#[derive(Clone, Debug)]
pub struct Tombstone {
    pub id: String,
    pub at: Timestamp,
    name_hash: String,
}

impl Tombstone {
    pub fn is_of(&self, name: &str) -> bool {
        self.name_hash == name_hash(&self.id, name)
    }
}

/// Erases the key and all of its owner's. `change` goes into the log. Gives the number of calls
/// whose amounts now stand under no name.
pub async fn forget(store: &Store, name: &str, change: &Change) -> QueryResult<u64> {
    let mut transaction = store.begin_correction().await?;
    let tombstone =
        Sql::new("INSERT INTO forgotten (id, name_hash, forgotten_at) VALUES ($1, $2, $3)");
    let tombstone = tombstone.bind(&change.id).bind(&name_hash(&change.id, name)).bind(change.at);
    tombstone.execute(&mut transaction).await?;
    changes::insert(change).execute(&mut transaction).await?;

    // Nodes pull no deletion, and the secrets must not come to life under a new key of this name.
    let secrets = Sql::new("UPDATE key_secrets SET name = $2, retired_at = 0 WHERE name = $1");
    secrets.bind(name).bind(FORGOTTEN).execute(&mut transaction).await?;
    erase_in(store, transaction, name, Timestamp::MAX).await
}

/// Erases what has arrived since, if the name is no new key's.
pub async fn erase(store: &Store, name: &str, tombstone: &Tombstone) -> QueryResult<()> {
    erase_in(store, store.begin_correction().await?, name, tombstone.at).await.map(drop)
}

/// Rewrites a SQLite file, whose free pages and log still hold what was deleted.
pub async fn scrub(store: &Store) -> QueryResult<()> {
    let Store::Sqlite(pool) = store else { return Ok(()) };
    pool.execute_batch("VACUUM").await?;
    let checkpoint: Row = Sql::new("PRAGMA wal_checkpoint(TRUNCATE)").one(store).await?;
    if checkpoint.flag("busy")? {
        return Err(io::Error::other("a reader is using its log").into());
    }
    Ok(())
}

/// The tombstones that no gateway on this data folder has finished with.
pub async fn open_tombstones(folder: &Store) -> QueryResult<Vec<Tombstone>> {
    Sql::new("SELECT * FROM forgotten WHERE is_erased = 0").all(folder).await
}

pub async fn close_tombstone(folder: &Store, tombstone: &Tombstone) -> QueryResult<()> {
    let close = Sql::new("UPDATE forgotten SET is_erased = 1 WHERE id = $1");
    close.bind(&tombstone.id).execute(folder).await.map(drop)
}

/// The name behind the tombstone, if the data folder has a trace of it.
pub async fn find_name(folder: &Store, tombstone: &Tombstone) -> QueryResult<Option<String>> {
    let names = "SELECT name FROM keys WHERE created_at <= $1 UNION SELECT name FROM key_days
        UNION SELECT name FROM fleet_key_days";
    let names: Vec<String> = Sql::new(names).bind(tombstone.at).all(folder).await?;
    Ok(names.into_iter().find(|name| tombstone.is_of(name)))
}

async fn erase_in(
    store: &Store,
    mut transaction: Transaction,
    name: &str,
    created_until: Timestamp,
) -> QueryResult<u64> {
    let key = Sql::new("DELETE FROM keys WHERE name = $1 AND created_at <= $2 RETURNING tags");
    let keys: Vec<Row> = key.bind(name).bind(created_until).all(&mut transaction).await?;
    let rows = Sql::new("DELETE FROM totals WHERE owner = $1 RETURNING *").bind(name);
    let rows: Vec<ErasedTotals> = rows.all(&mut transaction).await?;
    let changes = rows.iter().map(|it| it.without_owner().forgotten());
    transaction.correct_sums(row_change::merged(changes)).await?;

    let of_its_own = if store.is_postgres() { &IN_POSTGRES[..] } else { &IN_SQLITE[..] };
    for statement in IN_EITHER.iter().chain(of_its_own) {
        Sql::new(*statement).bind(name).bind(FORGOTTEN).execute(&mut transaction).await?;
    }
    // An alert's id is a list that starts with its owner.
    let alerts = format!("DELETE FROM alerts WHERE {}(id, $1) = 1", store.position_function());
    Sql::new(alerts).bind(&format!("[{},", json!(name))).execute(&mut transaction).await?;

    let mut tags: BTreeSet<String> = rows.iter().flat_map(|it| labels::each(&it.tags)).collect();
    for key in keys {
        tags.extend(labels::each(&key.json("tags")?));
    }
    erase_unshared_tags(tags, &mut transaction).await?;

    transaction.commit().await?;
    Ok(rows.iter().map(|it| it.totals.requests).sum())
}

/// A tag that others have used, or that has a budget, keeps its spend: forgetting is no refund.
pub(super) async fn erase_unshared_tags(
    tags: BTreeSet<String>,
    transaction: &mut Transaction,
) -> QueryResult<()> {
    if tags.is_empty() {
        return Ok(());
    }
    let keep_used = |tags: &mut BTreeSet<String>, row: Row| {
        for tag in labels::each(&row.json("tags")?) {
            tags.remove(&tag);
        }
        Ok(())
    };
    let in_use = Sql::new("SELECT tags FROM totals UNION SELECT tags FROM keys");
    for tag in in_use.fold(&mut *transaction, tags, keep_used).await? {
        let delete = "DELETE FROM tag_days WHERE name = $1
            AND name NOT IN (SELECT name FROM tag_budgets WHERE budget IS NOT NULL)";
        Sql::new(delete).bind(&tag).execute(&mut *transaction).await?;
    }
    Ok(())
}

fn name_hash(salt: &str, name: &str) -> String {
    hex::encode(Sha256::new().chain_update(salt).chain_update(name).finalize())
}

/// A row that was deleted from `totals`.
struct ErasedTotals {
    quarter: i64,
    model: String,
    upstream: String,
    tags: Tags,
    totals: Totals,
}

impl ErasedTotals {
    fn without_owner(&self) -> TotalsRow<'_> {
        let Self { quarter, model, upstream, totals, .. } = self;
        TotalsRow { quarter: *quarter, model, upstream, totals: *totals }
    }
}

impl FromRow for ErasedTotals {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            quarter: row.get("quarter")?,
            model: row.get("model")?,
            upstream: row.get("upstream")?,
            tags: row.json("tags")?,
            totals: Totals::from_row(row)?,
        })
    }
}

impl FromRow for Tombstone {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            id: row.get("id")?,
            at: row.time("forgotten_at")?,
            name_hash: row.get("name_hash")?,
        })
    }
}
