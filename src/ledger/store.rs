//! The store that reports read and `keys` changes: a fleet's Postgres, or else the data folder's SQLite.

use std::io;
use std::path::{Path, PathBuf};

use sqlx::{PgPool, Postgres, Sqlite, SqlitePool};

use super::fleet::{self, DatabaseUrl};
use super::local::Local;
use super::sql::{On, Sql};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot write to the data folder {}: {cause}; choose another with --data-dir", .path.display())]
    Folder { path: PathBuf, cause: io::Error },
    #[error("cannot open the store {}: {cause}; check the file and the disk's free space, or choose another folder with --data-dir", .path.display())]
    Open { path: PathBuf, cause: sqlx::Error },
    #[error("cannot use the database {url}: {cause}; check --database-url")]
    Database { url: String, cause: String },
}

/// Where a store is.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    pub data_dir: &'a Path,
    pub database: Option<&'a DatabaseUrl>,
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub enum Store {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

#[derive(Debug)]
pub(super) enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

impl Store {
    /// Opens the store for writing, making it if need be.
    pub async fn create(place: Place<'_>) -> Result<Self, StoreError> {
        match place.database {
            Some(url) => fleet::open(url).await,
            None => Ok(Local::create(place.data_dir).await?.store()),
        }
    }

    /// Opens the store for reports. Where a folder has none, it reads as empty and nothing is made.
    pub async fn open(place: Place<'_>) -> Result<Self, StoreError> {
        match place.database {
            Some(url) => {
                let store = fleet::open(url).await?;
                fleet::ship_leftovers(place.data_dir, url).await;
                Ok(store)
            }
            None => Ok(Local::open(place.data_dir).await?.store()),
        }
    }

    /// Goes into the hashes of new keys.
    pub async fn salt(&self) -> sqlx::Result<Vec<u8>> {
        Sql::new("SELECT salt FROM store").one(self).await
    }

    /// Whether it is only one node's part of a fleet's store.
    pub async fn is_a_nodes(&self) -> bool {
        let nodes = Sql::new("SELECT count(*) FROM membership");
        !self.is_postgres() && nodes.one::<i64>(self).await.is_ok_and(|nodes| nodes > 0)
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(pool) => pool.close().await,
            Self::Postgres(pool) => fleet::close(pool).await,
        }
    }

    pub(super) fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// On SQLite it shuts out every other writer.
    pub(super) async fn begin(&self) -> sqlx::Result<Transaction> {
        match self {
            Self::Sqlite(pool) => pool.begin_with("BEGIN IMMEDIATE").await.map(Transaction::Sqlite),
            Self::Postgres(pool) => pool.begin().await.map(Transaction::Postgres),
        }
    }
}

impl Transaction {
    pub(super) async fn commit(self) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(transaction) => transaction.commit().await,
            Self::Postgres(transaction) => transaction.commit().await,
        }
    }
}

impl<'c> From<&'c Store> for On<'c> {
    fn from(store: &'c Store) -> Self {
        match store {
            Store::Sqlite(pool) => pool.into(),
            Store::Postgres(pool) => pool.into(),
        }
    }
}

impl<'c> From<&'c mut Transaction> for On<'c> {
    fn from(transaction: &'c mut Transaction) -> Self {
        match transaction {
            Transaction::Sqlite(transaction) => Self::Sqlite(transaction),
            Transaction::Postgres(transaction) => Self::Postgres(transaction),
        }
    }
}

impl Place<'_> {
    /// Whether there is anything to read.
    pub fn exists(&self) -> bool {
        self.database.is_some() || Local::path_in(self.data_dir).exists()
    }
}

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.database {
            Some(url) => url.fmt(f),
            None => Local::path_in(self.data_dir).display().fmt(f),
        }
    }
}
