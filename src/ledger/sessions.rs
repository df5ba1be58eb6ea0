//! Questions about sessions.

use jiff::Timestamp;
use serde::Serialize;
use sqlx::sqlite::SqliteRow;
use sqlx::{FromRow, QueryBuilder, Row, Sqlite};

use super::record::{Record, Session, SessionSource, Tags};
use super::rows;
use super::store::Store;
use super::totals::{self, SUMS, Totals};
use crate::money::Usd;

#[derive(Debug, Serialize)]
pub struct SessionSummary {
    pub id: String,
    pub owner: String,
    pub source: SessionSource,
    /// Those of its last call that had any.
    pub tags: Tags,
    pub first_at: Timestamp,
    pub last_at: Timestamp,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug)]
pub enum Lookup {
    Found(SessionSummary),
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
        self.summaries(owner, |query| {
            query.push(" ORDER BY last_at DESC, session, owner LIMIT ").push_bind(page.limit);
            query.push(" OFFSET ").push_bind(page.offset);
        })
        .await
    }

    pub async fn session(&self, id: &str, owner: Option<&str>) -> sqlx::Result<Lookup> {
        let mut found = self
            .summaries(owner, |query| {
                query.push(" AND session = ").push_bind(id);
            })
            .await?;
        Ok(match found.len() {
            0 | 1 => found.pop().map_or(Lookup::Unknown, Lookup::Found),
            _ => Lookup::Ambiguous(found.into_iter().map(|session| session.owner).collect()),
        })
    }

    async fn summaries(
        &self,
        owner: Option<&str>,
        narrow: impl FnOnce(&mut QueryBuilder<Sqlite>),
    ) -> sqlx::Result<Vec<SessionSummary>> {
        let mut query =
            QueryBuilder::new("SELECT session, owner, source, s.tags, first_at, last_at, ");
        query.push(SUMS).push(" FROM (SELECT * FROM sessions WHERE true");
        if let Some(owner) = owner {
            query.push(" AND owner = ").push_bind(owner);
        }
        narrow(&mut query);
        query.push(
            ") s CROSS JOIN totals t USING (session, owner)
            GROUP BY session, owner ORDER BY last_at DESC, session, owner",
        );
        query.build_query_as().fetch_all(&self.pool).await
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

impl FromRow<'_, SqliteRow> for SessionSummary {
    fn from_row(row: &SqliteRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("session")?,
            owner: row.try_get("owner")?,
            source: rows::name(row.try_get("source")?)?,
            tags: rows::json(row, "tags")?,
            first_at: rows::time(row, "first_at")?,
            last_at: rows::time(row, "last_at")?,
            totals: Totals::from_row(row)?,
        })
    }
}
