//! Connections to Postgres, its schema, and what its errors mean.

use std::io;
use std::time::Duration;

use sqlx::migrate::MigrateError;
use sqlx::postgres::PgPoolOptions;
use sqlx::{ConnectOptions, Connection, Error, PgConnection, PgPool};
use tokio::time::timeout;

use super::url::DatabaseUrl;
use crate::ledger::sql::Sql;
use crate::ledger::store::{Store, StoreError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// For a step of a round. A connection that is silent for longer is given up.
const STEP_TIMEOUT: Duration = Duration::from_secs(15);

/// Postgres must not queue statements that nobody waits for any more. And a plan that was made
/// while a table was small must not go on reading all of it.
const SETTINGS: &str = "SELECT set_config('lock_timeout', '10s', false),
    set_config('enable_seqscan', 'off', false), set_config('jit', 'off', false)";

/// For reports and for calls' questions. The rounds have one more.
const MAX_CONNECTIONS: u32 = 3;

/// It keeps one connection ready, so that no call has to wait for a new one.
pub fn pool(url: &DatabaseUrl) -> PgPool {
    let pool = PgPoolOptions::new()
        .min_connections(1)
        .max_connections(MAX_CONNECTIONS)
        .acquire_timeout(CONNECT_TIMEOUT);
    pool.idle_timeout(Duration::from_mins(1)).connect_lazy_with(url.options())
}

pub async fn open(url: &DatabaseUrl) -> Result<Store, StoreError> {
    let checked = async { connect(url).await?.close().await };
    checked.await.map_err(|cause| url.error(&cause))?;
    Ok(Store::Postgres(pool(url)))
}

/// A server that hangs must not hold up the exit.
pub async fn close(pool: &PgPool) {
    let _ = timeout(Duration::from_millis(500), pool.close()).await;
}

/// To a schema that is up to date.
pub async fn connect(url: &DatabaseUrl) -> sqlx::Result<PgConnection> {
    let options = url.options();
    let mut connection = within(CONNECT_TIMEOUT, options.connect()).await?;
    let mut migrator = sqlx::migrate!("migrations/postgres");
    // Asking first spares the lock, and lets in a user who may only read.
    let applied = Sql::new("SELECT max(version) FROM _sqlx_migrations WHERE success");
    let applied = match step(applied.one::<Option<i64>>(&mut connection)).await {
        Err(Error::Database(_)) => None,
        applied => applied?,
    };
    if applied < migrator.iter().map(|migration| migration.version).max() {
        // It takes an advisory lock. Migrations only add, so an older node goes on beside a newer one.
        migrator.set_ignore_missing(true).run_direct(None, &mut connection, false).await.map_err(
            |error| match error {
                MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _) => cause,
                other => other.into(),
            },
        )?;
    }
    step(Sql::new(SETTINGS).execute(&mut connection)).await?;
    Ok(connection)
}

pub async fn step<T>(work: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    within(STEP_TIMEOUT, work).await
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = sqlx::Result<T>>,
) -> sqlx::Result<T> {
    let silent = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {limit:?}"));
    timeout(limit, work).await.map_err(silent)?
}

/// A wrong password, database, privilege or certificate.
pub fn is_set_up_wrongly(error: &Error) -> bool {
    let is_tls =
        |cause: &io::Error| matches!(cause.get_ref(), Some(inner) if inner.is::<rustls::Error>());
    matches!(error, Error::Tls(_) | Error::Configuration(_))
        || matches!(error, Error::Io(cause) if is_tls(cause))
        || has_class(error, &["28", "3D", "3F", "42"])
}

/// The fault is in the rows that were sent: bad data, a broken constraint or a limit passed.
pub fn blames_rows(error: &Error) -> bool {
    matches!(error, Error::ColumnDecode { .. }) || has_class(error, &["21", "22", "23", "54", "P0"])
}

pub fn describe(error: &Error) -> String {
    match error {
        Error::Database(cause) => cause.message().to_owned(),
        Error::Io(cause) => cause.to_string(),
        other => other.to_string(),
    }
}

fn has_class(error: &Error, classes: &[&str]) -> bool {
    let code = error
        .as_database_error()
        .and_then(|cause| cause.try_downcast_ref::<sqlx::postgres::PgDatabaseError>());
    code.is_some_and(|cause| classes.iter().any(|class| cause.code().starts_with(class)))
}
