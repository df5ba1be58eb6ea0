//! Where one call may go, in order of preference.

use super::target::Target;
use crate::upstream::health::{FairnessKey, Probe};

/// The targets that one call may go to, in order of preference.
#[derive(Debug)]
pub struct RoutingPlan {
    pub(in crate::upstream) owner: String,
    pub(in crate::upstream) fairness_key: FairnessKey,
    /// Never empty. The keys of one upstream stand together.
    pub(in crate::upstream) targets: Vec<Target>,
    /// The first target is where the session's prompt is cached.
    pub(in crate::upstream) first_is_sticky: bool,
    /// The first target's breaker is open, and this call is to find out whether it answers again.
    pub(in crate::upstream) probe: Option<Probe>,
    /// The session that will stay where this call is answered.
    pub(in crate::upstream) session: Option<String>,
}

impl RoutingPlan {
    /// Whether the call's answer will decide where its session stays.
    pub fn has_choice(&self) -> bool {
        self.session.is_some()
    }
}
