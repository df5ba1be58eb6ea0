//! One statement, for either database. Parameters are `$1`, `$2`, …, which both understand.

use std::fmt::{Display, Write};

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Encode, PgConnection, PgPool, SqliteConnection, SqlitePool, Type};

use super::row::{FromRow, Row};
use crate::money::Usd;

/// Text from outside the code goes in only as a [`Value`].
#[derive(Debug)]
pub struct Sql {
    text: String,
    values: Vec<Value>,
}

/// Postgres needs even a null's type.
#[derive(Clone, Debug)]
pub enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

/// Where a statement runs.
#[derive(Debug)]
pub enum On<'c> {
    SqlitePool(&'c SqlitePool),
    Sqlite(&'c mut SqliteConnection),
    PostgresPool(&'c PgPool),
    Postgres(&'c mut PgConnection),
}

impl Sql {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), values: Vec::new() }
    }

    /// Gives the next parameter its value.
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    pub fn push(&mut self, text: impl Display) -> &mut Self {
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{text}");
        self
    }

    pub fn push_bind(&mut self, value: impl Into<Value>) -> &mut Self {
        self.values.push(value.into());
        let number = self.values.len();
        self.push(format_args!("${number}"))
    }

    /// Gives the number of rows that it changed.
    pub async fn execute(self, on: impl Into<On<'_>>) -> sqlx::Result<u64> {
        Ok(match on.into() {
            On::SqlitePool(pool) => self.query().execute(pool).await?.rows_affected(),
            On::Sqlite(connection) => self.query().execute(connection).await?.rows_affected(),
            On::PostgresPool(pool) => self.query().execute(pool).await?.rows_affected(),
            On::Postgres(connection) => self.query().execute(connection).await?.rows_affected(),
        })
    }

    pub fn rows<'c>(self, on: impl Into<On<'c>>) -> BoxStream<'c, sqlx::Result<Row>> {
        match on.into() {
            On::SqlitePool(pool) => self.query().fetch(pool).map_ok(Row::Sqlite).boxed(),
            On::Sqlite(connection) => self.query().fetch(connection).map_ok(Row::Sqlite).boxed(),
            On::PostgresPool(pool) => self.query().fetch(pool).map_ok(Row::Postgres).boxed(),
            On::Postgres(connection) => {
                self.query().fetch(connection).map_ok(Row::Postgres).boxed()
            }
        }
    }

    pub async fn all<T: FromRow>(self, on: impl Into<On<'_>>) -> sqlx::Result<Vec<T>> {
        let rows: Vec<Row> = self.rows(on).try_collect().await?;
        rows.into_iter().map(T::from_row).collect()
    }

    pub async fn optional<T: FromRow>(self, on: impl Into<On<'_>>) -> sqlx::Result<Option<T>> {
        Ok(self.all(on).await?.into_iter().next())
    }

    pub async fn one<T: FromRow>(self, on: impl Into<On<'_>>) -> sqlx::Result<T> {
        self.optional(on).await?.ok_or(sqlx::Error::RowNotFound)
    }

    fn query<D: sqlx::Database>(self) -> Query<'static, D, D::Arguments>
    where
        Option<i64>: Encode<'static, D> + Type<D>,
        Option<String>: Encode<'static, D> + Type<D>,
        Vec<u8>: Encode<'static, D> + Type<D>,
    {
        let query = sqlx::query(AssertSqlSafe(self.text));
        self.values.into_iter().fold(query, |query, value| match value {
            Value::Integer(integer) => query.bind(integer),
            Value::Text(text) => query.bind(text),
            Value::Bytes(bytes) => query.bind(bytes),
        })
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
    Value {
        integer: i64 => Self::Integer(Some(integer)),
        integer: Option<i64> => Self::Integer(integer),
        integer: u32 => i64::from(integer).into(),
        flag: bool => i64::from(flag).into(),
        time: Timestamp => time.as_millisecond().into(),
        time: Option<Timestamp> => time.map(Timestamp::as_millisecond).into(),
        amount: Option<Usd> => amount.map(Usd::nanos).into(),
        // Postgres takes no NUL, and no label holds one.
        text: &'c str => Self::Text(Some(text.replace('\0', "\u{fffd}"))),
        text: &'c String => text.as_str().into(),
        text: Option<String> => Self::Text(text),
        bytes: &'c [u8] => Self::Bytes(bytes.to_vec()),
    }
    On<'c> {
        pool: &'c SqlitePool => Self::SqlitePool(pool),
        connection: &'c mut SqliteConnection => Self::Sqlite(connection),
        pool: &'c PgPool => Self::PostgresPool(pool),
        connection: &'c mut PgConnection => Self::Postgres(connection),
    }
}
