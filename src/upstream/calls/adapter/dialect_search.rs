//! Finds the dialect to speak to each of a call's upstreams, where their settings do not say.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::upstream::failure::WrongDialect;
use crate::upstream::retry::FailedAttempt;
use crate::upstream::routing::{RoutingPlan, Target, Upstream};
use crate::wire::{DIALECTS, Dialect, Endpoint};

/// One call's search for dialects that work. Its upstreams remember nothing of it until one does.
pub struct DialectSearch<'a> {
    plan: &'a RoutingPlan,
    /// The client's.
    endpoint: &'static Endpoint,
    /// The client chose a path of its own, so a 404 says nothing of the upstream.
    has_own_path: bool,
    failed: Mutex<Vec<FailedDialect>>,
}

/// A dialect that an upstream has turned out not to speak, and the attempt that showed it.
struct FailedDialect {
    upstream: Arc<Upstream>,
    dialect: &'static dyn Dialect,
    attempt: FailedAttempt,
}

impl<'a> DialectSearch<'a> {
    pub fn new(plan: &'a RoutingPlan, endpoint: &'static Endpoint, has_own_path: bool) -> Self {
        Self { plan, endpoint, has_own_path, failed: Mutex::default() }
    }

    /// The dialect for the next attempt at `target`. `None` if none is left to try.
    pub fn next(&self, target: &Target) -> Option<&'static dyn Dialect> {
        let clients = self.endpoint.dialect;
        let mut dialects = target.upstream.dialects_for(clients);
        dialects.find(|it| {
            !self.has_failed(&target.upstream, *it)
                && (*it == clients || self.may_translate(target))
        })
    }

    /// Whether the client's own dialect is still worth an attempt at `target`.
    pub fn may_try_clients(&self, target: &Target) -> bool {
        let clients = self.endpoint.dialect;
        target.upstream.may_speak(clients) && !self.has_failed(&target.upstream, clients)
    }

    /// Notes `attempt`, if it shows that the upstream does not speak the `sent` dialect. Then gives
    /// whether another is left. If none is, `attempt` becomes the first such failure, which is the
    /// one that the client can make sense of.
    pub fn note_failure(
        &self,
        target: &Target,
        sent: &'static dyn Dialect,
        attempt: &mut FailedAttempt,
    ) -> Option<bool> {
        let upstream = &target.upstream;
        let is_unset = upstream.settings.dialects.is_none();
        let is_untried = is_unset && !upstream.routes.has_answered(sent);
        let is_convincing = match attempt.wrong_dialect(Some(target.sent_model()))? {
            WrongDialect::MissingRoute if self.is_compaction(sent) => true,
            WrongDialect::MissingRoute => is_untried,
            WrongDialect::NeedsBearer => is_untried && sent.key_header() != "authorization",
            // Servers know chat best, so no other dialect would do better than that.
            WrongDialect::KnownInPart => {
                is_unset && sent == self.endpoint.dialect && sent != DIALECTS[0]
            }
        };
        if !is_convincing || self.has_own_path || !self.can_be_translated(target) {
            return None;
        }

        attempt.failure.blame_placement();
        let failed = FailedDialect {
            upstream: Arc::clone(upstream),
            dialect: sent,
            attempt: attempt.clone(),
        };
        self.failed.lock().push(failed);

        let has_another = self.next(target).is_some();
        if let Some(first) = self.failed.lock().iter().find(|it| !has_another && it.is_at(upstream))
        {
            attempt.clone_from(&first.attempt);
        }
        Some(has_another)
    }

    /// `target` has answered in the `sent` dialect. So the other routes were missing, and not the
    /// whole upstream.
    pub fn learn_from_answer(&self, target: &Target, sent: &dyn Dialect) {
        let routes = &target.upstream.routes;
        if self.endpoint.can_be_translated() {
            routes.note_answer(sent);
        }
        for failed in self.failed.lock().iter().filter(|it| it.is_at(&target.upstream)) {
            if !self.is_compaction(failed.dialect) {
                routes.note_missing(failed.dialect);
            }
        }
    }

    /// Whether `target` may take the call by translation: if it names the model, or if no other
    /// upstream that serves the model speaks the client's dialect. The router has decided this
    /// already for an upstream whose settings rule that dialect out.
    fn may_translate(&self, target: &Target) -> bool {
        let clients = self.endpoint.dialect;
        let is_rival = |other: &Target| {
            other.model() == target.model()
                && !other.is_alike(target)
                && other.upstream.speaks(clients)
                && !self.has_failed(&other.upstream, clients)
        };
        self.can_be_translated(target)
            && (!target.upstream.may_speak(clients)
                || target.upstream.names(target.model())
                || !self.plan.targets.iter().any(is_rival))
    }

    /// An agent's own upstream is where its calls went without the gateway.
    fn can_be_translated(&self, target: &Target) -> bool {
        self.endpoint.can_be_translated() && !target.upstream.settings.choice.is_agents()
    }

    /// An upstream may speak a dialect, and lack its route for compaction.
    fn is_compaction(&self, sent: &dyn Dialect) -> bool {
        self.endpoint.compacts && sent == self.endpoint.dialect
    }

    fn has_failed(&self, upstream: &Arc<Upstream>, dialect: &dyn Dialect) -> bool {
        self.failed.lock().iter().any(|it| it.is_at(upstream) && it.dialect == dialect)
    }
}

impl FailedDialect {
    fn is_at(&self, upstream: &Arc<Upstream>) -> bool {
        Arc::ptr_eq(&self.upstream, upstream)
    }
}
