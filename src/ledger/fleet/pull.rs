//! Pulls what has changed.
//!
//! The cursor is the snapshot of the last pull. What has changed since is what that snapshot could
//! not see: the work of later transactions, and of those that were then under way. So no commit is
//! missed for being slow, and none is fetched twice.

use futures_util::TryStreamExt;
use jiff::Timestamp;
use sqlx::{PgConnection, PgPool};

use super::feeds::{self, Feed};
use super::postgres::step;
use crate::ledger::local::Local;
use crate::ledger::row::Row;
use crate::ledger::sql::Sql;

/// Small enough that a call's record never waits long for the store.
const CHUNK_LEN: usize = 1000;

/// The upper bound leaves out rows that came with a dump from another server.
const IS_NEW: &str = "(r.changed >= pg_snapshot_xmax($2::pg_snapshot) AND r.changed < pg_snapshot_xmax(pg_current_snapshot())
    OR r.changed = ANY (array(SELECT pg_snapshot_xip($2::pg_snapshot))))";

pub struct Puller {
    local: Local,
    node: String,
    cursor: Option<String>,
    is_first: bool,
}

impl Puller {
    /// Drops a cursor that is ahead of the server, which is then another or a restored one.
    pub async fn new(
        local: Local,
        node: String,
        cursor: Option<String>,
        postgres: &mut PgConnection,
    ) -> sqlx::Result<Self> {
        let holds = "SELECT $1 WHERE pg_snapshot_xmax($1::pg_snapshot) <= pg_snapshot_xmax(pg_current_snapshot())";
        let cursor =
            step(Sql::new(holds).bind(cursor.filter(|it| !it.is_empty())).optional(postgres))
                .await?;
        Ok(Self { local, node, cursor, is_first: true })
    }

    pub async fn pull(&mut self, postgres: &mut PgConnection) -> sqlx::Result<()> {
        let parts = feeds::ALL
            .iter()
            .enumerate()
            .map(|(index, feed)| feeds::query(index, &self.which(feed)));
        let parts: Vec<String> = parts.collect();
        let pull = format!(
            "SELECT NULL, pg_current_snapshot()::text UNION ALL {}",
            parts.join(" UNION ALL ")
        );
        let mut rows = Sql::new(pull).bind(&self.node).bind(self.cursor.clone()).rows(postgres);

        let (mut cursor, mut chunk, mut has_news) = (None, Vec::new(), self.is_first);
        while let Some(row) = step(rows.try_next()).await? {
            if row.get::<Option<i64>>(0)?.is_none() {
                cursor = row.get(1)?;
                continue;
            }
            has_news = true;
            chunk.push(row);
            if chunk.len() == CHUNK_LEN {
                keep(&self.local, std::mem::take(&mut chunk)).await?;
            }
        }
        keep(&self.local, chunk).await?;
        if has_news {
            Sql::new("UPDATE membership SET cursor = $1")
                .bind(cursor.clone())
                .execute(&self.local)
                .await?;
        }
        (self.cursor, self.is_first) = (cursor, false);
        Ok(())
    }

    fn which(&self, feed: &Feed) -> String {
        match (feed.recent, &self.cursor) {
            (None, _) if self.is_first => "true".to_owned(),
            (Some((column, age)), None) => {
                let since = Timestamp::now().checked_sub(age).unwrap_or(Timestamp::UNIX_EPOCH);
                format!("r.{column} >= {}", since.as_millisecond())
            }
            _ => IS_NEW.to_owned(),
        }
    }
}

/// One session's sums and cap.
pub async fn session(pool: &PgPool, node: &str, id: &str, owner: &str) -> sqlx::Result<Vec<Row>> {
    let parts = [feeds::CAPS, feeds::SESSIONS]
        .map(|index| feeds::query(index, "r.session = $2 AND r.owner = $3"));
    Sql::new(parts.join(" UNION ALL ")).bind(node).bind(id).bind(owner).all(pool).await
}

pub async fn keep(local: &Local, rows: Vec<Row>) -> sqlx::Result<()> {
    let mut by_feed: [Vec<String>; feeds::ALL.len()] = Default::default();
    for row in rows {
        let index = usize::try_from(row.get::<i64>(0)?).map_err(sqlx::Error::decode)?;
        by_feed.get_mut(index).ok_or(sqlx::Error::RowNotFound)?.push(row.get(1)?);
    }
    for (feed, rows) in feeds::ALL.iter().zip(by_feed).filter(|(_, rows)| !rows.is_empty()) {
        feed.keep(&rows).execute(local).await?;
    }
    Ok(())
}
