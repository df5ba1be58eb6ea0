//! Connections to a SQLite file, for async callers. Their work runs on blocking threads.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::task::spawn_blocking;

use super::error::QueryResult;

const MAX_CONNECTIONS: u32 = 6;
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// `NORMAL` survives any death of the process; only a power cut can take the last commits. Fewer
/// checkpoints write a busy page to the file less often.
const SETTINGS: &str = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 4000";

pub fn connect(path: &Path, flags: OpenFlags) -> QueryResult<Connection> {
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.execute_batch(SETTINGS)?;
    connection.set_prepared_statement_cache_capacity(32);
    Ok(connection)
}

/// A connection tuned for running the same few statements over and over.
pub fn connect_for_hot_path(path: &Path) -> QueryResult<Connection> {
    let connection = connect(path, OpenFlags::default())?;
    connection.pragma_update(None, "temp_store", "MEMORY")?;
    // Otherwise SQLite plans a look-up afresh for each value that is bound to it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> QueryResult<T> + Send + 'static,
) -> QueryResult<T> {
    let (sender, receiver) = oneshot::channel();
    // As one type, so that Tokio's task is compiled once.
    let job: Box<dyn FnOnce() + Send> = Box::new(move || drop(sender.send(work())));
    spawn_blocking(job);
    receiver.await.map_err(|_| io::Error::other("the query panicked or was cancelled"))?
}

/// A few connections to one file. Cheap to clone.
#[derive(Clone, Debug)]
pub struct SqlitePool {
    path: PathBuf,
    flags: OpenFlags,
    idle: Arc<Mutex<Vec<Connection>>>,
    permits: Arc<Semaphore>,
}

/// A connection that is in use. When the last clone goes, its open transaction is rolled back.
#[derive(Clone, Debug)]
pub struct PooledConnection(Arc<Mutex<Checkout>>);

/// A connection taken from the pool, which it goes back to when dropped.
#[derive(Debug)]
struct Checkout {
    /// `None` until it is first needed.
    connection: Option<Connection>,
    pool: SqlitePool,
    _permit: OwnedSemaphorePermit,
}

impl SqlitePool {
    /// `first` is a connection that was opened with the same `path` and `flags`.
    pub fn new(path: PathBuf, flags: OpenFlags, first: Connection) -> Self {
        let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
        Self { path, flags, idle: Arc::new(Mutex::new(vec![first])), permits }
    }

    pub async fn acquire(&self) -> QueryResult<PooledConnection> {
        let permit = Arc::clone(&self.permits).acquire_owned().await.map_err(io::Error::other)?;
        let connection = self.idle.lock().pop();
        let checkout = Checkout { connection, pool: self.clone(), _permit: permit };
        Ok(PooledConnection(Arc::new(Mutex::new(checkout))))
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> QueryResult<T> + Send + 'static,
    ) -> QueryResult<T> {
        self.acquire().await?.run(work).await
    }

    /// Runs several statements that have no parameters.
    pub async fn execute_batch(&self, statements: &'static str) -> QueryResult<()> {
        self.run(|connection| Ok(connection.execute_batch(statements)?)).await
    }

    /// Waits for the connections that are in use, and closes all.
    pub async fn close(&self) {
        let _all = self.permits.acquire_many(MAX_CONNECTIONS).await;
        self.permits.close();
        self.idle.lock().clear();
    }
}

impl PooledConnection {
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> QueryResult<T> + Send + 'static,
    ) -> QueryResult<T> {
        let checkout = Arc::clone(&self.0);
        blocking(move || {
            let Checkout { connection, pool, .. } = &mut *checkout.lock();
            match connection {
                Some(connection) => work(connection),
                None => work(connection.insert(connect(&pool.path, pool.flags)?)),
            }
        })
        .await
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        let is_clean = |it: &Connection| it.is_autocommit() || it.execute_batch("ROLLBACK").is_ok();
        self.pool.idle.lock().extend(self.connection.take().filter(is_clean));
    }
}
