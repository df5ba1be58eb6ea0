//! What has been going on, for the dashboard. No question here reads more than a few thousand records.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;

use super::sessions::{SessionSummary, calls_of_session, running};
use crate::ledger::model::accounting::QUARTER;
use crate::ledger::model::record::Record;
use crate::ledger::model::totals::Totals;
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::Sql;
use crate::ledger::store::tables::sums::{RECORDS, sums};
use crate::money::Usd;

/// A running call's record is renewed far more often, unless its node has died.
const RUNNING_FOR: Duration = Duration::from_mins(1);

/// One model's calls in one step of time.
#[derive(Debug)]
pub struct ModelSlice {
    pub start: Timestamp,
    pub model: String,
    pub totals: Totals,
}

/// What a call, or a quarter hour, added to a session's spend.
#[derive(Debug)]
pub struct SpendIncrement {
    pub at: Timestamp,
    pub spend: Usd,
}

/// How many calls had one set of rules.
#[derive(Debug)]
pub struct RuleCount {
    pub injected: Vec<String>,
    pub observed: Vec<String>,
    pub calls: u64,
}

/// The start of the first quarter hour that had a call.
pub async fn first_quarter(store: &Store) -> QueryResult<Option<Timestamp>> {
    Sql::new("SELECT min(quarter) AS first FROM traffic")
        .one::<Row>(store)
        .await?
        .optional_time("first")
}

pub async fn first_record(store: &Store) -> QueryResult<Option<Timestamp>> {
    Sql::new("SELECT min(started_at) AS first FROM requests")
        .one::<Row>(store)
        .await?
        .optional_time("first")
}

/// Steps of under a quarter hour are summed from the records themselves.
pub async fn model_slices(
    store: &Store,
    since: Timestamp,
    step_ms: i64,
) -> QueryResult<Vec<ModelSlice>> {
    let source = if step_ms < QUARTER { RECORDS } else { "traffic" };
    let query = format!(
        "SELECT quarter - (quarter - $1) % $2 AS start, model, {} FROM {source} t WHERE quarter >= $1 GROUP BY 1, 2",
        sums()
    );
    Sql::new(query).bind(since).bind(step_ms).all(store).await
}

/// How many calls were rescued and how many lost, from the quarter hour of `since` on.
pub async fn rescued_and_lost(store: &Store, since: Timestamp) -> QueryResult<(u64, u64)> {
    let sums = "SELECT CAST(sum(rescued) AS bigint) AS rescued, CAST(sum(lost) AS bigint) AS lost
        FROM traffic WHERE quarter > $1";
    let sums: Row = Sql::new(sums).bind(since.as_millisecond() - QUARTER).one(store).await?;
    Ok((sums.count("rescued")?, sums.count("lost")?))
}

/// Those that have been asked for since then.
pub async fn models(store: &Store, since: Timestamp, limit: u32) -> QueryResult<Vec<String>> {
    let models = "SELECT DISTINCT model FROM traffic WHERE quarter >= $1 ORDER BY model LIMIT $2";
    Sql::new(models).bind(since).bind(limit).all(store).await
}

/// The newest first.
pub async fn latest_requests(store: &Store, limit: u32) -> QueryResult<Vec<Record>> {
    let latest =
        "SELECT * FROM requests WHERE outcome <> 'running' ORDER BY started_at DESC LIMIT $1";
    Sql::new(latest).bind(limit).all(store).await
}

/// The ids and owners of the sessions that have a call in flight.
pub async fn busy_sessions(store: &Store) -> QueryResult<HashSet<(String, String)>> {
    let busy = format!("SELECT DISTINCT session, owner FROM {} AND ended_at > $1", running(store));
    let busy: Vec<Row> =
        Sql::new(busy).bind(Timestamp::now().checked_sub(RUNNING_FOR).ok()).all(store).await?;
    busy.iter().map(|row| Ok((row.get("session")?, row.get("owner")?))).collect()
}

/// In order of time: by the call, or by the quarter hour if there are over `max_calls` or some were pruned.
pub async fn increments(
    store: &Store,
    session: &SessionSummary,
    max_calls: u32,
) -> QueryResult<Vec<SpendIncrement>> {
    let ask = |query: &str| {
        Sql::new(query).bind(&session.id).bind(&session.owner).all::<SpendIncrement>(store)
    };
    if session.totals.requests <= max_calls.into() {
        let by_call = format!(
            "SELECT ended_at AS at, coalesce(cost, 0) + coalesce(possibly_billed, 0) AS spend
            FROM (SELECT ended_at, cost, possibly_billed FROM {}) calls ORDER BY 1",
            calls_of_session(store, false)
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

/// Counts the session's last `max_calls` by the rules that fired.
pub async fn rule_counts(
    store: &Store,
    session: &SessionSummary,
    max_calls: u32,
) -> QueryResult<Vec<RuleCount>> {
    let query = format!(
        "SELECT rules, observed_rules, count(*) AS calls
        FROM (SELECT rules, observed_rules FROM {} LIMIT $3) latest GROUP BY 1, 2",
        calls_of_session(store, true)
    );
    Sql::new(query).bind(&session.id).bind(&session.owner).bind(max_calls).all(store).await
}

impl FromRow for ModelSlice {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            start: row.time("start")?,
            model: row.get("model")?,
            totals: Totals::from_row(row)?,
        })
    }
}

impl FromRow for SpendIncrement {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self { at: row.time("at")?, spend: row.sum("spend")? })
    }
}

impl FromRow for RuleCount {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            injected: row.json("rules")?,
            observed: row.json("observed_rules")?,
            calls: row.count("calls")?,
        })
    }
}
