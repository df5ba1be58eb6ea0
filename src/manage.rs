//! What an operator changes: keys, budgets, prices already charged, and who is remembered. The
//! command line, the admin API and the dashboard all go through here, and so keep the same rules.

pub mod budgets;
mod error;
pub mod forget;
pub mod keys;
pub mod reprice;

pub use error::ManageError;
