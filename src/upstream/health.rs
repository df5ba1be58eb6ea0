//! What is known of each upstream's state, which all calls share and wait on.
//!
//! A call passes three lines on its way to an attempt:
//!
//! ```text
//! credential and model → model           → upstream
//! the rate limit         an outage of it   an outage of it, `max_concurrent` and `rpm`
//! ```
//!
//! While all three are empty and open, that takes no wait and no allocation.

mod admission;
mod breaker;
mod cuts;
mod fair_queue;
mod hedging;
mod line;
mod outage;
mod permit;
mod rate_limit;
mod state;

pub use admission::AdmissionRequest;
pub use breaker::Probe;
pub use fair_queue::FairnessKey;
pub use hedging::{MIN_STALL, Silence};
pub use permit::{FailureMarks, PeerOutcomes, Permit};
pub use state::{TargetHealth, UpstreamHealth, UpstreamStatus};
