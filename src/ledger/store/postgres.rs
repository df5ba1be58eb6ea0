//! Connections to Postgres, and its schema.

use std::io;
use std::time::Duration;

use futures_util::future::BoxFuture;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::postgres::PgPoolOptions;
use sqlx::{ConnectOptions, Connection, Error, PgConnection, PgPool, SqlStr};
use tokio::time::timeout;

use super::error::{QueryError, QueryResult};
use super::sql::Sql;
use super::url::DatabaseUrl;

/// Schema N is what the first N of these make.
const MIGRATIONS: [(&str, &str); 7] = [
    ("fleet", include_str!("../../../migrations/postgres/0001_fleet.sql")),
    ("waiting", include_str!("../../../migrations/postgres/0002_waiting.sql")),
    ("money", include_str!("../../../migrations/postgres/0003_money.sql")),
    ("accounting", include_str!("../../../migrations/postgres/0004_accounting.sql")),
    ("translation", include_str!("../../../migrations/postgres/0005_translation.sql")),
    ("trouble", include_str!("../../../migrations/postgres/0006_trouble.sql")),
    ("teams", include_str!("../../../migrations/postgres/0007_teams.sql")),
];

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// For a step of a round. A connection that is silent for longer is given up.
const STEP_TIMEOUT: Duration = Duration::from_secs(15);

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

/// A server that hangs must not hold up the exit.
pub async fn close(pool: &PgPool) {
    let _ = timeout(Duration::from_millis(500), pool.close()).await;
}

/// To a schema that is up to date.
pub fn connect(url: &DatabaseUrl) -> BoxFuture<'_, QueryResult<PgConnection>> {
    Box::pin(connect_and_migrate(url))
}

async fn connect_and_migrate(url: &DatabaseUrl) -> QueryResult<PgConnection> {
    let options = url.options();
    let mut connection = within(CONNECT_TIMEOUT, async { Ok(options.connect().await?) }).await?;

    // Asking first spares the lock, and lets in a user who may only read.
    let applied = Sql::new("SELECT max(version) FROM _sqlx_migrations WHERE success");
    let applied = match with_timeout(applied.one::<Option<i64>>(&mut connection)).await {
        Err(QueryError::Postgres(Error::Database(_))) => None,
        applied => applied?,
    };
    if applied < MIGRATIONS.len().try_into().ok() {
        migrate(&mut connection).await?;
    }
    Ok(connection)
}

/// In one transaction, which holds the lock. A pooler would leave a session's lock on another connection.
async fn migrate(connection: &mut PgConnection) -> QueryResult<()> {
    let mut transaction = connection.begin().await?;
    let lock =
        "SELECT pg_advisory_xact_lock(hashtext('steadygate ' || current_schemas(false)::text))";
    sqlx::raw_sql(lock).execute(&mut *transaction).await?;

    let migration = |((name, sql), version): ((&'static str, &'static str), i64)| {
        Migration::new(version, name.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    };
    let mut migrator =
        Migrator::with_migrations(MIGRATIONS.into_iter().zip(1..).map(migration).collect());
    migrator.set_ignore_missing(true).set_locking(false);
    let migrated = migrator.run_direct(None, &mut *transaction, false).await;
    migrated.map_err(|error| match error {
        MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _) => cause,
        other => other.into(),
    })?;
    Ok(transaction.commit().await?)
}

/// Fails `work` if Postgres does not answer within `STEP_TIMEOUT`.
pub async fn with_timeout<T>(work: impl Future<Output = QueryResult<T>>) -> QueryResult<T> {
    within(STEP_TIMEOUT, work).await
}

async fn within<T>(limit: Duration, work: impl Future<Output = QueryResult<T>>) -> QueryResult<T> {
    let silent = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {limit:?}"));
    timeout(limit, work).await.map_err(silent)?
}

/// A wrong password, database, privilege or certificate.
pub fn is_misconfiguration(error: &QueryError) -> bool {
    match error {
        QueryError::Postgres(Error::Tls(_) | Error::Configuration(_)) => true,
        QueryError::Postgres(Error::Io(cause)) => {
            matches!(cause.get_ref(), Some(inner) if inner.is::<rustls::Error>())
        }
        _ => error.has_postgres_code(&["28", "3D", "3F", "42"]),
    }
}
