//! One statement, for either database. Parameters are `$1`, `$2`, …, and the text has no other `$`.
//!
//! Postgres is sent each statement as one message, with its parameters quoted in place. A prepared
//! statement takes two, and between them a pooler such as PgBouncer may change the connection.

use std::fmt::{Display, Write};
use std::future::ready;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, TryStreamExt};
use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::types::ToSqlOutput;
use rusqlite::{CachedStatement, Connection, ToSql};
use serde::Serialize;
use sqlx::{AssertSqlSafe, PgConnection, PgPool, RawSql};

use super::error::{QueryError, QueryResult};
use super::row::{FromRow, Row};
use super::sqlite::{PooledConnection, SqlitePool};
use crate::money::Usd;

/// For a node's rounds and for transactions. Postgres must not queue statements that nobody waits for
/// any more, nor read all of a table whose statistics are old. `LOCAL`, since a pooler shares sessions.
const SETTINGS: &str =
    "SET LOCAL lock_timeout = '10s'; SET LOCAL enable_seqscan = off; SET LOCAL jit = off; ";

/// A statement and its parameters. Text from outside the code goes in only as a [`Parameter`].
#[derive(Debug)]
pub struct Sql {
    text: String,
    values: Vec<Parameter>,
}

/// A value for a statement. Postgres needs even a null's type.
#[derive(Clone, Debug)]
pub enum Parameter {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

type RowHandler = Box<dyn FnMut(Row) -> QueryResult<()> + Send>;

/// Where a statement runs.
#[derive(Debug)]
pub enum Executor<'c> {
    SqlitePool(&'c SqlitePool),
    Sqlite(&'c PooledConnection),
    PostgresPool(&'c PgPool),
    Postgres(&'c mut PgConnection),
}

impl Sql {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), values: Vec::new() }
    }

    /// Gives the next parameter its value.
    pub fn bind(mut self, value: impl Into<Parameter>) -> Self {
        self.values.push(value.into());
        self
    }

    pub fn push(&mut self, text: impl Display) -> &mut Self {
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{text}");
        self
    }

    pub fn push_bind(&mut self, value: impl Into<Parameter>) -> &mut Self {
        self.values.push(value.into());
        let number = self.values.len();
        self.push(format_args!("${number}"))
    }

    /// Gives the number of rows that it changed.
    pub fn execute<'c>(self, executor: impl Into<Executor<'c>>) -> BoxFuture<'c, QueryResult<u64>> {
        executor.into().execute(self).boxed()
    }

    /// Gives each row to `add`, so that they need not all be in memory at once.
    pub async fn fold<T: Send + 'static>(
        self,
        executor: impl Into<Executor<'_>>,
        start: T,
        mut add: impl FnMut(&mut T, Row) -> QueryResult<()> + Send + 'static,
    ) -> QueryResult<T> {
        let folded = Arc::new(Mutex::new(start));
        let shared = Arc::clone(&folded);
        let add = Box::new(move |row| add(&mut shared.lock(), row));
        executor.into().for_each_row(self, add).await?;
        let folded = Arc::into_inner(folded).map(Mutex::into_inner);
        Ok(folded.ok_or_else(|| std::io::Error::other("the query has not ended"))?)
    }

    pub async fn all<T: FromRow>(self, executor: impl Into<Executor<'_>>) -> QueryResult<Vec<T>> {
        self.fold(executor, Vec::new(), |all, row| T::from_row(&row).map(|it| all.push(it))).await
    }

    pub async fn optional<T: FromRow>(
        self,
        executor: impl Into<Executor<'_>>,
    ) -> QueryResult<Option<T>> {
        Ok(self.all(executor).await?.into_iter().next())
    }

    pub async fn one<T: FromRow>(self, executor: impl Into<Executor<'_>>) -> QueryResult<T> {
        self.optional(executor).await?.ok_or(QueryError::NoRow)
    }

    pub fn postgres_rows(
        self,
        connection: &mut PgConnection,
    ) -> impl Stream<Item = QueryResult<Row>> + Unpin {
        self.for_postgres(SETTINGS).fetch(connection).map_ok(Row::from).err_into()
    }

    pub fn execute_blocking(&self, connection: &Connection) -> QueryResult<u64> {
        Ok(self.for_sqlite(connection)?.raw_execute()? as u64)
    }

    pub fn all_blocking<T: FromRow>(&self, connection: &Connection) -> QueryResult<Vec<T>> {
        let mut statement = self.for_sqlite(connection)?;
        Row::all_of(&mut statement).map(|row| T::from_row(&row?)).collect()
    }

    fn for_sqlite<'c>(&self, connection: &'c Connection) -> QueryResult<CachedStatement<'c>> {
        // SQLite would take `$2` for a name, and number it by its place.
        let mut statement = connection.prepare_cached(&self.text.replace('$', "?"))?;
        for (number, value) in (1..=statement.parameter_count()).zip(&self.values) {
            statement.raw_bind_parameter(number, value)?;
        }
        Ok(statement)
    }

    fn for_postgres(self, settings: &str) -> RawSql {
        let mut pieces = self.text.split('$');
        let mut statement = [settings, pieces.next().unwrap_or_default()].concat();
        for piece in pieces {
            let rest = piece.trim_start_matches(|it: char| it.is_ascii_digit());
            let number: usize = piece[..piece.len() - rest.len()].parse().unwrap_or_default();
            // A parameter without a value stays as it is, for Postgres to refuse.
            let value = number.checked_sub(1).and_then(|index| self.values.get(index));
            statement += &value.map_or_else(|| format!("${number}"), Parameter::postgres_literal);
            statement += rest;
        }
        sqlx::raw_sql(AssertSqlSafe(statement))
    }
}

/// Nothing here is generic, so that the drivers' large futures are compiled once and not for each query.
impl<'c> Executor<'c> {
    async fn execute(self, sql: Sql) -> QueryResult<u64> {
        let done = match self {
            Self::SqlitePool(pool) => return pool.run(move |it| sql.execute_blocking(it)).await,
            Self::Sqlite(connection) => {
                return connection.run(move |it| sql.execute_blocking(it)).await;
            }
            Self::PostgresPool(pool) => sql.for_postgres("").execute(pool).await,
            Self::Postgres(connection) => sql.for_postgres(SETTINGS).execute(connection).await,
        };
        Ok(done?.rows_affected())
    }

    fn for_each_row(self, sql: Sql, mut each: RowHandler) -> BoxFuture<'c, QueryResult<()>> {
        let in_sqlite = |sql: Sql, mut each: RowHandler| {
            move |connection: &mut Connection| {
                let mut statement = sql.for_sqlite(connection)?;
                Row::all_of(&mut statement).try_for_each(|row| each(row?))
            }
        };
        let rows = match self {
            Self::SqlitePool(pool) => return pool.run(in_sqlite(sql, each)).boxed(),
            Self::Sqlite(connection) => return connection.run(in_sqlite(sql, each)).boxed(),
            Self::PostgresPool(pool) => sql.for_postgres("").fetch(pool),
            Self::Postgres(connection) => sql.for_postgres(SETTINGS).fetch(connection),
        };
        rows.err_into().try_for_each(move |row| ready(each(row.into()))).boxed()
    }
}

impl Parameter {
    /// An `E` string reads the same under any server setting, and sqlx always speaks UTF-8.
    fn postgres_literal(&self) -> String {
        match self {
            Self::Integer(None) => "NULL::bigint".to_owned(),
            Self::Integer(Some(integer)) => format!("'{integer}'::bigint"),
            Self::Text(None) => "NULL::text".to_owned(),
            Self::Text(Some(text)) => {
                // Postgres takes no NUL, and no label holds one.
                let text = text.replace('\0', "\u{fffd}").replace('\\', r"\\").replace('\'', "''");
                format!("E'{text}'::text")
            }
            Self::Bytes(bytes) => format!("decode('{}', 'hex')", hex::encode(bytes)),
        }
    }
}

/// A value as JSON, for a parameter.
pub fn json(value: &impl Serialize) -> QueryResult<Option<String>> {
    serde_json::to_string(value).map(Some).map_err(QueryError::decode)
}

impl ToSql for Parameter {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match self {
            Self::Integer(integer) => integer.to_sql(),
            Self::Text(text) => text.to_sql(),
            Self::Bytes(bytes) => bytes.to_sql(),
        }
    }
}

macro_rules! conversions {
    ($($target:ty { $($name:ident: $source:ty => $body:expr,)* })*) => {$($(
        impl<'c> From<$source> for $target {
            fn from($name: $source) -> Self {
                $body
            }
        }
    )*)*};
}

conversions! {
    Parameter {
        integer: i64 => Self::Integer(Some(integer)),
        integer: Option<i64> => Self::Integer(integer),
        integer: u32 => i64::from(integer).into(),
        flag: bool => i64::from(flag).into(),
        time: Timestamp => time.as_millisecond().into(),
        time: Option<Timestamp> => time.map(Timestamp::as_millisecond).into(),
        amount: Option<Usd> => amount.map(Usd::nanos).into(),
        text: &'c str => Self::Text(Some(text.to_owned())),
        text: &'c String => text.as_str().into(),
        text: Option<String> => Self::Text(text),
        bytes: &'c [u8] => Self::Bytes(bytes.to_vec()),
    }
    Executor<'c> {
        pool: &'c PgPool => Self::PostgresPool(pool),
        connection: &'c mut PgConnection => Self::Postgres(connection),
    }
}
