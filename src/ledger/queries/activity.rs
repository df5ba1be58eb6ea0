//! What has been going on, for the dashboard. No question here reads more than a few thousand records.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;

use super::sessions::{SessionName, SessionSummary, calls_of_session, running};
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

/// How many calls went each way but smoothly.
#[derive(Debug)]
pub struct OutcomeCounts {
    pub rescued: u64,
    pub lost: u64,
    pub rejected: u64,
    pub abandoned: u64,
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

/// From the quarter hour of `since` on.
pub async fn outcome_counts(store: &Store, since: Timestamp) -> QueryResult<OutcomeCounts> {
    let sums = ["rescued", "lost", "rejected", "abandoned"]
        .map(|it| format!("CAST(sum({it}) AS bigint) AS {it}"));
    let sums = format!("SELECT {} FROM traffic WHERE quarter > $1", sums.join(", "));
    let sums: Row = Sql::new(sums).bind(since.as_millisecond() - QUARTER).one(store).await?;
    Ok(OutcomeCounts {
        rescued: sums.count("rescued")?,
        lost: sums.count("lost")?,
        rejected: sums.count("rejected")?,
        abandoned: sums.count("abandoned")?,
    })
}

/// Whether any call has had a whole answer. If records were pruned, one is taken to have.
pub async fn has_answered(store: &Store) -> QueryResult<bool> {
    let answered = "SELECT count(*) FROM store
        WHERE pruned_before > 0 OR EXISTS (SELECT 1 FROM requests WHERE outcome = 'ok')";
    Ok(Sql::new(answered).one::<i64>(store).await? > 0)
}

/// The most recently active first.
pub async fn recent_sessions(store: &Store, limit: u32) -> QueryResult<Vec<SessionName>> {
    let recent = "SELECT session, owner FROM sessions ORDER BY last_at DESC LIMIT $1";
    Sql::new(recent).bind(limit).all(store).await
}

/// The sessions whose first call is still in flight, the newest first.
pub async fn starting_sessions(store: &Store, limit: u32) -> QueryResult<Vec<SessionName>> {
    let starting = format!(
        "SELECT session, owner FROM {} AND ended_at > $1 AND NOT EXISTS (SELECT 1 FROM sessions s
            WHERE s.session = requests.session AND s.owner = requests.owner)
        GROUP BY session, owner ORDER BY min(started_at) DESC LIMIT $2",
        running(store)
    );
    let since = Timestamp::now().checked_sub(RUNNING_FOR).ok();
    Sql::new(starting).bind(since).bind(limit).all(store).await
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
pub async fn busy_sessions(store: &Store) -> QueryResult<HashSet<SessionName>> {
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
            "SELECT ended_at AS at, coalesce(cost, 0) + coalesce(possibly_billed, 0) + coalesce(stand_in, 0) AS spend
            FROM (SELECT ended_at, cost, possibly_billed, stand_in FROM {}) calls ORDER BY 1",
            calls_of_session(store, false)
        );
        let by_call = ask(&by_call).await?;
        if by_call.len() as u64 >= session.totals.requests {
            return Ok(by_call);
        }
    }
    let by_quarter = "SELECT quarter AS at, CAST(sum(cost + possibly_billed) AS bigint) AS spend
        FROM totals WHERE session = $1 AND owner = $2 GROUP BY quarter ORDER BY quarter";
    let mut by_quarter = ask(by_quarter).await?;

    // Stand-in charges count against the cap, but are kept only as the session's sum.
    let known = by_quarter.iter().map(|it| it.spend).sum::<Usd>();
    if let Some(last) = by_quarter.last_mut() {
        last.spend += session.spend.max(known) - known;
    }
    Ok(by_quarter)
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
