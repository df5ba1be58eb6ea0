//! Which upstreams a call may go to, in which order, and which of them get its client's credential.

use std::sync::Arc;

use http::StatusCode;
use jiff::Timestamp;

use super::plan::{Candidate, Plan};
use super::{Upstream, Upstreams};
use crate::wire::{Dialect, ErrorReply};

/// The name of the upstream that last answered a session, and when it did.
pub type Home = (String, Timestamp);

#[derive(Clone, Copy, Debug)]
pub struct Needs<'a> {
    pub owner: &'a str,
    pub credential_hash: [u8; 32],
    /// `None` for a call that names none, which any upstream may take.
    pub model: Option<&'a str>,
    pub dialect: &'a dyn Dialect,
    /// The route is of no known dialect, and `dialect` is only what the client seems to speak.
    pub dialect_is_guess: bool,
    pub session: Option<&'a str>,
    /// As far as other nodes have told.
    pub home_in_fleet: Option<&'a Home>,
    /// The upstream that holds the answer which this call goes on from.
    pub continues_at: Option<&'a str>,
    /// Under `run`: which of the upstreams in its own settings the agent meant.
    pub detour: Option<usize>,
    /// What in the call bars it from upstreams that have their own key.
    pub unfit_for_own_key: Option<&'a str>,
}

impl Upstreams {
    pub fn plan(&self, needs: Needs<'_>) -> Result<Plan, ErrorReply> {
        let mut candidates = self.candidates(needs)?;
        // A call without a choice says nothing of where its session should be.
        let session = needs.session.filter(|_| candidates.len() > 1);
        let session = session.map(|session| (needs.owner.to_owned(), session.to_owned()));
        let last_answered = session.as_ref().and_then(|session| self.last_answered.get(session));
        let latest =
            needs.home_in_fleet.into_iter().chain(&last_answered).max_by_key(|(_, at)| *at);
        let home = needs.continues_at.or(latest.map(|(upstream, _)| &**upstream));
        if candidates.len() > 1 {
            order(&mut candidates, home);
        }
        Ok(Plan::new(candidates, needs.owner, session, &self.retry))
    }

    /// For a call that may mean something to one upstream alone, such as the fetch of a file.
    pub fn plan_for_one(&self, needs: Needs<'_>) -> Result<Plan, ErrorReply> {
        let mut candidates = self.candidates(needs)?;
        let fits = |it: &Candidate| it.gets_credential && it.upstream.speaks(needs.dialect);
        let trusted = candidates.iter().position(fits);
        let candidates = vec![candidates.swap_remove(trusted.unwrap_or(0))];
        Ok(Plan::new(candidates, needs.owner, None, &self.retry))
    }

    /// In the file's order, and never none.
    pub(super) fn candidates(&self, needs: Needs<'_>) -> Result<Vec<Candidate>, ErrorReply> {
        let can_answer = |upstream: &&Arc<Upstream>| {
            upstream.settings.choice.takes(needs.detour)
                && needs.model.is_none_or(|model| upstream.serves(model))
                && (needs.dialect_is_guess || upstream.speaks(needs.dialect))
        };
        let mut candidates = Vec::new();
        let fitting: Vec<&Arc<Upstream>> = self.all.iter().filter(can_answer).collect();
        let keyless = fitting.iter().copied().filter(|upstream| upstream.key.is_none());
        let trusted = keyless.min_by_key(|upstream| !upstream.speaks(needs.dialect));
        let mut barred_by = None;
        for upstream in fitting {
            if upstream.key.is_none() {
                let gets_credential = trusted.is_some_and(|it| Arc::ptr_eq(it, upstream))
                    || upstream.settings.forward_credential;
                candidates.push(Candidate::new(upstream, gets_credential, needs));
            } else if needs.unfit_for_own_key.is_none() {
                candidates.push(Candidate::new(upstream, false, needs));
            } else {
                barred_by = needs.unfit_for_own_key;
            }
        }
        match barred_by {
            _ if !candidates.is_empty() => Ok(candidates),
            Some(what) => {
                let message = format!(
                    "{what} is not allowed on an upstream with its own key, which all clients share."
                );
                Err(ErrorReply::new(
                    StatusCode::BAD_REQUEST,
                    "not_allowed_with_upstream_key",
                    message,
                ))
            }
            None => {
                let message = format!(
                    "no upstream serves the model {:?} in the {} dialect. /v1/models lists the models, and \
                    `serves` and `dialects` under [[upstreams]] decide them.",
                    needs.model.unwrap_or_default(),
                    needs.dialect.name()
                );
                Err(ErrorReply::new(StatusCode::NOT_FOUND, "model_not_served", message))
            }
        }
    }
}

/// The session's `home` first while that is healthy, for its cache's sake; then the file's order,
/// with the failing and the paused at the back.
fn order(candidates: &mut [Candidate], home: Option<&str>) {
    let is_home = |candidate: &Candidate| Some(&*candidate.upstream.name) == home;
    let is_healthy = |candidate: &Candidate| !candidate.upstream.breaker.is_open();
    // A probe would take a session from its home, so only calls without one are probes.
    if !candidates.iter().any(|candidate| is_home(candidate) && is_healthy(candidate)) {
        let passed_over = candidates.iter_mut().take_while(|candidate| !is_healthy(candidate));
        for candidate in passed_over.filter(|candidate| candidate.pause().is_zero()) {
            candidate.probe = candidate.upstream.breaker.try_probe();
            if candidate.probe.is_some() {
                break;
            }
        }
    }
    candidates.sort_by_cached_key(|candidate| {
        (
            !candidate.pause().is_zero(),
            candidate.probe.is_none(),
            !is_healthy(candidate),
            !is_home(candidate),
        )
    });
}
