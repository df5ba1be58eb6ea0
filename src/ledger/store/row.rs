//! One row of an answer, from either database.

use std::str::FromStr;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use rusqlite::Statement;
use rusqlite::types::{FromSql, Value};
use serde::de::DeserializeOwned;
use sqlx::postgres::PgRow;
use sqlx::{Decode, Postgres, Row as _, Type};

use super::error::{QueryError, QueryResult};
use crate::money::Usd;
use crate::wire::Tokens;

/// A result row, whose values are read by column name. Cheap to clone.
#[derive(Clone, Debug)]
pub enum Row {
    Sqlite { indexes: Arc<HashMap<String, usize>>, values: Arc<[Value]> },
    Postgres(Arc<PgRow>),
}

/// A type that can be read from a row.
pub trait FromRow: Sized + Send + 'static {
    fn from_row(row: &Row) -> QueryResult<Self>;
}

/// A type that can be read from one value of either database.
pub trait FromValue: FromSql + for<'r> Decode<'r, Postgres> + Type<Postgres> {}

impl<T: FromSql + for<'r> Decode<'r, Postgres> + Type<Postgres>> FromValue for T {}

impl From<PgRow> for Row {
    fn from(row: PgRow) -> Self {
        Self::Postgres(Arc::new(row))
    }
}

impl Row {
    /// Runs a statement whose parameters are bound.
    pub fn all_of<'s>(
        statement: &'s mut Statement<'_>,
    ) -> impl Iterator<Item = QueryResult<Self>> + 's {
        let len = statement.column_count();
        let names = statement.column_names().map(str::to_owned);
        let indexes = Arc::new(names.zip(0..).collect());
        statement.raw_query().and_then(move |row| {
            let values = (0..len).map(|at| row.get(at)).collect::<Result<_, _>>()?;
            Ok(Self::Sqlite { indexes: Arc::clone(&indexes), values })
        })
    }

    pub fn get<T: FromValue>(&self, column: &str) -> QueryResult<T> {
        match self {
            Self::Sqlite { indexes, .. } => {
                let missing = || rusqlite::Error::InvalidColumnName(column.to_owned());
                self.at(*indexes.get(column).ok_or_else(missing)?)
            }
            Self::Postgres(row) => Ok(row.try_get(column)?),
        }
    }

    pub fn at<T: FromValue>(&self, index: usize) -> QueryResult<T> {
        match self {
            Self::Sqlite { values, .. } => {
                let value = values.get(index).ok_or(rusqlite::Error::InvalidColumnIndex(index))?;
                T::column_result(value.into()).map_err(QueryError::decode)
            }
            Self::Postgres(row) => Ok(row.try_get(index)?),
        }
    }

    pub fn optional_number<T>(&self, column: &str) -> QueryResult<Option<T>>
    where
        T: TryFrom<i64, Error: std::error::Error + Send + Sync + 'static>,
    {
        let number = self.get::<Option<i64>>(column)?;
        number.map(T::try_from).transpose().map_err(QueryError::decode)
    }

    /// A null, which is the sum of no rows, reads as zero.
    pub fn count(&self, column: &str) -> QueryResult<u64> {
        Ok(self.optional_number(column)?.unwrap_or_default())
    }

    pub fn flag(&self, column: &str) -> QueryResult<bool> {
        Ok(self.count(column)? != 0)
    }

    pub fn time(&self, column: &str) -> QueryResult<Timestamp> {
        Timestamp::from_millisecond(self.get(column)?).map_err(QueryError::decode)
    }

    pub fn optional_time(&self, column: &str) -> QueryResult<Option<Timestamp>> {
        self.get::<Option<i64>>(column)?.map(|_| self.time(column)).transpose()
    }

    pub fn amount(&self, column: &str) -> QueryResult<Option<Usd>> {
        Ok(self.get::<Option<i64>>(column)?.map(Usd::from_nanos))
    }

    /// A null reads as zero.
    pub fn sum(&self, column: &str) -> QueryResult<Usd> {
        Ok(self.amount(column)?.unwrap_or_default())
    }

    pub fn json<T: DeserializeOwned>(&self, column: &str) -> QueryResult<T> {
        serde_json::from_str(&self.get::<String>(column)?).map_err(QueryError::decode)
    }

    pub fn optional_json<T: DeserializeOwned>(&self, column: &str) -> QueryResult<Option<T>> {
        self.get::<Option<String>>(column)?.map(|_| self.json(column)).transpose()
    }

    pub fn name<T: FromStr<Err = strum::ParseError>>(&self, column: &str) -> QueryResult<T> {
        self.get::<String>(column)?.parse().map_err(QueryError::decode)
    }

    pub fn optional_name<T: FromStr<Err = strum::ParseError>>(
        &self,
        column: &str,
    ) -> QueryResult<Option<T>> {
        self.get::<Option<String>>(column)?.map(|_| self.name(column)).transpose()
    }

    pub fn tokens(&self) -> QueryResult<Tokens> {
        Ok(Tokens {
            input: self.count("input_tokens")?,
            cache_read: self.count("cache_read_tokens")?,
            cache_write: self.count("cache_write_tokens")?,
            output: self.count("output_tokens")?,
        })
    }
}

impl FromRow for Row {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(row.clone())
    }
}

/// A row of one column.
macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        impl FromRow for $scalar {
            fn from_row(row: &Row) -> QueryResult<Self> {
                row.at(0)
            }
        }
    )*};
}

impl<A: FromValue + Send + 'static, B: FromValue + Send + 'static> FromRow for (A, B) {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok((row.at(0)?, row.at(1)?))
    }
}

scalars!(i64, Option<i64>, String, Option<String>, Vec<u8>);
