//! Sessions' caps.

use serde::{Deserialize, Serialize};

use crate::money::Usd;

/// A cap as the store has it, without the configured default.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct StoredCap {
    pub usd: Option<Usd>,
    /// The operator has set it, so it may be above the default. A client's own never is.
    pub is_granted: bool,
    /// Milliseconds since 1970. Of two caps, the later wins.
    pub set_at: i64,
}

impl StoredCap {
    /// The cap in force where sessions have this default.
    pub fn effective(self, default: Option<Usd>) -> Option<Usd> {
        self.usd.into_iter().chain(default.filter(|_| !self.is_granted)).min()
    }
}

/// A budget as the store has it.
#[derive(Clone, Copy, Debug, Default)]
pub struct StoredBudget {
    /// What counts against the cap.
    pub spend: Usd,
    /// The part of a session's spend that its priced calls are known to have cost.
    pub cost: Usd,
    pub has_unpriced: bool,
    pub cap: StoredCap,
    /// Spend only ever grows while this stays the same.
    pub revision: i64,
}

/// A new cap for a session.
#[derive(Debug, Deserialize, Serialize)]
pub struct CapChange {
    pub session: String,
    pub owner: String,
    pub cap: StoredCap,
    /// Otherwise a lower cap that another process has just set stays.
    pub may_raise: bool,
}
