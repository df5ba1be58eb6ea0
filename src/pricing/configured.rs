//! A price from the configuration file.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::units::Rate;
use crate::wire::Usage;

/// Dollars per million tokens.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table with `input` and `output`")]
pub struct Price {
    input: Rate,
    output: Rate,
    /// Unset: as `input`.
    cache_read: Option<Rate>,
    /// Unset: as `input`.
    cache_write: Option<Rate>,
    /// Unset: as `cache_write`.
    cache_write_1h: Option<Rate>,
}

impl Price {
    /// Exact: counts and rates are bounded far below what a decimal holds.
    pub(super) fn dollars(&self, usage: &Usage) -> Decimal {
        let cache_write = self.cache_write.unwrap_or(self.input);
        let parts = [
            (usage.tokens.input, self.input),
            (usage.tokens.cache_read, self.cache_read.unwrap_or(self.input)),
            (usage.tokens.cache_write - usage.cache_write_1h, cache_write),
            (usage.cache_write_1h, self.cache_write_1h.unwrap_or(cache_write)),
            (usage.tokens.output, self.output),
        ];
        let millionths: Decimal =
            parts.iter().map(|(tokens, rate)| Decimal::from(*tokens) * rate.0).sum();
        millionths / Decimal::from(1_000_000)
    }
}
