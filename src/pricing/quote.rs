//! What every source of prices answers with.

use rust_decimal::Decimal;

use crate::wire::EstimateReason;

/// The cost of some usage at one source's rates, unrounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quote {
    pub dollars: Decimal,
    /// Why it is only an estimate: the first thing for which the source had no rate.
    pub estimate_reason: Option<EstimateReason>,
}

/// A tool whose every use has a fee.
#[derive(Clone, Copy, Debug)]
pub enum SearchTool {
    Web,
    File,
}

impl Quote {
    /// Keeps `estimate_reason`, unless there is a reason already.
    pub fn note_estimate(&mut self, estimate_reason: impl Into<Option<EstimateReason>>) {
        self.estimate_reason = self.estimate_reason.or(estimate_reason.into());
    }

    pub fn add(&mut self, other: Self) {
        self.dollars = self.dollars.saturating_add(other.dollars);
        self.note_estimate(other.estimate_reason);
    }

    pub fn with_estimate(mut self, estimate_reason: Option<EstimateReason>) -> Self {
        self.note_estimate(estimate_reason);
        self
    }
}
