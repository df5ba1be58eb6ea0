//! Questions about sessions.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::evidence::{FINDINGS, StoredFinding, WORK, WorkCounts};
use super::filter::Filter;
use crate::evidence::FindingKind;
use crate::ledger::model::accounting::QUARTER;
use crate::ledger::model::budget::caps::StoredCap;
use crate::ledger::model::diagnosis::Ending;
use crate::ledger::model::labels::Tags;
use crate::ledger::model::record::{Record, SessionSource};
use crate::ledger::model::score::Score;
use crate::ledger::model::totals::Totals;
use crate::ledger::model::trouble::{SessionSigns, Trouble};
use crate::ledger::store::database::Store;
use crate::ledger::store::error::{QueryError, QueryResult};
use crate::ledger::store::row::{FromRow, Row};
use crate::ledger::store::sql::Sql;
use crate::ledger::store::tables::sums::sums;
use crate::money::Usd;

/// The columns, of a table `sessions s`, that [`SessionSigns`] are read from beside the findings.
pub(super) const SIGNS: &str = "s.ending, s.calls AS life_calls, s.cost AS life_cost, s.lost,
    s.abandoned, s.cache_misses, s.cache_miss_extra";

/// A session's id and its owner.
pub type SessionName = (String, String);

/// A session's totals, cap and evidence, as reports show them.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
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
    /// The store knows only the session's own cap: see [`Self::with_default_cap`].
    pub budget_usd: Option<Usd>,
    pub work: WorkCounts,
    pub findings: Vec<StoredFinding>,
    pub score: Option<Score>,
    /// These five are of its whole life, whatever calls the totals are of.
    pub ending: Option<Ending>,
    pub trouble: Vec<Trouble>,
    pub lost_requests: u64,
    pub abandoned_requests: u64,
    pub cache_misses: u64,
    /// What has counted against its cap.
    #[serde(skip)]
    pub spend: Usd,
    #[serde(skip)]
    pub cap: StoredCap,
}

impl SessionSummary {
    /// Of a session that has had no call.
    pub fn empty(id: &str, owner: &str) -> Self {
        Self { id: id.to_owned(), owner: owner.to_owned(), ..Self::default() }
    }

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
    let name = (id.to_owned(), owner.to_owned());
    summaries(store, &[name], &Filter::default()).await?.pop().ok_or(QueryError::NoRow)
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

/// In the order of `names`, with the totals of the calls that `filter` selects.
pub async fn summaries(
    store: &Store,
    names: &[SessionName],
    filter: &Filter,
) -> QueryResult<Vec<SessionSummary>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }

    let mut query = Sql::new(
        "WITH chosen AS MATERIALIZED (SELECT column1 AS place, column2 AS session, column3 AS owner FROM (VALUES ",
    );
    for (place, (id, owner)) in names.iter().enumerate() {
        query.push(format_args!("{}({place}, ", if place == 0 { "" } else { ", " }));
        query.push_bind(id).push(", ").push_bind(owner).push(")");
    }

    query.push(format_args!(") names), summed AS (SELECT session, owner, {} FROM ", sums()));
    filter.push_calls(&mut query, store, Some("SELECT session, owner FROM chosen"));
    query.push(format_args!(
        " t GROUP BY session, owner)
        SELECT summed.*, worked.*, chosen.session AS id, chosen.owner AS owned_by, source,
            coalesce(s.tags, '{{}}') AS tags, first_at, last_at, cap, cap_is_granted, cap_set_at, score,
            s.cost + s.possibly_billed AS spend, {SIGNS}, {FINDINGS}
        FROM chosen LEFT JOIN sessions s USING (session, owner) LEFT JOIN session_budgets USING (session, owner)
        LEFT JOIN scores USING (session, owner) LEFT JOIN summed USING (session, owner)
        LEFT JOIN ({WORK}) worked USING (session, owner) ORDER BY place"
    ));
    query.all(store).await
}

impl FromRow for SessionSummary {
    fn from_row(row: &Row) -> QueryResult<Self> {
        let signs = SessionSigns::from_row(row)?;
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
            score: row.optional_json("score")?,
            ending: signs.ending,
            trouble: signs.trouble(),
            lost_requests: signs.lost,
            abandoned_requests: signs.abandoned,
            cache_misses: signs.cache_misses,
            spend: row.sum("spend")?,
            cap: StoredCap::from_row(row)?,
        })
    }
}

impl FromRow for SessionSigns {
    fn from_row(row: &Row) -> QueryResult<Self> {
        let findings = StoredFinding::read_all(row)?;
        let loops =
            findings.iter().filter(|it| it.kind == <&str>::from(FindingKind::Looped)).count();
        Ok(Self {
            ending: row.optional_name("ending")?,
            requests: row.count("life_calls")?,
            lost: row.count("lost")?,
            abandoned: row.count("abandoned")?,
            cache_misses: row.count("cache_misses")?,
            cache_miss_extra: row.sum("cache_miss_extra")?,
            cost: row.sum("life_cost")?,
            has_looped: loops > 0,
            has_other_finding: loops < findings.len(),
        })
    }
}
