//! The data folder and its SQLite file. Calls read and write nothing else, in a fleet too.

use std::fs::{DirBuilder, File};
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, OpenFlags};
use url::Url;

use super::database::Store;
use super::error::{OpenError, QueryError, QueryResult};
use super::migrations;
use super::process_lock::{self, ProcessLock};
use super::sql::Executor;
use super::sqlite::{self, SqlitePool};

const FILE_NAME: &str = "steadygate.db";

/// An open data folder. Cheap to clone.
#[derive(Clone, Debug)]
pub struct DataFolder {
    pub pool: SqlitePool,
    pub path: PathBuf,
    pub is_writable: bool,
}

impl DataFolder {
    pub fn store_path(path: &Path) -> PathBuf {
        path.join(FILE_NAME)
    }

    /// Opens the store for writing, making it if need be. This blocks, as do the other ways to open one.
    pub fn create(path: &Path) -> Result<Self, OpenError> {
        let unwritable = |cause| folder_error(path, cause);
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(unwritable)?;
        let _starting = start_lock(path).map_err(unwritable)?;
        Self::migrated(path)
    }

    /// Opens the store for reports. Where there is none, it reads as empty and nothing is made.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let exists = Self::store_path(path).try_exists();
        if !exists.map_err(|cause| open_error(path, cause.into()))? {
            return Self::empty(path).map_err(|cause| open_error(path, cause));
        }
        match start_lock(path) {
            Ok(_starting) => Self::migrated(path),
            Err(_) => Self::read_only(path),
        }
    }

    /// Tells other processes that a gateway runs here, until the lock is dropped.
    pub fn register_process(&self, address: SocketAddr) -> Result<ProcessLock, OpenError> {
        let lock =
            start_lock(&self.path).and_then(|_starting| ProcessLock::take(&self.path, address));
        lock.map_err(|cause| folder_error(&self.path, cause))
    }

    pub fn store(&self) -> Store {
        Store::Sqlite(self.pool.clone())
    }

    pub fn connect_for_hot_path(&self) -> QueryResult<Connection> {
        sqlite::connect_for_hot_path(&Self::store_path(&self.path))
    }

    pub fn error(&self, cause: QueryError) -> OpenError {
        open_error(&self.path, cause)
    }

    fn migrated(path: &Path) -> Result<Self, OpenError> {
        let failed = |cause| open_error(path, cause);
        let store_path = Self::store_path(path);
        let connect = || sqlite::connect(&store_path, OpenFlags::default());

        let mut connection = connect().map_err(failed)?;
        if migrations::is_outdated(migrations::schema(&connection).map_err(failed)?) {
            migrate_exclusively(connection, path)?;
            connection = connect().map_err(failed)?;
        }
        let pool = SqlitePool::new(store_path, OpenFlags::default(), connection);
        Ok(Self { pool, path: path.to_owned(), is_writable: true })
    }

    /// For someone who may read the folder but not write to it.
    fn read_only(path: &Path) -> Result<Self, OpenError> {
        let failed = |cause| open_error(path, cause);
        let store_path = Self::store_path(path);
        let absolute = std::path::absolute(&store_path).map_err(|cause| failed(cause.into()))?;
        // SQLite would make its log even to read. Without one, no process has the store open.
        let has_wal = path.join(format!("{FILE_NAME}-wal")).exists();
        let name = match Url::from_file_path(&absolute) {
            Ok(url) if !has_wal => format!("{url}?immutable=1").into(),
            _ => absolute,
        };

        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection = sqlite::connect(&name, flags).map_err(failed)?;
        if migrations::is_outdated(migrations::schema(&connection).map_err(failed)?) {
            return Err(OpenError::NotUpgraded { path: store_path });
        }
        let pool = SqlitePool::new(name, flags, connection);
        Ok(Self { pool, path: path.to_owned(), is_writable: false })
    }

    fn empty(path: &Path) -> QueryResult<Self> {
        let name = PathBuf::from("file:empty?mode=memory&cache=shared");
        let mut connection = sqlite::connect(&name, OpenFlags::default())?;
        migrations::run(&mut connection)?;
        let pool = SqlitePool::new(name, OpenFlags::default(), connection);
        Ok(Self { pool, path: path.to_owned(), is_writable: false })
    }
}

impl<'c> From<&'c DataFolder> for Executor<'c> {
    fn from(folder: &'c DataFolder) -> Self {
        Self::SqlitePool(&folder.pool)
    }
}

/// An older version counts on the schema that it knows, so no other process may have the store open.
fn migrate_exclusively(mut connection: Connection, path: &Path) -> Result<(), OpenError> {
    let store_path = DataFolder::store_path(path);
    if let Some(&address) = process_lock::listeners(path).first() {
        return Err(OpenError::OlderGateway { path: store_path, address });
    }

    let exclusive =
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA locking_mode = EXCLUSIVE");
    match exclusive.map_err(QueryError::from).and_then(|()| migrations::run(&mut connection)) {
        Err(QueryError::Sqlite(cause))
            if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) =>
        {
            Err(OpenError::InUse { path: store_path })
        }
        migrated => migrated.map_err(|cause| open_error(path, cause)),
    }
}

/// SQLite does not queue processes that switch to WAL or migrate at once, so this lock does.
fn start_lock(path: &Path) -> io::Result<File> {
    let file = File::create(path.join("start.lock"))?;
    file.lock().map(|()| file)
}

fn folder_error(path: &Path, cause: io::Error) -> OpenError {
    OpenError::Folder { path: path.to_owned(), cause }
}

fn open_error(path: &Path, cause: QueryError) -> OpenError {
    OpenError::Sqlite { path: DataFolder::store_path(path), cause }
}
