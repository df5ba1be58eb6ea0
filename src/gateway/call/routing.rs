//! The phase that decides which upstreams may take a call.

use http::StatusCode;

use super::allowed_models::check_model;
use crate::access::Caller;
use crate::gateway::request_facts::RequestFacts;
use crate::ledger::{Lookups, Session};
use crate::upstream::{RoutingNeeds, RoutingPlan, Upstreams};
use crate::wire::{Dialect, ErrorReply};

/// What a request's body means for where it may go.
#[derive(Debug, Default)]
pub struct RoutingConstraints {
    /// What keeps it from upstreams that have a key of their own.
    unfit_for_own_key: Option<&'static str>,
    /// The upstream that holds the response named by `previous_response_id`.
    continues_at: Option<String>,
}

/// Fails if the caller may not use the model.
pub async fn constraints(
    upstreams: &Upstreams,
    lookups: &Lookups,
    request: &RequestFacts,
    caller: &Caller,
) -> Result<RoutingConstraints, ErrorReply> {
    check_model(Some(request), caller)?;

    let mut constraints = RoutingConstraints::default();
    if upstreams.any_has_own_key() {
        constraints.unfit_for_own_key = request.unfit_for_own_key;
    } else if !upstreams.has_several() {
        return Ok(constraints);
    }

    if let Some(id) = &request.previous_response_id {
        let upstream = lookups.upstream_of_response(&caller.owner, id).await;
        constraints.continues_at = upstream.map_err(|_| cannot_check_response())?;
        if constraints.continues_at.is_none() {
            let unknown = "a `previous_response_id` that this gateway did not give you";
            constraints.unfit_for_own_key.get_or_insert(unknown);
        }
    }
    Ok(constraints)
}

/// The models to try while the request's is down, as far as the caller may use them.
pub fn fallbacks<'a>(
    upstreams: &'a Upstreams,
    request: &'a RequestFacts,
    caller: &Caller,
) -> Vec<&'a str> {
    let is_allowed = |model: &&str| caller.key().is_none_or(|key| key.allows(model));
    // Another model's embeddings would not fit those that the client has.
    let listed = upstreams.fallbacks_of(&request.model).filter(|_| request.endpoint.generates);
    listed.filter(is_allowed).collect()
}

/// Orders the upstreams that may take the call. A session stays on the upstream that last answered
/// it, on whichever node.
pub async fn plan(
    upstreams: &Upstreams,
    lookups: &Lookups,
    needs: RoutingNeeds<'_>,
    session: &Session,
) -> Result<RoutingPlan, ErrorReply> {
    let last_upstream =
        if upstreams.has_several() { lookups.last_upstream(session).await } else { None };
    upstreams.plan(RoutingNeeds {
        session: Some(&session.id),
        last_upstream_in_fleet: last_upstream.as_ref(),
        ..needs
    })
}

impl RoutingConstraints {
    /// The caller's routing needs, narrowed by the request's model and these constraints.
    pub fn needs<'a>(
        &'a self,
        caller: &'a Caller,
        request: &'a RequestFacts,
        fallbacks: &'a [&'a str],
    ) -> RoutingNeeds<'a> {
        RoutingNeeds {
            model: Some(&request.model),
            fallbacks,
            can_be_translated: request.endpoint.can_be_translated(),
            runs_model: true,
            dialect_is_guess: false,
            continues_at: self.continues_at.as_deref(),
            unfit_for_own_key: self.unfit_for_own_key,
            ..base_needs(caller, request.endpoint.dialect)
        }
    }
}

fn cannot_check_response() -> ErrorReply {
    let message =
        "the store cannot be read, so `previous_response_id` cannot be checked. Try again.";
    ErrorReply::transient(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", message)
}

/// The routing needs of a request that any upstream may take.
pub fn base_needs<'a>(caller: &'a Caller, dialect: &'a dyn Dialect) -> RoutingNeeds<'a> {
    RoutingNeeds {
        owner: &caller.owner,
        credential_hash: caller.credential_hash,
        model: None,
        fallbacks: &[],
        can_be_translated: false,
        runs_model: false,
        dialect,
        dialect_is_guess: true,
        session: None,
        last_upstream_in_fleet: None,
        continues_at: None,
        extra_base: caller.extra_base,
        unfit_for_own_key: None,
    }
}
