//! Gateway keys in the store, which holds only their secrets' hashes.

use std::num::NonZeroU32;

use jiff::Timestamp;
use serde::Serialize;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;
use sqlx::{FromRow, Row, Sqlite, Transaction};

use super::key::{Key, KeyStatus};
use super::store::Store;
use super::{rows, totals};
use crate::money::Usd;

/// One of a key's secrets.
#[derive(Debug)]
pub struct Secret {
    pub key: Key,
    /// When it stops working, once another has replaced it.
    pub retired_at: Option<Timestamp>,
}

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
pub struct KeyEdit(Transaction<'static, Sqlite>);

impl Store {
    pub async fn secret(&self, hash: &[u8]) -> sqlx::Result<Option<Secret>> {
        let secret =
            "SELECT keys.*, retired_at FROM key_secrets JOIN keys USING (name) WHERE hash = ?";
        let secret = sqlx::query(secret).bind(hash).fetch_optional(&self.pool).await?;
        let Some(row) = secret else { return Ok(None) };
        Ok(Some(Secret {
            key: Key::from_row(&row)?,
            retired_at: rows::optional_time(&row, "retired_at")?,
        }))
    }

    /// All of them, by name.
    pub async fn keys(&self) -> sqlx::Result<Vec<KeySummary>> {
        let keys = sqlx::query_as::<_, Key>("SELECT * FROM keys ORDER BY name");
        let (now, mut summaries) = (Timestamp::now(), Vec::new());
        for key in keys.fetch_all(&self.pool).await? {
            let (spend, unpriced_requests) =
                self.key_spend(&key.name, key.period.around(now)).await?;
            let (status, spend_usd) = (key.status(now), totals::known(spend, unpriced_requests));
            summaries.push(KeySummary { key, status, spend_usd, unpriced_requests });
        }
        Ok(summaries)
    }

    pub async fn edit_keys(&self) -> sqlx::Result<KeyEdit> {
        self.pool.begin_with("BEGIN IMMEDIATE").await.map(KeyEdit)
    }
}

impl KeyEdit {
    pub async fn find(&mut self, name: &str) -> sqlx::Result<Option<Key>> {
        sqlx::query_as("SELECT * FROM keys WHERE name = ?")
            .bind(name)
            .fetch_optional(&mut *self.0)
            .await
    }

    pub async fn save(&mut self, key: &Key) -> sqlx::Result<()> {
        let save = "INSERT OR REPLACE INTO keys
            (name, budget, period, models, rpm, tags, created_at, expires_at, revoked_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let save = sqlx::query(save)
            .bind(&key.name)
            .bind(key.budget_usd.map(Usd::nanos))
            .bind(<&str>::from(key.period))
            .bind(Json(&key.models))
            .bind(key.rpm.map(NonZeroU32::get))
            .bind(Json(&key.tags))
            .bind(key.created_at.as_millisecond())
            .bind(key.expires_at.map(Timestamp::as_millisecond))
            .bind(key.revoked_at.map(Timestamp::as_millisecond));
        save.execute(&mut *self.0).await.map(drop)
    }

    /// Gives the key a new secret. Its earlier ones work until `retired_at` at the latest.
    pub async fn replace_secret(
        &mut self,
        name: &str,
        hash: &[u8],
        retired_at: Timestamp,
    ) -> sqlx::Result<()> {
        let retire =
            "UPDATE key_secrets SET retired_at = min(coalesce(retired_at, ?1), ?1) WHERE name = ?2";
        sqlx::query(retire)
            .bind(retired_at.as_millisecond())
            .bind(name)
            .execute(&mut *self.0)
            .await?;
        let add = sqlx::query("INSERT INTO key_secrets (hash, name) VALUES (?, ?)");
        add.bind(hash).bind(name).execute(&mut *self.0).await.map(drop)
    }

    pub async fn commit(self) -> sqlx::Result<()> {
        self.0.commit().await
    }
}

impl FromRow<'_, SqliteRow> for Key {
    fn from_row(row: &SqliteRow) -> sqlx::Result<Self> {
        Ok(Self {
            name: row.try_get("name")?,
            budget_usd: rows::amount(row, "budget")?,
            period: rows::name(row.try_get("period")?)?,
            models: rows::json(row, "models")?,
            rpm: row.try_get::<Option<u32>, _>("rpm")?.and_then(NonZeroU32::new),
            tags: rows::json(row, "tags")?,
            created_at: rows::time(row, "created_at")?,
            expires_at: rows::optional_time(row, "expires_at")?,
            revoked_at: rows::optional_time(row, "revoked_at")?,
        })
    }
}
