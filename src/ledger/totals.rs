//! Sums of records.

use std::ops::AddAssign;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::record::Record;
use super::row::Row;
use crate::money::Usd;
use crate::wire::Tokens;

/// The columns of `totals` that are sums.
pub(super) const FIGURES: [&str; 10] = [
    "requests",
    "unpriced_requests",
    "estimated_requests",
    "unpriced_possibly_billed",
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
    "cost",
    "possibly_billed",
];

/// Records in the shape of `totals`, but with their own starts for quarters.
pub(super) const RECORDS: &str =
    "(SELECT started_at, started_at AS quarter, session, owner, model, upstream, tags,
    1 AS requests, CAST(cost IS NULL AS integer) AS unpriced_requests, estimated AS estimated_requests,
    CAST(possibly_billed IS NULL AS integer) AS unpriced_possibly_billed,
    input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost, possibly_billed
    FROM requests WHERE outcome <> 'running')";

/// Those columns of a table named `t`, summed.
pub(super) fn sums() -> String {
    FIGURES.map(|figure| format!("CAST(sum(t.{figure}) AS bigint) AS {figure}")).join(", ")
}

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

    pub(super) fn read(row: &Row) -> sqlx::Result<Self> {
        Ok(Self {
            requests: row.count("requests")?,
            unpriced_requests: row.count("unpriced_requests")?,
            estimated_requests: row.count("estimated_requests")?,
            tokens: row.tokens()?,
            unpriced_possibly_billed: row.count("unpriced_possibly_billed")?,
            cost: row.sum("cost")?,
            possibly_billed: row.sum("possibly_billed")?,
        })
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
