//! Brings a SQLite file's schema up to date.

use rusqlite::{Connection, TransactionBehavior};

use super::error::QueryResult;

/// Schema N is what the first N of these make.
const MIGRATIONS: [&str; 16] = [
    include_str!("../../../migrations/sqlite/0001_ledger.sql"),
    include_str!("../../../migrations/sqlite/0002_upstreams.sql"),
    include_str!("../../../migrations/sqlite/0003_prices.sql"),
    include_str!("../../../migrations/sqlite/0004_budgets.sql"),
    include_str!("../../../migrations/sqlite/0005_keys.sql"),
    include_str!("../../../migrations/sqlite/0006_retention.sql"),
    include_str!("../../../migrations/sqlite/0007_evidence.sql"),
    include_str!("../../../migrations/sqlite/0008_fleet.sql"),
    include_str!("../../../migrations/sqlite/0009_traffic.sql"),
    include_str!("../../../migrations/sqlite/0010_requests_by_time.sql"),
    include_str!("../../../migrations/sqlite/0011_waiting.sql"),
    include_str!("../../../migrations/sqlite/0012_money.sql"),
    include_str!("../../../migrations/sqlite/0013_journal.sql"),
    include_str!("../../../migrations/sqlite/0014_translation.sql"),
    include_str!("../../../migrations/sqlite/0015_trouble.sql"),
    include_str!("../../../migrations/sqlite/0016_teams.sql"),
];

/// Zero for an empty file.
pub fn schema(connection: &Connection) -> QueryResult<usize> {
    let read = |query| connection.query_one(query, [], |row| row.get::<_, u32>(0));
    let mut schema = read("PRAGMA user_version")?;
    // Schemas up to 12 were numbered in a table.
    if schema == 0 && connection.table_exists(None, "_sqlx_migrations")? {
        schema = read("SELECT coalesce(max(version), 0) FROM _sqlx_migrations")?;
    }
    Ok(schema as usize)
}

pub fn is_outdated(schema: usize) -> bool {
    schema < MIGRATIONS.len()
}

/// In one transaction, so a migration that is killed midway leaves the store as it was.
pub fn run(connection: &mut Connection) -> QueryResult<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (before, migration) in MIGRATIONS.iter().enumerate().skip(schema(&transaction)?) {
        transaction.execute_batch(migration)?;
        transaction.execute_batch(&format!("PRAGMA user_version = {}", before + 1))?;
    }
    Ok(transaction.commit()?)
}
