//! Gateway keys in the store, which holds only their secrets' hashes.

use std::num::NonZeroU32;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::ledger::model::key::{Key, KeyStatus, Period};
use crate::ledger::model::totals;
use crate::ledger::store::database::{Store, Transaction};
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

/// Changes to keys, which take effect together or not at all.
pub struct KeyEdit(Transaction);

/// All of them, by name.
pub async fn keys(store: &Store) -> QueryResult<Vec<KeySummary>> {
    let sum = |column| {
        format!(
            "(SELECT CAST(sum({column}) AS bigint) FROM key_days d WHERE d.name = keys.name AND
            day >= CASE period WHEN 'day' THEN $1 ELSE $3 END AND day < CASE period WHEN 'day' THEN $2 ELSE $4 END) AS {column}"
        )
    };
    let keys =
        format!("SELECT *, {}, {} FROM keys ORDER BY name", sum("spend"), sum("unpriced_requests"));

    let now = Timestamp::now();
    let day = Period::Day.around(now);
    let month = Period::Month.around(now);
    Sql::new(keys).bind(day.0).bind(day.1).bind(month.0).bind(month.1).all(store).await
}

pub async fn key_names(store: &Store) -> QueryResult<Vec<String>> {
    Sql::new("SELECT name FROM keys ORDER BY name").all(store).await
}

pub async fn has_key(store: &Store, name: &str) -> QueryResult<bool> {
    let key = Sql::new("SELECT name FROM keys WHERE name = $1").bind(name);
    Ok(key.optional::<String>(store).await?.is_some())
}

pub async fn edit_keys(store: &Store) -> QueryResult<KeyEdit> {
    let mut edit = store.begin().await?;
    if store.is_postgres() {
        Sql::new("LOCK TABLE keys IN SHARE ROW EXCLUSIVE MODE").execute(&mut edit).await?;
    }
    Ok(KeyEdit(edit))
}

/// Finds a key's secret by the hash that `hash` makes of it with a salt.
pub async fn find_secret(
    store: &Store,
    hash: impl Fn(&[u8]) -> [u8; 32],
) -> QueryResult<Option<Secret>> {
    let salts = Sql::new("SELECT salt FROM store UNION SELECT salt FROM key_salts");
    for salt in salts.all::<Vec<u8>>(store).await? {
        let secret = Sql::new(
            "SELECT keys.*, retired_at FROM key_secrets JOIN keys USING (name) WHERE hash = $1",
        );
        if let Some(secret) = secret.bind(&hash(&salt)[..]).optional(store).await? {
            return Ok(Some(secret));
        }
    }
    Ok(None)
}

impl KeyEdit {
    pub async fn find(&mut self, name: &str) -> QueryResult<Option<Key>> {
        let key = Sql::new("SELECT * FROM keys WHERE name = $1").bind(name);
        key.optional(&mut self.0).await
    }

    pub async fn save(&mut self, key: &Key) -> QueryResult<()> {
        let values = "($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        let save = format!(
            "INSERT INTO keys ({COLUMNS}) VALUES {values} ON CONFLICT (name) DO UPDATE SET ({COLUMNS}) = {values}"
        );
        let save = Sql::new(save)
            .bind(&key.name)
            .bind(key.budget_usd)
            .bind(<&str>::from(key.period))
            .bind(&json!(key.models).to_string())
            .bind(key.rpm.map(|rpm| i64::from(rpm.get())))
            .bind(&json!(key.tags).to_string())
            .bind(key.created_at)
            .bind(key.expires_at)
            .bind(key.revoked_at);
        save.execute(&mut self.0).await.map(drop)
    }

    /// Gives the key a new secret. Its earlier ones work until `retired_at` at the latest.
    pub async fn replace_secret(
        &mut self,
        name: &str,
        hash: &[u8],
        retired_at: Timestamp,
    ) -> QueryResult<()> {
        let retire = "UPDATE key_secrets SET retired_at = $1
            WHERE name = $2 AND (retired_at IS NULL OR retired_at > $1)";
        Sql::new(retire).bind(retired_at).bind(name).execute(&mut self.0).await?;
        let add = Sql::new("INSERT INTO key_secrets (hash, name) VALUES ($1, $2)");
        add.bind(hash).bind(name).execute(&mut self.0).await.map(drop)
    }

    pub async fn commit(self) -> QueryResult<()> {
        self.0.commit().await
    }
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
        Ok(Self { key: Key::from_row(row)?, retired_at: row.optional_time("retired_at")? })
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
