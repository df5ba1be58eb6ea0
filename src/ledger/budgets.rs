//! What budgets need of the store. No question here sums more than a month's days.

use jiff::Timestamp;
use sqlx::{Row, SqliteExecutor};

use super::rows;
use super::store::Store;
use crate::money::Usd;

/// A session's own cap, as of a moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct SessionCap {
    /// `None`: the configured default applies.
    pub usd: Option<Usd>,
    /// Milliseconds since 1970. Of two caps, the later wins.
    pub set_at: i64,
}

#[derive(Debug)]
pub struct CapChange {
    pub session: String,
    pub owner: String,
    pub cap: SessionCap,
    /// Otherwise a lower cap that another process has just set stays.
    pub may_raise: bool,
}

impl CapChange {
    /// Writing it again changes nothing.
    pub(super) async fn write(&self, store: impl SqliteExecutor<'_>) -> sqlx::Result<()> {
        let change =
            "INSERT INTO session_budgets (session, owner, cap, cap_set_at) VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET
                cap = iif(? OR cap IS NULL, excluded.cap, min(cap, excluded.cap)),
                cap_set_at = excluded.cap_set_at
            WHERE excluded.cap_set_at >= cap_set_at";
        let change = sqlx::query(change).bind(&self.session).bind(&self.owner);
        let change = change.bind(self.cap.usd.map(Usd::nanos)).bind(self.cap.set_at);
        change.bind(self.may_raise).execute(store).await.map(drop)
    }
}

impl Store {
    /// The session's spend, with what was possibly billed, and its cap.
    pub async fn session_budget(&self, id: &str, owner: &str) -> sqlx::Result<(Usd, SessionCap)> {
        let budget = "SELECT coalesce(cost, 0) + coalesce(possibly_billed, 0) AS spend, cap,
                coalesce(cap_set_at, 0) AS cap_set_at
            FROM (SELECT ? AS session, ? AS owner)
            LEFT JOIN sessions USING (session, owner) LEFT JOIN session_budgets USING (session, owner)";
        let row = sqlx::query(budget).bind(id).bind(owner).fetch_one(&self.pool).await?;
        let cap =
            SessionCap { usd: rows::amount(&row, "cap")?, set_at: row.try_get("cap_set_at")? };
        Ok((Usd::from_nanos(row.try_get("spend")?), cap))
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

    /// True for the one caller, in any process, that is to send this alert.
    pub async fn claim_alert(&self, id: &str) -> sqlx::Result<bool> {
        let claim =
            sqlx::query("INSERT INTO alerts (id) VALUES (?) ON CONFLICT DO NOTHING").bind(id);
        Ok(claim.execute(&self.pool).await?.rows_affected() == 1)
    }
}
