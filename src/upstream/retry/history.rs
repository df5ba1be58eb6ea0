//! What the policy knows of a call and of its targets, as plain values. Times count from the
//! call's start.

use std::time::Duration;

use crate::upstream::failure::{Billing, Cause, Failure, FailureClass, Fault};
use crate::upstream::health::PeerOutcomes;
use crate::upstream::routing::TargetTier;

/// An attempt that may have been billed is slow from this on, or if the model was left running.
const SLOW: Duration = Duration::from_secs(30);

/// The failures after which a request may be sent again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeatable {
    Always,
    /// It lets the provider run tools that change things.
    UnlessRun,
    /// Nothing is known of what it does.
    UnlessArrived,
    /// The gateway has just given up on the same body, and this is the client's own retry.
    Never,
}

/// What a failed attempt may have cost, in the steps that the policy limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureCost {
    Free,
    Billed,
    BilledAndSlow,
}

/// How far a failed attempt may have got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    NotArrived,
    /// The upstream turned it away.
    NotRun,
    /// The model may have begun, but its stream showed no tool before its error.
    NoToolRun,
    MayHaveRun,
}

/// A failed attempt, as the policy sees it.
#[derive(Clone, Copy, Debug)]
pub struct PastAttempt {
    /// An index into the call's targets.
    pub target: usize,
    pub started: Duration,
    pub ended: Duration,
    pub class: FailureClass,
    pub fault: Fault,
    pub cost: FailureCost,
    pub reach: Reach,
    pub peers: PeerOutcomes,
    /// From 0 to 1, drawn once so that the policy gives the same answer each time it is asked.
    pub jitter: f64,
}

/// A snapshot of one target, as the policy sees it.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct TargetState {
    /// The same for all the keys of one upstream and model.
    pub upstream: usize,
    /// Whether its address has ever answered.
    pub is_known: bool,
    /// The session's prompt is cached there.
    pub is_sticky: bool,
    /// Its key was lately spent or denied.
    pub is_cooling_down: bool,
    /// The observer has refused it.
    pub is_barred: bool,
    pub tier: TargetTier,
    /// Other calls have shown that it is down. Looked up only where there are several tiers.
    pub is_in_outage: bool,
    /// What is left of the wait that it asked for.
    pub pause: Duration,
    /// The share of its attempts that fail by chance.
    pub failure_rate: f64,
}

impl FailureCost {
    pub fn of(failure: &Failure) -> Self {
        match failure.billing {
            // It is not charged, but neither is it certain, so it counts against the limit.
            Billing::Nothing if matches!(failure.cause, Cause::StaleConnection) => Self::Billed,
            Billing::Nothing => Self::Free,
            Billing::Prompt if failure.took < SLOW => Self::Billed,
            Billing::Prompt | Billing::Answer => Self::BilledAndSlow,
        }
    }
}
