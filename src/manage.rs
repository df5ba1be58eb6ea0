//! What an operator changes: keys, budgets, prices already charged, and who is remembered. The
//! command line, the admin API and the dashboard all go through here, and so keep the same rules.

pub mod budgets;
mod error;
pub mod forget;
pub mod keys;
pub mod reprice;

pub use error::ManageError;

use crate::ledger::Store;

/// Fails on one node's part of a fleet, where a change would reach no other, and soon be overwritten.
async fn refuse_fleet_node(store: &Store) -> Result<(), ManageError> {
    if store.is_fleet_node().await { Err(ManageError::FleetNode) } else { Ok(()) }
}
