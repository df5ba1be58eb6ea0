//! What is known of each upstream's state, which all calls share and wait on.
//!
//! A call passes three queues on its way to an attempt:
//!
//! ```text
//! credential and model → model           → upstream
//! the rate limit         an outage of it   an outage of it, `max_concurrent` and `rpm`
//! ```
//!
//! While all three are empty and open, that takes no wait and no allocation.

mod breaker;
mod fair_queue;
mod hedging;
mod outage;
mod rate_limit;
mod state;
mod stream_cuts;
mod target;
mod wait_queue;

pub use breaker::Probe;
pub use fair_queue::FairnessKey;
pub use hedging::{MIN_STALL, Silence};
pub use state::{UpstreamHealth, UpstreamStatus};
pub use target::TargetHealth;
pub use target::admission::AdmissionRequest;
pub use target::permit::{FailureMarks, PeerOutcomes, Permit};
