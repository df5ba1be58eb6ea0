//! How a data folder becomes a node's, and brings along what it has.

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sqlx::PgConnection;

use super::pushed_tables::{self, PushedTable};
use crate::ledger::model::accounting::QUARTER;
use crate::ledger::queries;
use crate::ledger::store::data_folder::DataFolder;
use crate::ledger::store::error::{QueryError, QueryResult};
use crate::ledger::store::postgres::with_timeout;
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::Sql;
use crate::ledger::store::tables::sums::{RECORDS, sum_columns};

/// The folder's row in `membership`: its node id, and how far it has shipped and pulled.
pub struct Membership {
    pub node: String,
    pub joined_at: Timestamp,
    pub shipped: i64,
    pub cursor: Option<String>,
}

impl FromRow for Membership {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            node: row.get("node")?,
            joined_at: row.time("joined_at")?,
            shipped: row.get("shipped")?,
            cursor: row.get("cursor")?,
        })
    }
}

pub async fn membership(folder: &DataFolder) -> QueryResult<Option<Membership>> {
    Sql::new("SELECT * FROM membership").optional(folder).await
}

/// From now on, what is written also goes into the outbox. Copies of one folder are one node, so
/// that the history which they share counts once.
pub async fn enrol(folder: &DataFolder) -> QueryResult<Membership> {
    let node = hex::encode(&Sha256::digest(folder.store().salt().await?)[..8]);
    let enrol = "INSERT INTO membership (node, joined_at) SELECT $1, $2 WHERE NOT EXISTS (SELECT 1 FROM membership)";
    Sql::new(enrol).bind(&node).bind(Timestamp::now()).execute(folder).await?;
    membership(folder).await?.ok_or(QueryError::NoRow)
}

/// Undoes [`enrol`]. Only for a folder that Postgres does not know, since a node queues its history
/// only once.
pub async fn withdraw(folder: &DataFolder) -> QueryResult<()> {
    folder.pool.execute_batch("DELETE FROM membership; DELETE FROM outbox").await
}

/// The last entry that Postgres has had from this node, if it knows the node.
pub async fn received(node: &str, postgres: &mut PgConnection) -> QueryResult<Option<i64>> {
    with_timeout(
        Sql::new("SELECT received FROM nodes WHERE node = $1").bind(node).optional(postgres),
    )
    .await
}

/// Checks what Postgres has of this node, queues what it lacks, and returns the fleet's salt. It
/// runs on each new connection, since the database may be a new one, or restored from a backup.
pub async fn handshake(
    folder: &DataFolder,
    postgres: &mut PgConnection,
) -> QueryResult<(Membership, Vec<u8>)> {
    let Membership { node, shipped, .. } = membership(folder).await?.ok_or(QueryError::NoRow)?;
    let received = received(&node, postgres).await?;

    let offer = Sql::new("UPDATE store SET nodes_salt = $1 WHERE nodes_salt IS NULL");
    with_timeout(offer.bind(&folder.store().salt().await?[..]).execute(&mut *postgres)).await?;
    let salt: Vec<u8> =
        with_timeout(Sql::new("SELECT nodes_salt FROM store").one(&mut *postgres)).await?;

    // Naming the node in Postgres comes last, so that a handshake that fails can be withdrawn from.
    if received < Some(shipped) {
        push_keys(folder, &node, postgres).await?;
        queue_history(folder, &node, received.is_none(), postgres).await?;
        let note = "INSERT INTO nodes (node, received) VALUES ($1, $2) ON CONFLICT (node) DO UPDATE SET received = $2";
        with_timeout(Sql::new(note).bind(&node).bind(shipped).execute(&mut *postgres)).await?;
    }

    Sql::new("UPDATE store SET salt = $1 WHERE salt <> $1").bind(&salt[..]).execute(folder).await?;
    Ok((membership(folder).await?.ok_or(QueryError::NoRow)?, salt))
}

async fn push_keys(
    folder: &DataFolder,
    node: &str,
    postgres: &mut PgConnection,
) -> QueryResult<()> {
    // A revoked key's secrets must not come to life under a fleet's key of the same name.
    let prepare = "INSERT OR IGNORE INTO key_salts SELECT salt FROM store WHERE EXISTS (SELECT 1 FROM key_secrets);
        UPDATE key_secrets SET retired_at = 0 WHERE name IN (SELECT name FROM keys WHERE revoked_at IS NOT NULL)";
    folder.pool.execute_batch(prepare).await?;

    let keys = "SELECT name || ' ' || created_at FROM keys";
    let fleet_keys: Vec<String> = with_timeout(Sql::new(keys).all(&mut *postgres)).await?;
    for ours in
        Sql::new(keys).all::<String>(folder).await?.iter().filter(|it| !fleet_keys.contains(it))
    {
        let name = |key: &str| key.split(' ').next().unwrap_or_default().to_owned();
        if fleet_keys.iter().any(|theirs| name(theirs) == name(ours)) {
            tracing::warn!(
                key = name(ours),
                "the fleet has a key of this name too: both secrets work, on the fleet's terms"
            );
        }
    }

    for table in &pushed_tables::KEYS_AND_BUDGETS {
        table.send(table.name, folder, node, postgres).await?;
    }
    Ok(())
}

/// Queues all that the folder has, and forgets what it had pulled.
async fn queue_history(
    folder: &DataFolder,
    node: &str,
    is_new: bool,
    postgres: &mut PgConnection,
) -> QueryResult<()> {
    let pruned_there: i64 =
        with_timeout(Sql::new("SELECT pruned_before FROM store").one(&mut *postgres)).await?;

    let mut queued = 0;
    for PushedTable { name: table, key, .. } in &pushed_tables::OUTBOX {
        let which = match *table {
            "pruned_totals" if is_new => {
                compute_pruned_totals(folder).await.map(|()| String::new())?
            }
            // It may have had these and pruned them, so they would count twice.
            "requests" if !is_new => format!("WHERE started_at >= {pruned_there}"),
            "session_budgets" => "WHERE cap_set_at > 0".to_owned(),
            "findings" => "ORDER BY rowid".to_owned(),
            _ => String::new(),
        };
        let queue = format!(
            "INSERT INTO outbox (source, {key}) SELECT '{table}', {key} FROM {table} {which}"
        );
        queued += Sql::new(queue).execute(folder).await?;
    }

    if is_new {
        let mark = Sql::new("UPDATE store SET pruned_before = $1 WHERE pruned_before < $1");
        with_timeout(mark.bind(queries::pruned_before(&folder.store()).await?).execute(postgres))
            .await?;
    }

    let forget =
        "DELETE FROM fleet_sessions; DELETE FROM fleet_key_days; DELETE FROM fleet_tag_days;
        DELETE FROM fleet_links;
        UPDATE membership SET cursor = '' WHERE cursor IS NOT NULL";
    folder.pool.execute_batch(forget).await?;

    let message = if is_new {
        "joined the fleet"
    } else {
        "Postgres has lost records, so this node sends its own again"
    };
    tracing::info!(node, queued, "{message}");
    Ok(())
}

/// Totals lack what budgets were charged for calls without a price. So what a session was charged
/// beyond its totals and its remaining records is shared equally among its pruned unpriced calls.
const SHARE_STAND_INS: &str = "WITH charged AS (SELECT session, owner, sum(amount) AS amount FROM (
        SELECT session, owner, possibly_billed AS amount FROM sessions
        UNION ALL SELECT session, owner, -possibly_billed FROM totals
        UNION ALL SELECT session, owner, -stand_in FROM requests WHERE outcome <> 'running'
    ) GROUP BY 1, 2 HAVING sum(amount) > 0),
    unpriced AS (SELECT id, addend ->> 'session' AS session, addend ->> 'owner' AS owner,
        addend ->> 'unpriced_requests' AS calls FROM pruned_totals WHERE calls > 0),
    shares AS (SELECT id, CAST(amount * calls / sum(calls) OVER (PARTITION BY session, owner) AS integer) AS share
        FROM unpriced JOIN charged USING (session, owner))
    UPDATE pruned_totals SET addend = json_patch(addend, json_object('stand_in', share))
    FROM shares WHERE shares.id = pruned_totals.id";

/// Fills `pruned_totals` with the part of the totals whose records have been pruned.
async fn compute_pruned_totals(folder: &DataFolder) -> QueryResult<()> {
    let labels = "session, owner, model, upstream, tags";
    let columns =
        |sign: &str| sum_columns().map(|it| format!("{sign}coalesce({it}, 0) AS {it}")).join(", ");
    let sums = sum_columns().map(|it| format!("'{it}', sum(t.{it})")).join(", ");
    let is_pruned = format!("quarter - quarter % {QUARTER} < (SELECT pruned_before FROM store)");
    let compute = format!(
        "INSERT INTO pruned_totals (addend) SELECT json_object('session', session, 'owner', owner,
            'model', model, 'upstream', t.upstream, 'tags', t.tags, 'source', coalesce(source, 'header'), 'fingerprint', fingerprint,
            'started_at', max(quarter, coalesce(first_at, 0)),
            'ended_at', coalesce(iif(t.tags = s.tags, last_at, min(last_at, quarter)), quarter), {sums})
        FROM (SELECT quarter, {labels}, {kept} FROM totals WHERE {is_pruned}
            UNION ALL SELECT quarter - quarter % {QUARTER}, {labels}, {recorded} FROM {RECORDS} WHERE {is_pruned}) t
        LEFT JOIN sessions s USING (session, owner)
        GROUP BY quarter, session, owner, model, t.upstream, t.tags HAVING sum(requests) > 0",
        kept = columns(""),
        recorded = columns("-"),
    );

    let mut transaction = folder.store().begin().await?;
    Sql::new("DELETE FROM pruned_totals").execute(&mut transaction).await?;
    Sql::new(compute).execute(&mut transaction).await?;
    Sql::new(SHARE_STAND_INS).execute(&mut transaction).await?;
    transaction.commit().await
}
