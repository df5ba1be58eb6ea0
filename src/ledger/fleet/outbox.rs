//! The outbox: a table in the data folder that names the rows which are still to be shipped to Postgres.

use std::ops::RangeInclusive;

use crate::ledger::store::data_folder::DataFolder;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::Row;
use crate::ledger::store::sql::Sql;

const BATCH_LEN: u32 = 1000;

/// Few, since each that is refused again costs statements of its own.
const RETRIED_AT_ONCE: u32 = 100;

/// How many wait, and how many of those were refused. Entries leave from the front, so a long
/// outbox need not be counted.
pub async fn len(folder: &DataFolder) -> QueryResult<(u64, u64)> {
    let len = "SELECT (SELECT count(*) FROM outbox WHERE is_refused = 1) AS refused,
        (SELECT max(seq) FROM outbox WHERE is_refused = 0) - (SELECT min(seq) FROM outbox WHERE is_refused = 0) + 1 AS queued";
    let len: Row = Sql::new(len).one(folder).await?;
    Ok((len.count("queued")? + len.count("refused")?, len.count("refused")?))
}

/// The entries that go next, and whether others wait behind them.
pub async fn next(folder: &DataFolder) -> QueryResult<Option<(RangeInclusive<i64>, bool)>> {
    let ends = "SELECT (SELECT min(seq) FROM outbox WHERE is_refused = 0), (SELECT max(seq) FROM outbox WHERE is_refused = 0)";
    let ends: Row = Sql::new(ends).one(folder).await?;
    Ok(ends.at::<Option<i64>>(0)?.zip(ends.at::<Option<i64>>(1)?).map(|(first, last)| {
        let end = last.min(first + i64::from(BATCH_LEN) - 1);
        (first..=end, end < last)
    }))
}

/// Deletes the entries up to `last`, which Postgres has, and notes how far shipping has come.
pub async fn remove_shipped(folder: &DataFolder, last: i64) -> QueryResult<()> {
    let mut transaction = folder.store().begin().await?;
    Sql::new("DELETE FROM outbox WHERE is_refused = 0 AND seq <= $1")
        .bind(last)
        .execute(&mut transaction)
        .await?;
    Sql::new("UPDATE membership SET shipped = max(shipped, $1)")
        .bind(last)
        .execute(&mut transaction)
        .await?;
    transaction.commit().await
}

pub async fn set_aside(folder: &DataFolder, entry: i64) -> QueryResult<()> {
    Sql::new("UPDATE outbox SET is_refused = 1 WHERE seq = $1")
        .bind(entry)
        .execute(folder)
        .await
        .map(drop)
}

/// Puts the refused entries that have waited longest at the back of the line.
pub async fn retry_refused(folder: &DataFolder) -> QueryResult<()> {
    let oldest = format!("FROM outbox WHERE is_refused = 1 ORDER BY seq LIMIT {RETRIED_AT_ONCE}");
    let mut transaction = folder.store().begin().await?;
    let again = format!(
        "INSERT INTO outbox (source, session, owner, id) SELECT source, session, owner, id {oldest}"
    );
    Sql::new(again).execute(&mut transaction).await?;
    Sql::new(format!("DELETE FROM outbox WHERE seq IN (SELECT seq {oldest})"))
        .execute(&mut transaction)
        .await?;
    transaction.commit().await
}
