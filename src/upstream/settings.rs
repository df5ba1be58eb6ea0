//! The `[[upstreams]]`, `[retry]`, `[timeouts]` and `[limits]` tables.

mod address;
mod headers;
mod limits;
mod models;
mod retry;
mod upstream;

pub use address::BaseUrl;
pub use limits::{Limits, Timeouts};
pub use models::{ModelMap, ModelSettings};
pub use retry::{CommitMode, HedgeAfter, RetrySettings};
pub use upstream::{ChosenBy, UpstreamSettings};
