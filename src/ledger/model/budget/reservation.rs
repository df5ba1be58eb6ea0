//! What processes show each other of the budgets that they spend: reservations within a data folder,
//! and leases within a fleet.

use super::scope::BudgetScope;
use crate::money::Usd;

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

/// The part of a budget that a process claims from its fleet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LeaseClaim {
    /// What it has reserved, or has spent and not yet shipped.
    pub used: Usd,
    /// What it wants to be free to spend beyond that.
    pub spare: Usd,
}

/// A budget as Postgres has it, just after a claim.
#[derive(Clone, Copy, Debug, Default)]
pub struct FleetBalance {
    pub spend: Usd,
    /// The sum of the other processes' claims.
    pub others: LeaseClaim,
    pub other_holders: u32,
}
