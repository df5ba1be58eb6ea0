//! The store that reports read and `keys` changes: a fleet's Postgres, or else the data folder's SQLite.

use futures_util::future::BoxFuture;
use sqlx::{PgPool, Postgres};

use super::error::QueryResult;
use super::postgres;
use super::sql::{Executor, Sql};
use super::sqlite::{PooledConnection, SqlitePool};
use super::tables::{postgres_sums, sums};
use crate::ledger::model::row_change::RowChange;

/// Connections to either database. Cheap to clone.
#[derive(Clone, Debug)]
pub enum Store {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

/// An open transaction on either database. Dropping it rolls it back.
#[derive(Debug)]
pub enum Transaction {
    Sqlite(PooledConnection),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

impl Store {
    /// Goes into the hashes of credentials and of new keys.
    pub async fn salt(&self) -> QueryResult<Vec<u8>> {
        Sql::new("SELECT salt FROM store").one(self).await
    }

    /// Whether it is only one node's part of a fleet's store.
    pub async fn is_fleet_node(&self) -> bool {
        let nodes = Sql::new("SELECT count(*) FROM membership");
        !self.is_postgres() && nodes.one::<i64>(self).await.is_ok_and(|nodes| nodes > 0)
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(pool) => pool.close().await,
            Self::Postgres(pool) => postgres::close(pool).await,
        }
    }

    pub(in crate::ledger) fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// The SQL function that gives the place of a text in another, or zero.
    pub(in crate::ledger) fn position_function(&self) -> &'static str {
        if self.is_postgres() { "strpos" } else { "instr" }
    }

    /// On SQLite it shuts out every other writer.
    pub(in crate::ledger) fn begin(&self) -> BoxFuture<'_, QueryResult<Transaction>> {
        Box::pin(async move {
            match self {
                Self::Sqlite(pool) => {
                    let mut transaction = Transaction::Sqlite(pool.acquire().await?);
                    Sql::new("BEGIN IMMEDIATE").execute(&mut transaction).await?;
                    Ok(transaction)
                }
                Self::Postgres(pool) => Ok(Transaction::Postgres(pool.begin().await?)),
            }
        })
    }

    /// For a change that can lower spend, which running gateways must be told of. It shuts out
    /// every other such change.
    pub(in crate::ledger) async fn begin_correction(&self) -> QueryResult<Transaction> {
        let mut transaction = self.begin().await?;
        Sql::new("UPDATE spend_revision SET revision = revision + 1")
            .execute(&mut transaction)
            .await?;
        Ok(transaction)
    }
}

impl Transaction {
    /// Applies a correction to the sums.
    pub async fn correct_sums(&mut self, changes: Vec<RowChange<'_>>) -> QueryResult<()> {
        let changes: Vec<_> = changes.into_iter().map(RowChange::into_owned).collect();
        match self {
            Self::Sqlite(connection) => {
                connection.run(move |it| sums::merge_into_sqlite(it, &changes, || ())).await
            }
            // With no node's name, so that every node counts it as spend from elsewhere.
            Self::Postgres(_) => {
                let mut statement = postgres_sums::upserts(&changes, "")?;
                statement.push("done AS (SELECT) SELECT FROM done");
                statement.execute(self).await.map(drop)
            }
        }
    }

    pub async fn commit(mut self) -> QueryResult<()> {
        match self {
            Self::Sqlite(_) => Sql::new("COMMIT").execute(&mut self).await.map(drop),
            Self::Postgres(transaction) => Ok(transaction.commit().await?),
        }
    }
}

impl<'c> From<&'c Store> for Executor<'c> {
    fn from(store: &'c Store) -> Self {
        match store {
            Store::Sqlite(pool) => Self::SqlitePool(pool),
            Store::Postgres(pool) => Self::PostgresPool(pool),
        }
    }
}

impl<'c> From<&'c mut Transaction> for Executor<'c> {
    fn from(transaction: &'c mut Transaction) -> Self {
        match transaction {
            Transaction::Sqlite(connection) => Self::Sqlite(connection),
            Transaction::Postgres(transaction) => Self::Postgres(transaction),
        }
    }
}
