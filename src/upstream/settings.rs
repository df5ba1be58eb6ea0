//! The `[[upstreams]]`, `[retry]`, `[timeouts]` and `[limits]` tables.

mod address;
mod limits;
mod retry;
mod target;

pub use address::BaseUrl;
pub use limits::{Limits, Timeouts};
pub use retry::{Commit, HedgeAfter, Retry};
pub use target::{Choice, UpstreamSettings};
