//! What to do after a failure: one pure function in `policy`, and one loop in `retry_loop` that
//! obeys it.

mod attempt;
mod backoff;
mod context;
mod hedge;
mod history;
mod observer;
mod outcome;
mod policy;
mod repeats;
mod retry_loop;
#[cfg(test)]
mod simulation;
mod wait;

pub use attempt::{Attempt, Attempter, FailedAttempt};
pub use context::RetryContext;
pub use history::Repeatable;
pub use observer::{AttemptObserver, AttemptRefusal, PendingAttempt, RequestChanges};
pub use outcome::{Answered, GaveUp, Unanswered};
pub use repeats::{BodyHash, RepeatedRequests};
pub use retry_loop::run;
