//! Where one call may go, in order of preference.

use super::target::Target;
use crate::upstream::health::{FairnessKey, Probe};
use crate::wire::Dialect;

/// The targets that one call may go to, in order of preference.
#[derive(Debug)]
pub struct RoutingPlan {
    pub(in crate::upstream) owner: String,
    pub(in crate::upstream) fairness_key: FairnessKey,
    /// Never empty. The keys of one upstream stand together, and those for fallback models last.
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

    /// Leaves out the upstreams that do not speak `dialect`. `None` if none does.
    pub fn without_translation(mut self, dialect: &dyn Dialect) -> Option<Self> {
        self.targets.retain(|target| target.upstream.speaks(dialect));
        (!self.targets.is_empty()).then_some(self)
    }

    /// Whether some of its targets wait until others are down.
    pub(in crate::upstream) fn has_tiers(&self) -> bool {
        self.targets.iter().any(|target| target.tier != self.targets[0].tier)
    }

    /// Whether `target` only stands in for others, while those are down.
    pub(in crate::upstream) fn is_stand_in(&self, target: &Target) -> bool {
        self.targets.iter().any(|other| other.tier < target.tier)
    }
}
