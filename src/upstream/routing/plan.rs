//! Where one call may go, in the order in which it would like to.

use super::target::Target;
use crate::upstream::health::{FairnessKey, Probe};

#[derive(Debug)]
pub struct RoutingPlan {
    pub(in crate::upstream) owner: String,
    pub(in crate::upstream) share: FairnessKey,
    /// Never empty. The keys of one upstream stand together.
    pub(in crate::upstream) targets: Vec<Target>,
    /// The first target is where the session's prompt is cached.
    pub(in crate::upstream) starts_at_home: bool,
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
