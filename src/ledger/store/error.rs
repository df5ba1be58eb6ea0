//! How a store can fail.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// The result of reading or writing a store.
pub type QueryResult<T> = Result<T, QueryError>;

/// Why a store could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("{}", describe(.0))]
    Postgres(#[from] sqlx::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("a stored value cannot be read: {0}")]
    Decode(Box<dyn Error + Send + Sync>),
    #[error("a row that should be there is missing")]
    NoRow,
    /// Holds why Postgres lacks some of this node's records.
    #[error("{0}")]
    NotShipped(String),
}

/// Why a store could not be opened.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot write to the data folder {}: {cause}; choose another with --data-dir", .path.display())]
    Folder { path: PathBuf, cause: io::Error },
    #[error("cannot open the store {}: {cause}; check the file and the disk's free space, or choose another folder with --data-dir", .path.display())]
    Sqlite { path: PathBuf, cause: QueryError },
    #[error("cannot upgrade the store {}: an older steadygate is running on it at {address}; stop that first", .path.display())]
    OlderGateway { path: PathBuf, address: SocketAddr },
    #[error("cannot upgrade the store {}: another program has it open; close that first", .path.display())]
    InUse { path: PathBuf },
    #[error("cannot read the store {}: it needs an upgrade; run this once as a user who may write to it", .path.display())]
    NotUpgraded { path: PathBuf },
    #[error("cannot use the database {url}: {cause}; check --database-url")]
    Database { url: String, cause: String },
}

impl QueryError {
    pub fn decode(cause: impl Error + Send + Sync + 'static) -> Self {
        Self::Decode(cause.into())
    }

    /// The fault is in the rows that were given: bad data, a broken constraint or a limit passed.
    pub fn is_caused_by_data(&self) -> bool {
        use rusqlite::ErrorCode::{ConstraintViolation, TooBig, TypeMismatch};
        match self {
            Self::Sqlite(cause) => {
                matches!(
                    cause.sqlite_error_code(),
                    Some(ConstraintViolation | TooBig | TypeMismatch)
                )
            }
            Self::Decode(_) => true,
            _ => self.has_postgres_code(&["21", "22", "23", "54", "P0"]),
        }
    }

    /// Whether Postgres's code for it begins with one of `starts`.
    pub fn has_postgres_code(&self, starts: &[&str]) -> bool {
        let Self::Postgres(sqlx::Error::Database(cause)) = self else { return false };
        cause.code().is_some_and(|code| starts.iter().any(|start| code.starts_with(start)))
    }
}

fn describe(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Database(cause) => cause.message().to_owned(),
        sqlx::Error::Io(cause) => cause.to_string(),
        other => other.to_string(),
    }
}
