//! Budgets: whose they are, their caps and periods, and what calls hold of them.

pub mod caps;
pub mod period;
pub mod reservation;
pub mod scope;
