//! Questions about sessions.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::evidence::{FINDINGS, StoredFinding, WORK, WorkCounts};
use crate::ledger::model::accounting::QUARTER;
use crate::ledger::model::caps::StoredCap;
use crate::ledger::model::labels::Tags;
use crate::ledger::model::record::{Record, SessionSource};
use crate::ledger::model::totals::Totals;
use crate::ledger::store::database::Store;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::Sql;
use crate::ledger::store::tables::sums::sums;
use crate::money::Usd;

/// A session's totals, cap and evidence, as reports show them.
#[derive(Debug, Serialize)]
pub struct SessionSummary {
    pub id: String,
    pub owner: String,
    /// Like the times, `None` until a call has ended.
    pub source: Option<SessionSource>,
    /// Those of its last call that had any.
    pub tags: Tags,
    pub first_at: Option<Timestamp>,
    pub last_at: Option<Timestamp>,
    #[serde(flatten)]
    pub totals: Totals,
    /// The store knows only the session's own cap: see [`Self::under`].
    pub budget_usd: Option<Usd>,
    pub work: WorkCounts,
    pub findings: Vec<StoredFinding>,
    #[serde(skip)]
    cap: StoredCap,
}

impl SessionSummary {
    pub fn findings_by_kind(&self) -> BTreeMap<&str, u64> {
        let mut counts = BTreeMap::new();
        self.findings.iter().for_each(|finding| *counts.entry(&*finding.kind).or_default() += 1);
        counts
    }

    /// With the cap that applies where sessions have this default.
    pub fn with_default_cap(self, default_cap: Option<Usd>) -> Self {
        Self { budget_usd: self.cap.effective(default_cap), ..self }
    }
}

/// The result of looking a session up by its id.
#[derive(Debug)]
pub enum SessionLookup {
    Found(Box<SessionSummary>),
    Unknown,
    /// The owners that have a session of that id.
    Ambiguous(Vec<String>),
}

/// The limit and offset of one page of results.
#[derive(Clone, Copy, Debug)]
pub struct PageRange {
    pub limit: u32,
    pub offset: u32,
}

/// A session exists from its first cap, or half a second into its first call.
pub async fn find_session(
    store: &Store,
    id: &str,
    owner: Option<&str>,
) -> QueryResult<SessionLookup> {
    let owners = format!(
        "SELECT owner FROM sessions WHERE session = $1
        UNION SELECT owner FROM session_budgets WHERE session = $1
        UNION SELECT owner FROM {} AND session = $1 ORDER BY owner",
        running(store)
    );
    let mut owners: Vec<String> = Sql::new(owners).bind(id).all(store).await?;
    owners.retain(|it| owner.is_none_or(|owner| owner == it));
    Ok(match &owners[..] {
        [] => SessionLookup::Unknown,
        [owner] => SessionLookup::Found(Box::new(session(store, id, owner).await?)),
        _ => SessionLookup::Ambiguous(owners),
    })
}

/// Empty if nothing is known of it.
pub async fn session(store: &Store, id: &str, owner: &str) -> QueryResult<SessionSummary> {
    let query = summaries("id", |chosen| {
        chosen.push("SELECT ").push_bind(id).push(" AS session, ");
        chosen.push_bind(owner).push(" AS owner");
    });
    query.one(store).await
}

/// The session's settled calls, oldest first unless `from_newest`.
pub async fn requests(
    store: &Store,
    session: &SessionSummary,
    page: PageRange,
    from_newest: bool,
) -> QueryResult<Vec<Record>> {
    let requests = format!(
        "SELECT requests.* FROM {} LIMIT $3 OFFSET $4",
        calls_of_session(store, from_newest)
    );
    let requests = Sql::new(requests).bind(&session.id).bind(&session.owner);
    requests.bind(page.limit).bind(page.offset).all(store).await
}

/// What its calls in flight had come to at their last checkpoints.
pub async fn running_requests(store: &Store, session: &SessionSummary) -> QueryResult<Vec<Record>> {
    let running = format!("SELECT * FROM {} AND session = $1 AND owner = $2", running(store));
    Sql::new(running).bind(&session.id).bind(&session.owner).all(store).await
}

/// What follows `FROM` to select, in order, the settled calls of session `$1` and owner `$2`.
pub(super) fn calls_of_session(store: &Store, from_newest: bool) -> String {
    let direction = if from_newest { "DESC" } else { "ASC" };
    let calls = "WHERE session = $1 AND owner = $2 AND outcome <> 'running'";
    if store.is_postgres() {
        return format!("requests {calls} ORDER BY id {direction}");
    }
    format!(
        "(SELECT quarter FROM totals WHERE session = $1 AND owner = $2 GROUP BY quarter ORDER BY quarter {direction} LIMIT -1)
        CROSS JOIN requests INDEXED BY requests_by_time ON started_at >= quarter AND started_at < quarter + {QUARTER}
        {calls} ORDER BY quarter {direction}, started_at {direction}, id {direction}"
    )
}

/// What follows `FROM` to select the calls in flight, which are few.
pub(super) fn running(store: &Store) -> String {
    let index = if store.is_postgres() { "" } else { "INDEXED BY requests_running" };
    format!("requests {index} WHERE outcome = 'running'")
}

/// Of the sessions and owners that `choose` selects. `order` may name columns of `sessions s`.
pub(super) fn summaries(order: &str, choose: impl FnOnce(&mut Sql)) -> Sql {
    let mut query = Sql::new("WITH chosen AS MATERIALIZED (");
    choose(&mut query);
    query.push(format_args!(
        "), summed AS (SELECT session, owner, {sums} FROM totals t
            WHERE (session, owner) IN (SELECT session, owner FROM chosen) GROUP BY session, owner)
        SELECT summed.*, worked.*, chosen.session AS id, chosen.owner AS owned_by, source,
            coalesce(s.tags, '{{}}') AS tags, first_at, last_at, cap, cap_is_granted, cap_set_at, {FINDINGS}
        FROM chosen LEFT JOIN sessions s USING (session, owner) LEFT JOIN session_budgets USING (session, owner)
        LEFT JOIN summed USING (session, owner) LEFT JOIN ({WORK}) worked USING (session, owner)
        ORDER BY {order}",
        sums = sums(),
    ));
    query
}

impl FromRow for SessionSummary {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            id: row.get("id")?,
            owner: row.get("owned_by")?,
            source: row.optional_name("source")?,
            tags: row.json("tags")?,
            first_at: row.optional_time("first_at")?,
            last_at: row.optional_time("last_at")?,
            totals: Totals::from_row(row)?,
            budget_usd: row.amount("cap")?,
            work: WorkCounts::read(row)?,
            findings: StoredFinding::read_all(row)?,
            cap: StoredCap::from_row(row)?,
        })
    }
}
