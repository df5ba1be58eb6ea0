//! The SQL and the row formats of single tables.

pub mod caps;
pub mod changes;
pub mod postgres_sums;
pub mod records;
pub mod scores;
pub mod spend;
pub mod sums;
