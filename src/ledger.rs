//! The durable record of every call, and the questions that it answers.
//!
//! Several processes may share one store. Each has one writer, and totals are kept by triggers in
//! the same transaction as the records, so the two cannot disagree.

mod budgets;
mod evidence;
mod export;
mod filter;
mod key;
mod keys;
pub mod labels;
pub mod owner;
mod presence;
mod prices;
mod queue;
mod record;
mod report;
mod retention;
mod rows;
mod sessions;
mod store;
mod totals;
mod writer;

pub use budgets::{CapChange, StoredCap};
pub use evidence::Sighting;
pub use filter::Filter;
pub use key::{Key, KeyStatus, Period};
pub use keys::{KeyEdit, KeySummary, Secret};
pub use labels::Tags;
pub use presence::listeners;
pub use record::{AttemptRecord, FailureRecord, Outcome, Record, Session, SessionSource};
pub use report::{Dimension, Report};
pub use retention::Retention;
pub use sessions::{Lookup, Page, SessionSummary};
pub use store::{Store, StoreError};
pub use totals::Totals;
pub use writer::Ledger;
