//! How a data folder becomes a node's, and brings along what it has.

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sqlx::PgConnection;

use super::cargo::{self, Cargo};
use super::postgres::step;
use crate::ledger::local::Local;
use crate::ledger::report::QUARTER;
use crate::ledger::row::{FromRow, Row};
use crate::ledger::sql::Sql;
use crate::ledger::totals::{FIGURES, RECORDS};

pub struct Membership {
    pub node: String,
    pub joined_at: Timestamp,
    pub shipped: i64,
    pub cursor: Option<String>,
}

impl FromRow for Membership {
    fn from_row(row: Row) -> sqlx::Result<Self> {
        Ok(Self {
            node: row.get("node")?,
            joined_at: row.time("joined_at")?,
            shipped: row.get("shipped")?,
            cursor: row.get("cursor")?,
        })
    }
}

pub async fn membership(local: &Local) -> sqlx::Result<Option<Membership>> {
    Sql::new("SELECT * FROM membership").optional(local).await
}

/// From now on, what is written also goes into the outbox. Copies of one folder are one node, so
/// that the history which they share counts once.
pub async fn enrol(local: &Local) -> sqlx::Result<Membership> {
    let node = hex::encode(&Sha256::digest(local.store().salt().await?)[..8]);
    let enrol = "INSERT INTO membership (node, joined_at) SELECT $1, $2 WHERE NOT EXISTS (SELECT 1 FROM membership)";
    Sql::new(enrol).bind(&node).bind(Timestamp::now()).execute(local).await?;
    membership(local).await?.ok_or(sqlx::Error::RowNotFound)
}

pub async fn withdraw(local: &Local) -> sqlx::Result<()> {
    sqlx::raw_sql("DELETE FROM membership; DELETE FROM outbox").execute(&local.pool).await.map(drop)
}

/// The last entry that Postgres has had from this node, if it knows the node.
pub async fn received(node: &str, postgres: &mut PgConnection) -> sqlx::Result<Option<i64>> {
    step(Sql::new("SELECT received FROM nodes WHERE node = $1").bind(node).optional(postgres)).await
}

/// On each new connection, since the database may be a new one, or restored from a backup. Gives
/// the fleet's salt.
pub async fn greet(
    local: &Local,
    postgres: &mut PgConnection,
) -> sqlx::Result<(Membership, Vec<u8>)> {
    let Membership { node, shipped, .. } =
        membership(local).await?.ok_or(sqlx::Error::RowNotFound)?;
    let received = received(&node, postgres).await?;
    if received < Some(shipped) {
        bring_keys(local, &node, postgres).await?;
        bring_history(local, &node, received.is_none(), postgres).await?;
        let note = "INSERT INTO nodes (node, received) VALUES ($1, $2) ON CONFLICT (node) DO UPDATE SET received = $2";
        step(Sql::new(note).bind(&node).bind(shipped).execute(&mut *postgres)).await?;
    }
    let offer = Sql::new("UPDATE store SET nodes_salt = $1 WHERE nodes_salt IS NULL");
    step(offer.bind(&local.store().salt().await?[..]).execute(&mut *postgres)).await?;
    let salt: Vec<u8> = step(Sql::new("SELECT nodes_salt FROM store").one(postgres)).await?;
    Sql::new("UPDATE store SET salt = $1 WHERE salt <> $1").bind(&salt[..]).execute(local).await?;
    Ok((membership(local).await?.ok_or(sqlx::Error::RowNotFound)?, salt))
}

async fn bring_keys(local: &Local, node: &str, postgres: &mut PgConnection) -> sqlx::Result<()> {
    // A revoked key's secrets must not come to life under a fleet's key of the same name.
    let prepare = "INSERT OR IGNORE INTO key_salts SELECT salt FROM store WHERE EXISTS (SELECT 1 FROM key_secrets);
        UPDATE key_secrets SET retired_at = 0 WHERE name IN (SELECT name FROM keys WHERE revoked_at IS NOT NULL)";
    sqlx::raw_sql(prepare).execute(&local.pool).await?;
    let keys = "SELECT name || ' ' || created_at FROM keys";
    let fleets: Vec<String> = step(Sql::new(keys).all(&mut *postgres)).await?;
    for ours in Sql::new(keys).all::<String>(local).await?.iter().filter(|it| !fleets.contains(it))
    {
        let name = |key: &str| key.split(' ').next().unwrap_or_default().to_owned();
        if fleets.iter().any(|theirs| name(theirs) == name(ours)) {
            tracing::warn!(
                key = name(ours),
                "the fleet has a key of this name too: both secrets work, on the fleet's terms"
            );
        }
    }
    for cargo in &cargo::KEYS {
        cargo.send(cargo.whole(), local, node, postgres).await?;
    }
    Ok(())
}

/// Queues all that the folder has, and forgets what it had pulled.
async fn bring_history(
    local: &Local,
    node: &str,
    is_new: bool,
    postgres: &mut PgConnection,
) -> sqlx::Result<()> {
    let pruned_there: i64 =
        step(Sql::new("SELECT pruned_before FROM store").one(&mut *postgres)).await?;
    let mut queued = 0;
    for Cargo { table, key, .. } in &cargo::OUTBOX {
        let which = match *table {
            "pruned_totals" if is_new => {
                work_out_pruned_totals(local, node).await.map(|()| String::new())?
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
        queued += Sql::new(queue).execute(local).await?;
    }
    if is_new {
        let mark = Sql::new("UPDATE store SET pruned_before = $1 WHERE pruned_before < $1");
        step(mark.bind(local.store().pruned_before().await?).execute(postgres)).await?;
    }
    let forget = "DELETE FROM fleet_sessions; DELETE FROM fleet_key_days; DELETE FROM fleet_links;
        UPDATE membership SET cursor = '' WHERE cursor IS NOT NULL";
    sqlx::raw_sql(forget).execute(&local.pool).await?;
    let news = if is_new {
        "joined the fleet"
    } else {
        "Postgres has lost records, so this node sends its own again"
    };
    tracing::info!(node, queued, "{news}");
    Ok(())
}

/// What the totals have beyond their records.
async fn work_out_pruned_totals(local: &Local, node: &str) -> sqlx::Result<()> {
    let labels = "session, owner, model, upstream, tags";
    let columns =
        |sign: &str| FIGURES.map(|it| format!("{sign}coalesce({it}, 0) AS {it}")).join(", ");
    let sums = FIGURES.map(|it| format!("'{it}', sum(t.{it})")).join(", ");
    let is_pruned = format!("quarter - quarter % {QUARTER} < (SELECT pruned_before FROM store)");
    let work_out = format!(
        "INSERT INTO pruned_totals (addend) SELECT json_object('node', $1, 'session', session, 'owner', owner,
            'model', model, 'upstream', upstream, 'tags', t.tags, 'source', source, 'fingerprint', fingerprint,
            'started_at', max(quarter, first_at), 'ended_at', iif(t.tags = s.tags, last_at, min(last_at, quarter)), {sums})
        FROM (SELECT quarter, {labels}, {kept} FROM totals WHERE {is_pruned}
            UNION ALL SELECT quarter - quarter % {QUARTER}, {labels}, {recorded} FROM {RECORDS} WHERE {is_pruned}) t
        JOIN sessions s USING (session, owner)
        GROUP BY quarter, session, owner, model, upstream, t.tags HAVING sum(requests) > 0",
        kept = columns(""),
        recorded = columns("-"),
    );
    let mut both = local.store().begin().await?;
    Sql::new("DELETE FROM pruned_totals").execute(&mut both).await?;
    Sql::new(work_out).bind(node).execute(&mut both).await?;
    both.commit().await
}
