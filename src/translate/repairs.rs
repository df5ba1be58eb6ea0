//! Mends a request whose tuning parameters an upstream has rejected. Those change how a model
//! samples, or how long it may go on, and never what it is asked.

mod diagnosis;
mod repair;

pub use diagnosis::repair_for;
pub use repair::Repair;
