//! Rows of `session_budgets`, which several processes and nodes may change at once.

use crate::ledger::model::budget::caps::StoredCap;
use crate::ledger::store::error::QueryResult;
use crate::ledger::store::row::{FromRow, Row};

pub const COLUMNS: &str = "session, owner, cap, cap_is_granted, cap_set_at, cap_raised_at";

/// Ends an insert into `session_budgets AS b`. Of two caps, one that the operator set after the
/// other's last change wins, and otherwise the lower. So their order of arrival does not matter.
pub const MERGE: &str = "ON CONFLICT (session, owner) DO UPDATE SET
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

impl FromRow for StoredCap {
    fn from_row(row: &Row) -> QueryResult<Self> {
        Ok(Self {
            usd: row.amount("cap")?,
            is_granted: row.flag("cap_is_granted")?,
            set_at: row.optional_number("cap_set_at")?.unwrap_or_default(),
        })
    }
}
