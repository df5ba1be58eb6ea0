//! Which upstreams a call may go to, in which order, and which of them get its client's credential.

use std::cmp::Ordering;
use std::sync::Arc;

use http::StatusCode;
use jiff::Timestamp;
use quick_cache::sync::Cache;

use super::needs::{LastUpstream, RoutingNeeds};
use super::plan::RoutingPlan;
use super::target::{Credential, Target, TargetTier};
use super::upstream::Upstream;
use crate::digest;
use crate::upstream::health::{FairnessKey, Probe};
use crate::wire::ErrorReply;

const MAX_REMEMBERED_SESSIONS: usize = 65_536;

/// Makes each call's [`RoutingPlan`], and keeps sessions sticky to the upstream that last
/// answered them.
#[derive(Debug)]
pub struct Router {
    /// In the file's order.
    pub upstreams: Vec<Arc<Upstream>>,
    /// By owner and session.
    last_answered: Arc<Cache<(String, String), LastUpstream>>,
}

/// An upstream that fits a call.
struct Candidate<'r> {
    upstream: &'r Arc<Upstream>,
    priority: i64,
    gets_credential: bool,
    needs_translation: bool,
}

impl Router {
    pub fn new(upstreams: Vec<Arc<Upstream>>) -> Self {
        Self { upstreams, last_answered: Cache::new(MAX_REMEMBERED_SESSIONS).into() }
    }

    /// After a reload: keeps sessions where they are, and what is known of each upstream that is
    /// unchanged.
    pub fn inherit_from(&mut self, earlier: &Self) {
        self.last_answered = Arc::clone(&earlier.last_answered);
        for upstream in &mut self.upstreams {
            let is_same =
                |it: &&Arc<Upstream>| it.settings == upstream.settings && it.keys == upstream.keys;
            *upstream = Arc::clone(earlier.upstreams.iter().find(is_same).unwrap_or(upstream));
        }
    }

    pub fn plan(&self, needs: RoutingNeeds<'_>) -> Result<RoutingPlan, ErrorReply> {
        let mut plan = self.plan_for_model(needs)?;
        for (rank, model) in (1..).zip(needs.fallbacks) {
            self.add_fallback(&mut plan, RoutingNeeds { model: Some(model), ..needs }, rank);
        }
        Ok(plan)
    }

    fn plan_for_model(&self, needs: RoutingNeeds<'_>) -> Result<RoutingPlan, ErrorReply> {
        let mut candidates = self.candidates(needs)?;
        // A call without a choice says nothing of where its session should be.
        if candidates.len() == 1 {
            return Ok(plan_of(&candidates, needs));
        }

        let session = needs.session.map(|session| (needs.owner.to_owned(), session.to_owned()));
        let last_answered = session.as_ref().and_then(|session| self.last_answered.get(session));
        let latest = needs
            .last_upstream_in_fleet
            .into_iter()
            .chain(&last_answered)
            .max_by_key(|(_, at)| *at);
        let sticky = needs.continues_at.or(latest.map(|(upstream, _)| &**upstream));

        // A session goes back from a translation as soon as an upstream speaks its dialect again.
        let has_speaker = candidates.iter().any(|it| !it.needs_translation);
        let is_translated = |name: &&str| {
            candidates.iter().any(|it| it.needs_translation && it.upstream.name == *name)
        };
        let sticky = sticky.filter(|name| !(has_speaker && is_translated(name)));

        let probe = order(&mut candidates, needs, sticky);
        Ok(RoutingPlan {
            first_is_sticky: probe.is_none() && Some(&*candidates[0].upstream.name) == sticky,
            probe,
            session: session.map(|(_, session)| session),
            ..plan_of(&candidates, needs)
        })
    }

    /// Adds the targets of a fallback model, if any upstream serves it.
    fn add_fallback(&self, plan: &mut RoutingPlan, needs: RoutingNeeds<'_>, rank: usize) {
        let mut candidates = self.candidates(needs).unwrap_or_default();
        candidates.sort_by(|one, other| compare(one, other, needs));

        // A fallback must not show the client's credential to one more upstream.
        let trusted = plan.targets.iter().find(|target| target.gets_clients_credential());
        for it in &mut candidates {
            let is_trusted =
                trusted.is_some_and(|target| Arc::ptr_eq(it.upstream, &target.upstream));
            it.gets_credential = is_trusted || it.upstream.settings.forward_credential;
        }
        plan.targets.extend(targets_of(&candidates, needs, rank));
    }

    /// For a call that may mean something to one upstream alone, such as the fetch of a file.
    pub fn plan_for_one(&self, needs: RoutingNeeds<'_>) -> Result<RoutingPlan, ErrorReply> {
        let candidates = self.candidates(needs)?;
        let fits = |it: &Candidate<'_>| it.gets_credential && it.upstream.may_speak(needs.dialect);
        let trusted = candidates.iter().position(fits).unwrap_or(0);
        Ok(plan_of(&candidates[trusted..=trusted], needs))
    }

    /// One for each upstream that fits, in the file's order.
    pub fn plans_for_each(&self, needs: RoutingNeeds<'_>) -> Vec<RoutingPlan> {
        let candidates = self.candidates(needs).unwrap_or_default();
        candidates.chunks(1).map(|candidate| plan_of(candidate, needs)).collect()
    }

    /// Keeps the plan's session at the target that has `answered` it, unless that was a fallback.
    pub fn remember(&self, plan: RoutingPlan, answered: usize) {
        let target = &plan.targets[answered];
        if let Some(session) = plan.session.filter(|_| !target.is_fallback()) {
            let last = (target.upstream.name.clone(), Timestamp::now());
            self.last_answered.insert((plan.owner, session), last);
        }
    }

    /// The upstreams that fit the call, in the file's order. Never empty.
    fn candidates(&self, needs: RoutingNeeds<'_>) -> Result<Vec<Candidate<'_>>, ErrorReply> {
        let serves = |upstream: &Upstream| {
            upstream.settings.choice.takes(needs.extra_base)
                && needs.model.is_none_or(|model| upstream.serves(model))
        };
        let may_translate = |upstream: &Upstream| {
            let has_speaker =
                || self.upstreams.iter().any(|it| serves(it) && it.speaks(needs.dialect));
            needs.can_be_translated
                && !upstream.settings.choice.is_agents()
                && (needs.model.is_some_and(|model| upstream.names(model)) || !has_speaker())
        };
        let can_answer = |upstream: &Upstream| {
            serves(upstream)
                && (needs.dialect_is_guess
                    || upstream.may_speak(needs.dialect)
                    || may_translate(upstream))
        };
        let fitting = (1..).zip(&self.upstreams).filter(|(_, upstream)| can_answer(upstream));
        let mut candidates: Vec<Candidate<'_>> = fitting
            .map(|(position, upstream)| Candidate {
                upstream,
                priority: upstream.settings.priority.unwrap_or(position),
                gets_credential: upstream.settings.forward_credential,
                needs_translation: needs.can_be_translated && !upstream.speaks(needs.dialect),
            })
            .collect();
        if candidates.is_empty() {
            return Err(not_served(needs));
        }

        let keyless = candidates.iter_mut().filter(|it| it.upstream.keys.is_empty());
        if let Some(trusted) = keyless.min_by_key(|it| !it.upstream.may_speak(needs.dialect)) {
            trusted.gets_credential = true;
        }

        if let Some(what) = needs.unfit_for_own_key {
            // What is unfit for a shared key does not survive translation.
            let is_translated = |it: &Candidate<'_>| {
                needs.can_be_translated && !it.upstream.may_speak(needs.dialect)
            };
            candidates.retain(|it| it.upstream.keys.is_empty() || is_translated(it));
            if candidates.is_empty() {
                return Err(not_allowed(what));
            }
        }
        Ok(candidates)
    }
}

fn targets_of(candidates: &[Candidate<'_>], needs: RoutingNeeds<'_>, rank: usize) -> Vec<Target> {
    let mut targets = Vec::new();
    for Candidate { upstream, gets_credential, needs_translation, .. } in candidates {
        let tier = TargetTier { fallback_rank: rank, needs_translation: *needs_translation };
        let mut add = |credential| targets.push(Target::new(upstream, credential, needs, tier));
        match upstream.keys.len() {
            0 if *gets_credential => add(Credential::Clients(needs.credential_hash)),
            0 => add(Credential::None),
            keys => (0..keys).map(Credential::Own).for_each(add),
        }
    }
    targets
}

fn plan_of(candidates: &[Candidate<'_>], needs: RoutingNeeds<'_>) -> RoutingPlan {
    let [owner, session] = [needs.owner, needs.session.unwrap_or_default()]
        .map(|name| digest::stable(&[name.as_bytes()]));
    RoutingPlan {
        owner: needs.owner.to_owned(),
        fairness_key: FairnessKey { owner, session },
        targets: targets_of(candidates, needs, 0),
        first_is_sticky: false,
        probe: None,
        session: None,
    }
}

/// Sorts the session's `sticky` upstream first while that is healthy, for its prompt cache;
/// then by priority and weight, with the failing at the back. Returns a probe if it has put one
/// of those first.
fn order(
    candidates: &mut [Candidate<'_>],
    needs: RoutingNeeds<'_>,
    sticky: Option<&str>,
) -> Option<Probe> {
    let is_sticky = |it: &Candidate<'_>| Some(&*it.upstream.name) == sticky;
    let is_failing = |it: &Candidate<'_>| it.upstream.health.breaker.is_open();
    candidates.sort_by(|one, other| compare(one, other, needs));

    // A probe would take a session from its sticky upstream, so only calls without one are probes.
    let has_sticky = candidates.iter().any(|it| is_sticky(it) && !is_failing(it));
    let mut failing = candidates.iter().take_while(|it| !has_sticky && is_failing(it));
    let (probed, probe) =
        failing.find_map(|it| Some((it.upstream, it.upstream.health.breaker.try_probe()?))).unzip();

    let is_probed =
        |it: &Candidate<'_>| probed.is_some_and(|probed| Arc::ptr_eq(probed, it.upstream));
    candidates.sort_by_cached_key(|it| (!is_probed(it), is_failing(it), !is_sticky(it)));
    probe
}

/// Those that speak the client's dialect go first, whatever their priority.
fn compare(one: &Candidate<'_>, other: &Candidate<'_>, needs: RoutingNeeds<'_>) -> Ordering {
    let rank = |it: &Candidate<'_>| (it.needs_translation, it.priority);
    let by_weight = || distance(one.upstream, needs).total_cmp(&distance(other.upstream, needs));
    rank(one).cmp(&rank(other)).then_with(by_weight)
}

/// A weighted rendezvous hash: each session has its own order, on which all nodes agree without
/// talking, and an upstream is nearest to its weight's share of the sessions.
fn distance(upstream: &Upstream, needs: RoutingNeeds<'_>) -> f64 {
    let parts = [needs.owner, needs.session.unwrap_or_default(), &upstream.name];
    let hash = u32::try_from(digest::stable(&parts.map(str::as_bytes)) >> 32).unwrap_or_default();
    let uniform = (f64::from(hash) + 0.5) / (f64::from(u32::MAX) + 1.0);
    -uniform.ln() / upstream.settings.weight.map_or(1.0, |weight| weight.0.into())
}

fn not_allowed(what: &str) -> ErrorReply {
    let message =
        format!("{what} is not allowed on an upstream with its own key, which all clients share.");
    ErrorReply::new(StatusCode::BAD_REQUEST, "not_allowed_with_upstream_key", message)
}

fn not_served(needs: RoutingNeeds<'_>) -> ErrorReply {
    let message = format!(
        "no upstream serves the model {:?} in the {} dialect. /v1/models lists the models, and \
        `serves` and `dialects` under [[upstreams]] decide them.",
        needs.model.unwrap_or_default(),
        needs.dialect.name()
    );
    ErrorReply::new(StatusCode::NOT_FOUND, "model_not_served", message)
}
