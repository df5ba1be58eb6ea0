//! Reservations as the processes on one data folder show them to each other.

use jiff::Timestamp;

use super::key::Period;
use crate::money::Usd;

/// The session, or the key and period, that a budget is for. Each period of a key is a budget of
/// its own, so nothing has to be reset.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BudgetScope {
    Session { id: String, owner: String },
    Key { name: String, period: Period, bounds: (Timestamp, Timestamp) },
}

/// A call's reservation as other processes see it: all that it has spent and reserved so far.
#[derive(Clone, Debug)]
pub struct SharedReservation {
    pub call: String,
    pub amount: Usd,
    /// With their caps.
    pub budgets: Vec<(BudgetScope, Usd)>,
    /// If set, it is written only where this, the spend and other calls' amounts are under every cap.
    pub must_fit: Option<Usd>,
}

/// Why a reservation was not written.
#[derive(Debug)]
pub struct ReservationRefusal {
    pub scope: BudgetScope,
    pub cap: Usd,
    /// Of the calls that have ended.
    pub spend: Usd,
}
