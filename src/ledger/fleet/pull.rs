//! Pulls what has changed.
//!
//! The cursor is the snapshot of the last pull. What has changed since is what that snapshot could
//! not see: the work of later transactions, and of those that were then under way. So no commit is
//! missed for being slow, and none is fetched twice.

use futures_util::TryStreamExt;
use jiff::Timestamp;
use sqlx::{PgConnection, PgPool};

use super::pulled_tables::{self, PulledTable};
use crate::ledger::store::data_folder::DataFolder;
use crate::ledger::store::error::{QueryError, QueryResult};
use crate::ledger::store::postgres::with_timeout;
use crate::ledger::store::row::Row;
use crate::ledger::store::sql::Sql;

/// Small enough that a call's record never waits long for the store.
const CHUNK_LEN: usize = 1000;

/// The upper bound leaves out rows that came with a dump from another server.
const IS_NEW: &str = "(r.changed >= pg_snapshot_xmax($2::pg_snapshot) AND r.changed < pg_snapshot_xmax(pg_current_snapshot())
    OR r.changed = ANY (array(SELECT pg_snapshot_xip($2::pg_snapshot))))";

/// Copies the rows that have changed in Postgres into the data folder.
pub struct Puller {
    folder: DataFolder,
    node: String,
    cursor: Option<String>,
    is_first: bool,
}

impl Puller {
    /// Drops a cursor that is ahead of the server, which is then another or a restored one.
    pub async fn new(
        folder: DataFolder,
        node: String,
        cursor: Option<String>,
        postgres: &mut PgConnection,
    ) -> QueryResult<Self> {
        let if_valid = "SELECT $1 WHERE pg_snapshot_xmax($1::pg_snapshot) <= pg_snapshot_xmax(pg_current_snapshot())";
        let cursor = with_timeout(
            Sql::new(if_valid).bind(cursor.filter(|it| !it.is_empty())).optional(postgres),
        )
        .await?;
        Ok(Self { folder, node, cursor, is_first: true })
    }

    pub async fn pull(&mut self, postgres: &mut PgConnection) -> QueryResult<()> {
        let parts = pulled_tables::ALL
            .iter()
            .enumerate()
            .map(|(index, table)| pulled_tables::query(index, &self.condition(table)));
        let parts: Vec<String> = parts.collect();
        let pull = format!(
            "SELECT NULL, pg_current_snapshot()::text UNION ALL {}",
            parts.join(" UNION ALL ")
        );
        let mut rows =
            Sql::new(pull).bind(&self.node).bind(self.cursor.clone()).postgres_rows(postgres);

        let mut cursor = None;
        let mut chunk = Vec::new();
        let mut has_changes = self.is_first;
        while let Some(row) = with_timeout(rows.try_next()).await? {
            if row.at::<Option<i64>>(0)?.is_none() {
                cursor = row.at(1)?;
                continue;
            }
            has_changes = true;
            chunk.push(row);
            if chunk.len() == CHUNK_LEN {
                store_rows(&self.folder, std::mem::take(&mut chunk)).await?;
            }
        }
        store_rows(&self.folder, chunk).await?;

        if has_changes {
            Sql::new("UPDATE membership SET cursor = $1")
                .bind(cursor.clone())
                .execute(&self.folder)
                .await?;
        }
        self.cursor = cursor;
        self.is_first = false;
        Ok(())
    }

    fn condition(&self, table: &PulledTable) -> String {
        match (table.recent, &self.cursor) {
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
pub async fn session(pool: &PgPool, node: &str, id: &str, owner: &str) -> QueryResult<Vec<Row>> {
    let parts = [pulled_tables::CAPS, pulled_tables::SESSIONS]
        .map(|index| pulled_tables::query(index, "r.session = $2 AND r.owner = $3"));
    Sql::new(parts.join(" UNION ALL ")).bind(node).bind(id).bind(owner).all(pool).await
}

/// Writes pulled rows to their tables in the folder.
pub async fn store_rows(folder: &DataFolder, rows: Vec<Row>) -> QueryResult<()> {
    let mut by_table: [Vec<String>; pulled_tables::ALL.len()] = Default::default();
    for row in rows {
        let index = usize::try_from(row.at::<i64>(0)?).map_err(QueryError::decode)?;
        by_table.get_mut(index).ok_or(QueryError::NoRow)?.push(row.at(1)?);
    }
    for (table, rows) in
        pulled_tables::ALL.iter().zip(by_table).filter(|(_, rows)| !rows.is_empty())
    {
        table.upsert(&rows).execute(folder).await?;
    }
    Ok(())
}
