//! The SQLite file in the data folder. Calls read and write nothing else, in a fleet too.

use std::fs::{DirBuilder, File};
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use sqlx::SqlitePool;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};

use super::presence::{self, Presence};
use super::rows;
use super::sql::{On, Sql};
use super::store::{Store, StoreError};

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

const FILE_NAME: &str = "steadygate.db";

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Local {
    pub pool: SqlitePool,
    pub data_dir: PathBuf,
}

impl Local {
    pub fn path_in(data_dir: &Path) -> PathBuf {
        data_dir.join(FILE_NAME)
    }

    /// Opens the store for writing, making it if need be.
    pub async fn create(data_dir: &Path) -> Result<Self, StoreError> {
        let unwritable = |cause| folder_error(data_dir, cause);
        DirBuilder::new().recursive(true).mode(0o700).create(data_dir).map_err(unwritable)?;
        let _starting = start_lock(data_dir).map_err(unwritable)?;
        let options =
            options(data_dir).create_if_missing(true).journal_mode(SqliteJournalMode::Wal);
        let store = Self::connect(data_dir, options).await?;
        store.migrate().await?;
        store.close_interrupted().await.map_err(|cause| open_error(data_dir, cause))?;
        Ok(store)
    }

    /// The same for a gateway, whose running calls others must leave alone.
    pub(super) async fn join(
        data_dir: &Path,
        address: SocketAddr,
    ) -> Result<(Self, Presence), StoreError> {
        let store = Self::create(data_dir).await?;
        let presence =
            start_lock(data_dir).and_then(|_starting| Presence::announce(data_dir, address));
        Ok((store, presence.map_err(|cause| folder_error(data_dir, cause))?))
    }

    /// Opens the store for reports. Where there is none, it reads as empty and nothing is made.
    pub async fn open(data_dir: &Path) -> Result<Self, StoreError> {
        let exists = Self::path_in(data_dir).try_exists();
        let exists = exists.map_err(|cause| open_error(data_dir, cause.into()))?;
        let starting = exists.then(|| start_lock(data_dir));
        let options = match starting {
            None => in_memory(),
            Some(Ok(_)) => options(data_dir),
            // Someone who may read the folder but not write to it gets the store as it stands.
            Some(Err(_)) => return Self::connect(data_dir, read_only(data_dir)).await,
        };
        let store = Self::connect(data_dir, options).await?;
        store.migrate().await?;
        store.close_interrupted().await.map_err(|cause| open_error(data_dir, cause))?;
        Ok(store)
    }

    async fn connect(data_dir: &Path, options: SqliteConnectOptions) -> Result<Self, StoreError> {
        let pool = SqlitePoolOptions::new().max_connections(6).test_before_acquire(false);
        let pool = pool.connect_with(options).await.map_err(|cause| open_error(data_dir, cause))?;
        Ok(Self { pool, data_dir: data_dir.to_owned() })
    }

    async fn migrate(&self) -> Result<(), StoreError> {
        let mut migrator = sqlx::migrate!("migrations/sqlite");
        // No migration takes a column away, so an older gateway can go on beside a newer one.
        let migrated = migrator.set_ignore_missing(true).run(&self.pool).await;
        migrated.map_err(|cause| open_error(&self.data_dir, cause.into()))
    }

    /// Settles the calls that dead processes left running.
    pub async fn close_interrupted(&self) -> sqlx::Result<()> {
        let processes = "SELECT DISTINCT process FROM requests WHERE outcome = 'running'";
        let processes: Vec<String> = Sql::new(processes).all(self).await?;
        for process in processes.iter().filter(|it| presence::is_dead(&self.data_dir, it)) {
            Sql::new(rows::interrupt_running()).bind(process).execute(self).await?;
        }
        Ok(())
    }

    /// For many small statements: sqlx crosses a thread for each.
    pub fn plain_connection(&self) -> rusqlite::Result<rusqlite::Connection> {
        let connection = rusqlite::Connection::open(Self::path_in(&self.data_dir))?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // Otherwise SQLite plans a look-up afresh for each value that is bound to it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        Ok(connection)
    }

    pub fn store(&self) -> Store {
        Store::Sqlite(self.pool.clone())
    }

    /// Goes into the hashes of credentials.
    pub async fn salt(&self) -> Result<Vec<u8>, StoreError> {
        self.store().salt().await.map_err(|cause| open_error(&self.data_dir, cause))
    }
}

impl<'c> From<&'c Local> for On<'c> {
    fn from(local: &'c Local) -> Self {
        (&local.pool).into()
    }
}

/// SQLite does not queue processes that switch to WAL or migrate at once, so this lock does.
fn start_lock(data_dir: &Path) -> io::Result<File> {
    let file = File::create(data_dir.join("start.lock"))?;
    file.lock().map(|()| file)
}

/// `NORMAL` survives any death of the process; only a power cut can take the last commits.
fn options(data_dir: &Path) -> SqliteConnectOptions {
    SqliteConnectOptions::new()
        .filename(Local::path_in(data_dir))
        .synchronous(SqliteSynchronous::Normal)
        .busy_timeout(BUSY_TIMEOUT)
}

/// SQLite would make a journal even to read. Without one, no process has the store open.
fn read_only(data_dir: &Path) -> SqliteConnectOptions {
    let has_journal = data_dir.join(format!("{FILE_NAME}-wal")).exists();
    options(data_dir).read_only(true).immutable(!has_journal)
}

fn in_memory() -> SqliteConnectOptions {
    SqliteConnectOptions::new().filename("file:empty").in_memory(true).shared_cache(true)
}

fn folder_error(data_dir: &Path, cause: io::Error) -> StoreError {
    StoreError::Folder { path: data_dir.to_owned(), cause }
}

pub fn open_error(data_dir: &Path, cause: sqlx::Error) -> StoreError {
    StoreError::Open { path: Local::path_in(data_dir), cause }
}
