//! The durable record of every call, and the questions that it answers.
//!
//! Several processes may share one store. Each has one writer, and totals are kept by triggers in
//! the same transaction as the records, so the two cannot disagree.

mod presence;
mod record;
mod report;
mod rows;
mod sessions;
mod store;
mod totals;
mod writer;

pub use record::{AttemptRecord, FailureRecord, Outcome, Record, Session, SessionSource, Tags};
pub use report::{Dimension, Filter, Report};
pub use sessions::{Lookup, Page, SessionSummary};
pub use store::{Store, StoreError};
pub use totals::Totals;
pub use writer::Ledger;
