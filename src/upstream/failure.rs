//! Every way in which an attempt can fail, whose fault that is, and what it may have cost.

mod cause;
mod class;
mod classified;
mod rejection;
mod rules;
mod stated_wait;
mod wrong_dialect;

pub use cause::{Billing, Cause};
pub use class::{FailureClass, Fault};
pub use classified::Failure;
pub use rejection::Rejection;
pub use rules::FailureRule;
pub use wrong_dialect::WrongDialect;
