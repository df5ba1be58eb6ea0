//! What has been going on, for the dashboard. No question here reads more than a few thousand records.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;

use super::record::Record;
use super::report::QUARTER;
use super::row::{FromRow, Row};
use super::sessions::SessionSummary;
use super::sql::Sql;
use super::store::Store;
use super::totals::{RECORDS, Totals, sums};
use crate::money::Usd;

/// A running call's record is renewed far more often, unless its node has died.
const RUNNING_FOR: Duration = Duration::from_mins(1);

/// One model's calls in one step of time.
#[derive(Debug)]
pub struct Slice {
    pub start: Timestamp,
    pub model: String,
    pub totals: Totals,
}

/// What a call, or a quarter hour, added to a session's spend.
#[derive(Debug)]
pub struct Increment {
    pub at: Timestamp,
    pub spend: Usd,
}

/// How many calls had one set of rules.
#[derive(Debug)]
pub struct Noted {
    pub injected: Vec<String>,
    pub observed: Vec<String>,
    pub calls: u64,
}

impl Store {
    /// The start of the first quarter hour that had a call.
    pub async fn first_quarter(&self) -> sqlx::Result<Option<Timestamp>> {
        Sql::new("SELECT min(quarter) AS first FROM traffic")
            .one::<Row>(self)
            .await?
            .optional_time("first")
    }

    pub async fn first_record(&self) -> sqlx::Result<Option<Timestamp>> {
        Sql::new("SELECT min(started_at) AS first FROM requests")
            .one::<Row>(self)
            .await?
            .optional_time("first")
    }

    /// Steps of under a quarter hour are summed from the records themselves.
    pub async fn slices(&self, since: Timestamp, step_ms: i64) -> sqlx::Result<Vec<Slice>> {
        let source = if step_ms < QUARTER { RECORDS } else { "traffic" };
        let slices = format!(
            "SELECT quarter - (quarter - $1) % $2 AS start, model, {} FROM {source} t WHERE quarter >= $1 GROUP BY 1, 2",
            sums()
        );
        Sql::new(slices).bind(since).bind(step_ms).all(self).await
    }

    /// How many calls were rescued and how many lost, from the quarter hour of `since` on.
    pub async fn rescued_and_lost(&self, since: Timestamp) -> sqlx::Result<(u64, u64)> {
        let sums =
            "SELECT CAST(sum(rescued) AS bigint) AS rescued, CAST(sum(lost) AS bigint) AS lost
            FROM traffic WHERE quarter > $1";
        let sums: Row = Sql::new(sums).bind(since.as_millisecond() - QUARTER).one(self).await?;
        Ok((sums.count("rescued")?, sums.count("lost")?))
    }

    /// Those that have been asked for since then.
    pub async fn models(&self, since: Timestamp, limit: u32) -> sqlx::Result<Vec<String>> {
        let models =
            "SELECT DISTINCT model FROM traffic WHERE quarter >= $1 ORDER BY model LIMIT $2";
        Sql::new(models).bind(since).bind(limit).all(self).await
    }

    /// The newest first.
    pub async fn latest_requests(&self, limit: u32) -> sqlx::Result<Vec<Record>> {
        let latest =
            "SELECT * FROM requests WHERE outcome <> 'running' ORDER BY started_at DESC LIMIT $1";
        Sql::new(latest).bind(limit).all(self).await
    }

    /// The ids and owners of the sessions that have a call in flight.
    pub async fn busy_sessions(&self) -> sqlx::Result<HashSet<(String, String)>> {
        let busy =
            format!("SELECT DISTINCT session, owner FROM {} AND ended_at > $1", self.running());
        let busy: Vec<Row> =
            Sql::new(busy).bind(Timestamp::now().checked_sub(RUNNING_FOR).ok()).all(self).await?;
        busy.iter().map(|row| Ok((row.get("session")?, row.get("owner")?))).collect()
    }

    /// In order of time: by the call, or by the quarter hour if there are over `max_calls` or some were pruned.
    pub async fn increments(
        &self,
        session: &SessionSummary,
        max_calls: u32,
    ) -> sqlx::Result<Vec<Increment>> {
        let ask = |query: &str| {
            Sql::new(query).bind(&session.id).bind(&session.owner).all::<Increment>(self)
        };
        if session.totals.requests <= max_calls.into() {
            let by_call = format!(
                "SELECT ended_at AS at, coalesce(cost, 0) + coalesce(possibly_billed, 0) AS spend
                FROM (SELECT ended_at, cost, possibly_billed FROM {}) calls ORDER BY 1",
                self.calls_of_session(false)
            );
            let by_call = ask(&by_call).await?;
            if by_call.len() as u64 >= session.totals.requests {
                return Ok(by_call);
            }
        }
        ask("SELECT quarter AS at, CAST(sum(cost + possibly_billed) AS bigint) AS spend
            FROM totals WHERE session = $1 AND owner = $2 GROUP BY quarter ORDER BY quarter")
        .await
    }

    /// Among the session's last `max_calls`.
    pub async fn noted(
        &self,
        session: &SessionSummary,
        max_calls: u32,
    ) -> sqlx::Result<Vec<Noted>> {
        let noted = format!(
            "SELECT rules, observed_rules, count(*) AS calls
            FROM (SELECT rules, observed_rules FROM {} LIMIT $3) latest GROUP BY 1, 2",
            self.calls_of_session(true)
        );
        Sql::new(noted).bind(&session.id).bind(&session.owner).bind(max_calls).all(self).await
    }
}

impl FromRow for Slice {
    fn from_row(row: Row) -> sqlx::Result<Self> {
        Ok(Self {
            start: row.time("start")?,
            model: row.get("model")?,
            totals: Totals::read(&row)?,
        })
    }
}

impl FromRow for Increment {
    fn from_row(row: Row) -> sqlx::Result<Self> {
        Ok(Self { at: row.time("at")?, spend: row.sum("spend")? })
    }
}

impl FromRow for Noted {
    fn from_row(row: Row) -> sqlx::Result<Self> {
        Ok(Self {
            injected: row.json("rules")?,
            observed: row.json("observed_rules")?,
            calls: row.count("calls")?,
        })
    }
}
