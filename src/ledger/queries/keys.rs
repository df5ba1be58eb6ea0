//! Gateway keys in the store, which holds only their secrets' hashes.

use std::num::NonZeroU32;

use clap::ValueEnum;
use jiff::Timestamp;
use serde::Serialize;

use crate::ledger::model::budget::period::Period;
use crate::ledger::model::key::{Key, KeyStatus};
use crate::ledger::model::totals;
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::Sql;
use crate::money::Usd;

pub const COLUMNS: &str =
    "name, budget, period, models, rpm, tags, created_at, expires_at, revoked_at";

/// One of a key's secrets.
#[derive(Debug)]
pub struct Secret {
    pub key: Key,
    /// Salted.
    pub hash: Vec<u8>,
    /// When it stops working, once another has replaced it.
    pub retired_at: Option<Timestamp>,
}

/// A key with its status and its spend in the current period.
#[derive(Debug, Serialize)]
pub struct KeySummary {
    #[serde(flatten)]
    pub key: Key,
    pub status: KeyStatus,
    /// What counts against its budget in this period. `None` while that is unknown.
    pub spend_usd: Option<Usd>,
    pub unpriced_requests: u64,
}

/// All of them, by name.
pub async fn keys(store: &Store) -> QueryResult<Vec<KeySummary>> {
    let keys = format!("SELECT *, {} FROM keys b ORDER BY name", current_spend("key_days"));
    Sql::new(keys).all(store).await
}

pub async fn key(store: &Store, name: &str) -> QueryResult<Option<KeySummary>> {
    let key = format!("SELECT *, {} FROM keys b WHERE name = $1", current_spend("key_days"));
    Sql::new(key).bind(name).optional(store).await
}

/// The columns `spend` and `unpriced_requests`, summed from `days` over the current period of a
/// table `b`.
pub(super) fn current_spend(days: &str) -> String {
    let now = Timestamp::now();
    let start_of = |period: &Period| {
        format!("WHEN '{}' THEN {}", <&str>::from(period), period.around(now).0.as_millisecond())
    };
    let start = Period::value_variants().iter().map(start_of).collect::<Vec<_>>().join(" ");
    let sum = |column| {
        format!(
            "(SELECT CAST(sum({column}) AS bigint) FROM {days} d WHERE d.name = b.name
                AND day >= CASE period {start} END AND day <= {}) AS {column}",
            now.as_millisecond()
        )
    };
    ["spend", "unpriced_requests"].map(sum).join(", ")
}

pub async fn key_names(store: &Store) -> QueryResult<Vec<String>> {
    Sql::new("SELECT name FROM keys ORDER BY name").all(store).await
}

pub async fn has_key(store: &Store, name: &str) -> QueryResult<bool> {
    let key = Sql::new("SELECT name FROM keys WHERE name = $1").bind(name);
    Ok(key.optional::<String>(store).await?.is_some())
}

/// Finds a key's secret by the hash that `hash` makes of it with a salt.
pub async fn find_secret(
    store: &Store,
    hash: impl Fn(&[u8]) -> [u8; 32],
) -> QueryResult<Option<Secret>> {
    let salts = Sql::new("SELECT salt FROM store UNION SELECT salt FROM key_salts");
    for salt in salts.all::<Vec<u8>>(store).await? {
        let secret = Sql::new(
            "SELECT keys.*, hash, retired_at FROM key_secrets JOIN keys USING (name) WHERE hash = $1",
        );
        if let Some(secret) = secret.bind(&hash(&salt)[..]).optional(store).await? {
            return Ok(Some(secret));
        }
    }
    Ok(None)
}

/// All that the key has had.
pub async fn secrets_of(store: &Store, name: &str) -> QueryResult<Vec<Secret>> {
    let secrets =
        "SELECT keys.*, hash, retired_at FROM key_secrets JOIN keys USING (name) WHERE name = $1";
    Sql::new(secrets).bind(name).all(store).await
}

impl FromRow for Key {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            name: row.get("name")?,
            budget_usd: row.amount("budget")?,
            period: row.name("period")?,
            models: row.json("models")?,
            rpm: row.optional_number("rpm")?.and_then(NonZeroU32::new),
            tags: row.json("tags")?,
            created_at: row.time("created_at")?,
            expires_at: row.optional_time("expires_at")?,
            revoked_at: row.optional_time("revoked_at")?,
        })
    }
}

impl FromRow for Secret {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            key: Key::from_row(row)?,
            hash: row.get("hash")?,
            retired_at: row.optional_time("retired_at")?,
        })
    }
}

impl FromRow for KeySummary {
    fn from_row(row: &Row) -> QueryResult<Self> {
        let key = Key::from_row(row)?;
        let unpriced_requests = row.count("unpriced_requests")?;
        let spend_usd = totals::sum_if_known(row.sum("spend")?, unpriced_requests);
        Ok(Self { status: key.status(Timestamp::now()), key, spend_usd, unpriced_requests })
    }
}
