//! Where one call may go, in order of preference.

use std::sync::Arc;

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

    /// Whether `target` may take a call in `dialect` by translation: if it names the model, or if no
    /// other upstream that serves the model speaks that dialect.
    pub(in crate::upstream) fn may_translate(
        &self,
        target: &Target,
        dialect: &dyn Dialect,
    ) -> bool {
        let upstream = &target.upstream;
        let is_rival = |other: &Target| {
            other.model == target.model
                && !Arc::ptr_eq(&other.upstream, upstream)
                && other.upstream.speaks(dialect)
        };
        !upstream.may_speak(dialect)
            || upstream.names(target.model())
            || !self.targets.iter().any(is_rival)
    }

    pub(in crate::upstream) fn has_fallbacks(&self) -> bool {
        self.targets.last().is_some_and(Target::is_fallback)
    }
}
