//! Sums of records.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::cell::Cell;
use super::record::Record;
use crate::money::Usd;
use crate::wire::Tokens;

/// What some calls have used and cost.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(from = "ShownTotals", into = "ShownTotals")]
pub struct Totals {
    pub requests: u64,
    pub unpriced_requests: u64,
    pub estimated_requests: u64,
    pub tokens: Tokens,
    pub(in crate::ledger) unpriced_possibly_billed: u64,
    pub(in crate::ledger) cost: Usd,
    pub(in crate::ledger) possibly_billed: Usd,
}

impl Totals {
    /// What the priced calls cost, estimated ones included.
    pub fn cost(&self) -> Option<Usd> {
        sum_if_known(self.cost, self.unpriced_requests)
    }

    pub fn possibly_billed(&self) -> Option<Usd> {
        sum_if_known(self.possibly_billed, self.unpriced_possibly_billed)
    }

    /// Each sum with the name of its column.
    pub(in crate::ledger) fn sum_columns(&self) -> [(&'static str, Cell<'static>); 10] {
        [
            ("requests", self.requests.into()),
            ("unpriced_requests", self.unpriced_requests.into()),
            ("estimated_requests", self.estimated_requests.into()),
            ("unpriced_possibly_billed", self.unpriced_possibly_billed.into()),
            ("input_tokens", self.tokens.input.into()),
            ("cache_read_tokens", self.tokens.cache_read.into()),
            ("cache_write_tokens", self.tokens.cache_write.into()),
            ("output_tokens", self.tokens.output.into()),
            ("cost", self.cost.into()),
            ("possibly_billed", self.possibly_billed.into()),
        ]
    }
}

/// `sum`, or `None` if it is zero only because `unpriced` calls could not be priced.
pub fn sum_if_known(sum: Usd, unpriced: u64) -> Option<Usd> {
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

/// [`Totals`] as JSON has them, where an unknown amount is null.
#[derive(Deserialize, Serialize)]
struct ShownTotals {
    requests: u64,
    cost_usd: Option<Usd>,
    possibly_billed_usd: Option<Usd>,
    unpriced_requests: u64,
    estimated_requests: u64,
    tokens: Tokens,
}

impl From<Totals> for ShownTotals {
    fn from(totals: Totals) -> Self {
        Self {
            requests: totals.requests,
            cost_usd: totals.cost(),
            possibly_billed_usd: totals.possibly_billed(),
            unpriced_requests: totals.unpriced_requests,
            estimated_requests: totals.estimated_requests,
            tokens: totals.tokens,
        }
    }
}

impl From<ShownTotals> for Totals {
    fn from(shown: ShownTotals) -> Self {
        Self {
            requests: shown.requests,
            unpriced_requests: shown.unpriced_requests,
            estimated_requests: shown.estimated_requests,
            tokens: shown.tokens,
            unpriced_possibly_billed: shown.possibly_billed_usd.is_none().into(),
            cost: shown.cost_usd.unwrap_or_default(),
            possibly_billed: shown.possibly_billed_usd.unwrap_or_default(),
        }
    }
}
