//! Sums of records.

use std::ops::AddAssign;

use serde::ser::{Serialize, SerializeStruct, Serializer};
use sqlx::sqlite::SqliteRow;
use sqlx::{FromRow, Row};

use super::record::Record;
use super::rows;
use crate::money::Usd;
use crate::wire::Tokens;

/// The columns of `totals`, summed. Over no rows they are null, which reads as zero.
pub(super) const SUMS: &str = "sum(t.requests) AS requests,
    sum(t.unpriced_requests) AS unpriced_requests, sum(t.estimated_requests) AS estimated_requests,
    sum(t.unpriced_possibly_billed) AS unpriced_possibly_billed,
    sum(t.input_tokens) AS input_tokens, sum(t.cache_read_tokens) AS cache_read_tokens,
    sum(t.cache_write_tokens) AS cache_write_tokens, sum(t.output_tokens) AS output_tokens,
    sum(t.cost) AS cost, sum(t.possibly_billed) AS possibly_billed";

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub requests: u64,
    pub unpriced_requests: u64,
    pub estimated_requests: u64,
    pub tokens: Tokens,
    unpriced_possibly_billed: u64,
    cost: Usd,
    possibly_billed: Usd,
}

impl Totals {
    /// What the priced calls cost, estimated ones included.
    pub fn cost(&self) -> Option<Usd> {
        known(self.cost, self.unpriced_requests)
    }

    pub fn possibly_billed(&self) -> Option<Usd> {
        known(self.possibly_billed, self.unpriced_possibly_billed)
    }
}

/// A sum of zero is unknown, and not zero, when there are calls that it could not price.
pub(super) fn known(sum: Usd, unpriced: u64) -> Option<Usd> {
    (sum > Usd::ZERO || unpriced == 0).then_some(sum)
}

impl From<&Record> for Totals {
    fn from(record: &Record) -> Self {
        Self {
            requests: 1,
            unpriced_requests: record.cost_usd.is_none().into(),
            estimated_requests: record.estimated.into(),
            tokens: record.tokens,
            unpriced_possibly_billed: record.possibly_billed_usd.is_none().into(),
            cost: record.cost_usd.unwrap_or_default(),
            possibly_billed: record.possibly_billed_usd.unwrap_or_default(),
        }
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.unpriced_requests += other.unpriced_requests;
        self.estimated_requests += other.estimated_requests;
        self.tokens += other.tokens;
        self.unpriced_possibly_billed += other.unpriced_possibly_billed;
        self.cost += other.cost;
        self.possibly_billed += other.possibly_billed;
    }
}

impl FromRow<'_, SqliteRow> for Totals {
    fn from_row(row: &SqliteRow) -> sqlx::Result<Self> {
        Ok(Self {
            requests: row.try_get("requests")?,
            unpriced_requests: row.try_get("unpriced_requests")?,
            estimated_requests: row.try_get("estimated_requests")?,
            tokens: rows::tokens(row)?,
            unpriced_possibly_billed: row.try_get("unpriced_possibly_billed")?,
            cost: Usd::from_nanos(row.try_get("cost")?),
            possibly_billed: Usd::from_nanos(row.try_get("possibly_billed")?),
        })
    }
}

impl Serialize for Totals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut totals = serializer.serialize_struct("Totals", 6)?;
        totals.serialize_field("requests", &self.requests)?;
        totals.serialize_field("cost_usd", &self.cost())?;
        totals.serialize_field("possibly_billed_usd", &self.possibly_billed())?;
        totals.serialize_field("unpriced_requests", &self.unpriced_requests)?;
        totals.serialize_field("estimated_requests", &self.estimated_requests)?;
        totals.serialize_field("tokens", &self.tokens)?;
        totals.end()
    }
}
