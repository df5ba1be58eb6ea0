//! One row of an answer, from either database.

use std::str::FromStr;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{ColumnIndex, Decode, Postgres, Row as _, Sqlite, Type};

use crate::money::Usd;
use crate::wire::Tokens;

#[derive(Debug)]
pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

pub trait FromRow: Sized {
    fn from_row(row: Row) -> sqlx::Result<Self>;
}

impl Row {
    pub fn get<'r, T>(
        &'r self,
        column: impl ColumnIndex<SqliteRow> + ColumnIndex<PgRow>,
    ) -> sqlx::Result<T>
    where
        T: Decode<'r, Sqlite> + Type<Sqlite> + Decode<'r, Postgres> + Type<Postgres>,
    {
        match self {
            Self::Sqlite(row) => row.try_get(column),
            Self::Postgres(row) => row.try_get(column),
        }
    }

    pub fn optional_number<T>(&self, column: &str) -> sqlx::Result<Option<T>>
    where
        T: TryFrom<i64, Error: std::error::Error + Send + Sync + 'static>,
    {
        let number = self.get::<Option<i64>>(column)?;
        number.map(T::try_from).transpose().map_err(sqlx::Error::decode)
    }

    /// A null, which is the sum of no rows, reads as zero.
    pub fn count(&self, column: &str) -> sqlx::Result<u64> {
        Ok(self.optional_number(column)?.unwrap_or_default())
    }

    pub fn flag(&self, column: &str) -> sqlx::Result<bool> {
        Ok(self.count(column)? != 0)
    }

    pub fn time(&self, column: &str) -> sqlx::Result<Timestamp> {
        Timestamp::from_millisecond(self.get(column)?).map_err(sqlx::Error::decode)
    }

    pub fn optional_time(&self, column: &str) -> sqlx::Result<Option<Timestamp>> {
        self.get::<Option<i64>>(column)?.map(|_| self.time(column)).transpose()
    }

    pub fn amount(&self, column: &str) -> sqlx::Result<Option<Usd>> {
        Ok(self.get::<Option<i64>>(column)?.map(Usd::from_nanos))
    }

    /// A null reads as zero.
    pub fn sum(&self, column: &str) -> sqlx::Result<Usd> {
        Ok(self.amount(column)?.unwrap_or_default())
    }

    pub fn json<T: DeserializeOwned>(&self, column: &str) -> sqlx::Result<T> {
        serde_json::from_str(self.get(column)?).map_err(sqlx::Error::decode)
    }

    pub fn name<T: FromStr<Err = strum::ParseError>>(&self, column: &str) -> sqlx::Result<T> {
        self.get::<&str>(column)?.parse().map_err(sqlx::Error::decode)
    }

    pub fn optional_name<T: FromStr<Err = strum::ParseError>>(
        &self,
        column: &str,
    ) -> sqlx::Result<Option<T>> {
        self.get::<Option<&str>>(column)?.map(|_| self.name(column)).transpose()
    }

    pub fn tokens(&self) -> sqlx::Result<Tokens> {
        Ok(Tokens {
            input: self.count("input_tokens")?,
            cache_read: self.count("cache_read_tokens")?,
            cache_write: self.count("cache_write_tokens")?,
            output: self.count("output_tokens")?,
        })
    }
}

impl FromRow for Row {
    fn from_row(row: Row) -> sqlx::Result<Self> {
        Ok(row)
    }
}

/// A row of one column.
macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        impl FromRow for $scalar {
            fn from_row(row: Row) -> sqlx::Result<Self> {
                row.get(0)
            }
        }
    )*};
}

scalars!(i64, Option<i64>, String, Option<String>, Vec<u8>);
