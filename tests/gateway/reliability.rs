//! Retries, failover and waiting.

mod classes;
mod failover;
mod failures;
mod hosted_tools;
mod outages;
mod rate_limits;
mod retries;
mod routing;
mod simulation;
mod stalls;
