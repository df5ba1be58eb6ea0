//! Questions about sessions.

use jiff::Timestamp;
use serde::Serialize;
use sqlx::sqlite::SqliteRow;
use sqlx::{FromRow, QueryBuilder, Row, Sqlite};

use super::budgets::StoredCap;
use super::evidence::{self, StoredFinding, WorkCounts};
use super::labels::Tags;
use super::record::{Record, Session, SessionSource};
use super::rows;
use super::store::Store;
use super::totals::{self, SUMS, Totals};
use crate::money::Usd;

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
    /// With the cap that applies where sessions have this default.
    pub fn under(self, default_cap: Option<Usd>) -> Self {
        Self { budget_usd: self.cap.under(default_cap), ..self }
    }
}

#[derive(Debug)]
pub enum Lookup {
    Found(Box<SessionSummary>),
    Unknown,
    /// The owners that have a session of that id.
    Ambiguous(Vec<String>),
}

#[derive(Clone, Copy, Debug)]
pub struct Page {
    pub limit: u32,
    pub offset: u32,
}

impl Store {
    /// The most recently active first.
    pub async fn sessions(
        &self,
        owner: Option<&str>,
        page: Page,
    ) -> sqlx::Result<Vec<SessionSummary>> {
        let mut query = summaries(|chosen| {
            chosen.push("SELECT session, owner FROM sessions");
            if let Some(owner) = owner {
                chosen.push(" WHERE owner = ").push_bind(owner);
            }
            chosen.push(" ORDER BY last_at DESC, session, owner LIMIT ").push_bind(page.limit);
            chosen.push(" OFFSET ").push_bind(page.offset);
        });
        query.build_query_as().fetch_all(&self.pool).await
    }

    /// A session exists from its first cap, or half a second into its first call.
    pub async fn find_session(&self, id: &str, owner: Option<&str>) -> sqlx::Result<Lookup> {
        let owners = "SELECT owner FROM sessions WHERE session = ?1
            UNION SELECT owner FROM session_budgets WHERE session = ?1
            UNION SELECT owner FROM requests INDEXED BY requests_running
                WHERE outcome = 'running' AND session = ?1";
        let mut owners: Vec<String> =
            sqlx::query_scalar(owners).bind(id).fetch_all(&self.pool).await?;
        owners.retain(|it| owner.is_none_or(|owner| owner == it));
        Ok(match &owners[..] {
            [] => Lookup::Unknown,
            [owner] => Lookup::Found(Box::new(self.session(id, owner).await?)),
            _ => Lookup::Ambiguous(owners),
        })
    }

    /// Empty if nothing is known of it.
    pub async fn session(&self, id: &str, owner: &str) -> sqlx::Result<SessionSummary> {
        let mut query = summaries(|chosen| {
            chosen.push("SELECT ").push_bind(id).push(" AS session, ");
            chosen.push_bind(owner).push(" AS owner");
        });
        query.build_query_as().fetch_one(&self.pool).await
    }

    /// The session's settled calls, oldest first.
    pub async fn requests(
        &self,
        session: &SessionSummary,
        page: Page,
    ) -> sqlx::Result<Vec<Record>> {
        let requests = "SELECT * FROM requests WHERE session = ? AND owner = ?
            AND outcome <> 'running' ORDER BY id LIMIT ? OFFSET ?";
        let requests = sqlx::query_as(requests).bind(&session.id).bind(&session.owner);
        requests.bind(page.limit).bind(page.offset).fetch_all(&self.pool).await
    }

    /// What its calls in flight had come to at their last checkpoints.
    pub async fn running_requests(&self, session: &SessionSummary) -> sqlx::Result<Vec<Record>> {
        let running =
            "SELECT * FROM requests WHERE outcome = 'running' AND session = ? AND owner = ?";
        sqlx::query_as(running).bind(&session.id).bind(&session.owner).fetch_all(&self.pool).await
    }

    /// The session's running total, without summing. `None` while it is unknown.
    pub async fn spend_of(&self, session: &Session) -> sqlx::Result<Option<Usd>> {
        let spend = "SELECT cost, unpriced_requests FROM sessions WHERE session = ? AND owner = ?";
        let spend = sqlx::query_as(spend).bind(&session.id).bind(&session.owner);
        let spend: Option<(i64, u64)> = spend.fetch_optional(&self.pool).await?;
        Ok(spend.and_then(|(cost, unpriced)| totals::known(Usd::from_nanos(cost), unpriced)))
    }

    pub(super) async fn upstream_of_response(
        &self,
        owner: &str,
        id: &str,
    ) -> sqlx::Result<Option<String>> {
        let upstream = "SELECT upstream FROM requests WHERE response_id = ? AND owner = ? LIMIT 1";
        sqlx::query_scalar(upstream).bind(id).bind(owner).fetch_optional(&self.pool).await
    }

    /// The session into which this subagent's calls have gone.
    pub async fn session_of_subagent(
        &self,
        subagent: &str,
        owner: &str,
    ) -> sqlx::Result<Option<String>> {
        let session = "SELECT session FROM requests WHERE subagent = ? AND owner = ? LIMIT 1";
        sqlx::query_scalar(session).bind(subagent).bind(owner).fetch_optional(&self.pool).await
    }

    /// The session with this fingerprint that has had a call since `since`.
    pub async fn session_by_fingerprint(
        &self,
        fingerprint: &str,
        since: Timestamp,
    ) -> sqlx::Result<Option<String>> {
        let session = "SELECT session FROM sessions WHERE fingerprint = ? AND last_at >= ?
            ORDER BY last_at DESC LIMIT 1";
        let session = sqlx::query_scalar(session).bind(fingerprint).bind(since.as_millisecond());
        session.fetch_optional(&self.pool).await
    }
}

/// Of the sessions and owners that `choose` selects.
fn summaries(choose: impl FnOnce(&mut QueryBuilder<Sqlite>)) -> QueryBuilder<Sqlite> {
    let mut query = QueryBuilder::new(
        "SELECT session, owner, source, coalesce(s.tags, '{}') AS tags, first_at, last_at,
            cap, cap_is_granted, cap_set_at, ",
    );
    query.push(format_args!("{}, {SUMS} FROM (", evidence::COLUMNS));
    choose(&mut query);
    query.push(
        ") chosen LEFT JOIN sessions s USING (session, owner)
        LEFT JOIN session_budgets USING (session, owner) LEFT JOIN totals t USING (session, owner)
        GROUP BY session, owner ORDER BY last_at DESC, session, owner",
    );
    query
}

impl FromRow<'_, SqliteRow> for SessionSummary {
    fn from_row(row: &SqliteRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("session")?,
            owner: row.try_get("owner")?,
            source: row.try_get::<Option<&str>, _>("source")?.map(rows::name).transpose()?,
            tags: rows::json(row, "tags")?,
            first_at: rows::optional_time(row, "first_at")?,
            last_at: rows::optional_time(row, "last_at")?,
            totals: Totals::from_row(row)?,
            budget_usd: rows::amount(row, "cap")?,
            work: rows::json(row, "work")?,
            findings: rows::json(row, "findings")?,
            cap: StoredCap::read(row)?,
        })
    }
}
