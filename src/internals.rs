//! What tests, benchmarks and fuzz targets need. This is no interface: it may change in any release.

pub mod fuzz;

pub use crate::ledger::store_history;
pub use crate::scripted::*;
