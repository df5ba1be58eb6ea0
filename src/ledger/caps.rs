//! Sessions' caps, which several processes and nodes may change at once.

use super::row::Row;
use crate::money::Usd;

pub(super) const COLUMNS: &str = "session, owner, cap, cap_is_granted, cap_set_at, cap_raised_at";

/// Ends an insert into `session_budgets AS b`. Of two caps, one that the operator set after the
/// other's last change wins, and otherwise the lower. So their order of arrival does not matter.
pub(super) const MERGE: &str = "ON CONFLICT (session, owner) DO UPDATE SET
    cap = CASE
        WHEN excluded.cap_raised_at >= b.cap_set_at THEN excluded.cap
        WHEN b.cap_raised_at >= excluded.cap_set_at THEN b.cap
        WHEN b.cap IS NULL OR excluded.cap < b.cap THEN excluded.cap
        ELSE b.cap END,
    cap_is_granted = CASE WHEN excluded.cap_raised_at > b.cap_raised_at
        THEN excluded.cap_is_granted ELSE b.cap_is_granted END,
    cap_set_at = CASE WHEN excluded.cap_set_at > b.cap_set_at THEN excluded.cap_set_at ELSE b.cap_set_at END,
    cap_raised_at = CASE WHEN excluded.cap_raised_at > b.cap_raised_at
        THEN excluded.cap_raised_at ELSE b.cap_raised_at END";

/// A cap as the store has it, without the configured default.
#[derive(Clone, Copy, Debug, Default)]
pub struct StoredCap {
    pub usd: Option<Usd>,
    /// The operator has set it, so it may be above the default. A client's own never is.
    pub is_granted: bool,
    /// Milliseconds since 1970. Of two caps, the later wins.
    pub set_at: i64,
}

impl StoredCap {
    /// The cap in force where sessions have this default.
    pub fn under(self, default: Option<Usd>) -> Option<Usd> {
        self.usd.into_iter().chain(default.filter(|_| !self.is_granted)).min()
    }

    pub(super) fn read(row: &Row) -> sqlx::Result<Self> {
        let set_at = row.optional_number("cap_set_at")?.unwrap_or_default();
        Ok(Self { usd: row.amount("cap")?, is_granted: row.flag("cap_is_granted")?, set_at })
    }
}

#[derive(Debug)]
pub struct CapChange {
    pub session: String,
    pub owner: String,
    pub cap: StoredCap,
    /// Otherwise a lower cap that another process has just set stays.
    pub may_raise: bool,
}
