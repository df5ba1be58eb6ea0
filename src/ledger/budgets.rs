//! What budgets need of the store. No question here sums more than a month's days.

use jiff::Timestamp;
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteExecutor};

use super::rows;
use super::store::Store;
use crate::money::Usd;

/// A cap as the store has it, without the configured default.
#[derive(Clone, Copy, Debug, Default)]
pub struct StoredCap {
    pub usd: Option<Usd>,
    /// The operator has set it, so it may be above the default. A client's own never is.
    pub is_granted: bool,
    /// Milliseconds since 1970. Of two caps, the later wins.
    pub set_at: i64,
}

impl StoredCap {
    /// The cap in force where sessions have this default.
    pub fn under(self, default: Option<Usd>) -> Option<Usd> {
        self.usd.into_iter().chain(default.filter(|_| !self.is_granted)).min()
    }

    pub(super) fn read(row: &SqliteRow) -> sqlx::Result<Self> {
        // Without a row, these are null.
        let is_granted = row.try_get::<Option<bool>, _>("cap_is_granted")?.unwrap_or_default();
        let set_at = row.try_get::<Option<i64>, _>("cap_set_at")?.unwrap_or_default();
        Ok(Self { usd: rows::amount(row, "cap")?, is_granted, set_at })
    }
}

#[derive(Debug)]
pub struct CapChange {
    pub session: String,
    pub owner: String,
    pub cap: StoredCap,
    /// Otherwise a lower cap that another process has just set stays.
    pub may_raise: bool,
}

impl CapChange {
    /// Writing it again changes nothing.
    pub(super) async fn write(&self, store: impl SqliteExecutor<'_>) -> sqlx::Result<()> {
        let change = "INSERT INTO session_budgets (session, owner, cap, cap_set_at, cap_is_granted)
            VALUES (?1, ?2, ?3, ?4, ?5 AND ?3 IS NOT NULL) ON CONFLICT DO UPDATE SET
                cap = iif(?5 OR cap IS NULL, excluded.cap, min(cap, excluded.cap)),
                cap_is_granted = iif(?5, excluded.cap_is_granted, cap_is_granted),
                cap_set_at = excluded.cap_set_at
            WHERE excluded.cap_set_at >= cap_set_at";
        let change = sqlx::query(change).bind(&self.session).bind(&self.owner);
        let change = change.bind(self.cap.usd.map(Usd::nanos)).bind(self.cap.set_at);
        change.bind(self.may_raise).execute(store).await.map(drop)
    }
}

impl Store {
    /// The session's spend, with what was possibly billed, and its cap.
    pub async fn session_budget(&self, id: &str, owner: &str) -> sqlx::Result<(Usd, StoredCap)> {
        let budget = "SELECT coalesce(cost, 0) + coalesce(possibly_billed, 0) AS spend, cap,
                cap_is_granted, cap_set_at
            FROM (SELECT ? AS session, ? AS owner)
            LEFT JOIN sessions USING (session, owner) LEFT JOIN session_budgets USING (session, owner)";
        let row = sqlx::query(budget).bind(id).bind(owner).fetch_one(&self.pool).await?;
        Ok((Usd::from_nanos(row.try_get("spend")?), StoredCap::read(&row)?))
    }

    /// The key's spend between two midnights (UTC), with what was possibly billed, and how many of
    /// its calls were unpriced.
    pub async fn key_spend(
        &self,
        name: &str,
        (since, until): (Timestamp, Timestamp),
    ) -> sqlx::Result<(Usd, u64)> {
        let spend = "SELECT coalesce(sum(spend), 0), coalesce(sum(unpriced_requests), 0)
            FROM key_days WHERE name = ? AND day >= ? AND day < ?";
        let spend = sqlx::query_as(spend).bind(name).bind(since.as_millisecond());
        let (spend, unpriced) = spend.bind(until.as_millisecond()).fetch_one(&self.pool).await?;
        Ok((Usd::from_nanos(spend), unpriced))
    }

    /// Nothing, once the key is revoked: calls may still be waiting on its budget.
    pub async fn key_cap(&self, name: &str) -> sqlx::Result<Option<Usd>> {
        let cap = sqlx::query(
            "SELECT iif(revoked_at IS NULL, budget, 0) AS cap FROM keys WHERE name = ?",
        );
        rows::amount(&cap.bind(name).fetch_one(&self.pool).await?, "cap")
    }

    /// Gives back the claim to an alert that was not delivered.
    pub async fn release_alert(&self, id: &str) -> sqlx::Result<()> {
        sqlx::query("DELETE FROM alerts WHERE id = ?").bind(id).execute(&self.pool).await.map(drop)
    }

    /// True for the one caller, in any process, that is to send this alert.
    pub async fn claim_alert(&self, id: &str) -> sqlx::Result<bool> {
        let claim =
            sqlx::query("INSERT INTO alerts (id) VALUES (?) ON CONFLICT DO NOTHING").bind(id);
        Ok(claim.execute(&self.pool).await?.rows_affected() == 1)
    }
}
