//! The phases of a request for a route that the gateway does not understand. A free one leaves no record.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::ACCEPT_ENCODING;
use http::{HeaderValue, Method};
use parking_lot::Mutex;

use super::routing::{self, base_needs, check_model};
use super::size_class::SizeClass;
use crate::access::Caller;
use crate::gateway::metering::BackgroundResponses;
use crate::gateway::request_facts::RequestFacts;
use crate::gateway::respond;
use crate::ledger::Lookups;
use crate::upstream::{
    AttemptObserver, ForwardedRequest, RoutingNeeds, RoutingPlan, Unanswered, Upstream, Upstreams,
};
use crate::wire::{Dialect, Endpoint, ErrorReply, Path, Payload, Request, StoredResponse};

/// Whether it asks for the list of models, and no one upstream's list is the answer.
pub fn needs_merged_models(
    upstreams: &Upstreams,
    request: &ForwardedRequest<'_>,
    caller: &Caller,
) -> bool {
    let has_limited_key = caller.key().is_some_and(|key| !key.models.is_empty());
    lists_models(request) && (upstreams.has_several() || has_limited_key)
}

pub async fn list_models(
    upstreams: &Upstreams,
    request: ForwardedRequest<'_>,
    caller: &Caller,
) -> Result<Response, ErrorReply> {
    let log = AttemptLog::of(&request);
    let is_allowed = |model: &str| caller.key().is_none_or(|key| key.allows(model));
    let needs = base_needs(caller, request.dialect);

    let models = upstreams.list_models(request, needs, is_allowed, &log).await;
    log.finish(models.map(|models| Json(models).into_response()))
}

/// Picks the upstreams for a forwarded request, and returns the model that its body names, if any.
/// An upstream with its own key takes only requests for its list of models and for counting tokens.
pub async fn plan(
    upstreams: &Upstreams,
    lookups: &Lookups,
    request: &mut ForwardedRequest<'_>,
    token_counter: Option<&'static Endpoint>,
    caller: &Caller,
) -> Result<(RoutingPlan, String), ErrorReply> {
    let (facts, payload) =
        parse_body(request.body.clone(), token_counter, upstreams.any_has_own_key()).await?.unzip();

    if let Some(facts) = facts.as_ref().filter(|_| token_counter.is_some()) {
        let constraints = routing::constraints(upstreams, lookups, facts, caller).await?;
        request.renamable = payload;
        let needs = RoutingNeeds { runs_model: false, ..constraints.needs(caller, facts) };
        return Ok((upstreams.plan(needs)?, facts.model.clone()));
    }

    if facts.is_none() && !request.body.is_empty() {
        check_model(None, caller)?;
    }
    let facts = facts.filter(|facts| !facts.model.is_empty());
    facts.iter().try_for_each(|facts| check_model(Some(facts), caller))?;

    let model = facts.as_ref().map(|facts| &*facts.model);
    let unfit_for_own_key = (!lists_models(request)).then_some("this route");
    let needs = RoutingNeeds { model, unfit_for_own_key, ..base_needs(caller, request.dialect) };
    Ok((upstreams.plan_for_one(needs)?, model.unwrap_or_default().to_owned()))
}

/// Forwards a request that costs nothing. If it fetches a background response, the usage is read
/// from it on the way.
pub async fn send_unbilled(
    upstreams: &Upstreams,
    background: &Arc<BackgroundResponses>,
    mut request: ForwardedRequest<'_>,
    plan: RoutingPlan,
    caller: &Caller,
) -> Result<Response, ErrorReply> {
    let path = Path::new(request.path);
    let pending = (path.stored_response(&request.method))
        .map(|id| (caller.owner.clone(), id.to_owned()))
        .filter(|response| background.has(response));
    if pending.is_some() {
        request.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    }

    let log = AttemptLog::of(&request);
    let answer = upstreams.forward(&request, plan, &log).await;

    log.finish(answer.map(|(head, body)| {
        let pieces = upstreams.stream_body(body);
        let Some(pending) = pending else { return respond::with(head, Body::from_stream(pieces)) };
        let response = StoredResponse::new(head.is_event_stream(), upstreams.limits.held_answer.0);
        respond::with(head, Body::from_stream(background.watch(pending, response, pieces)))
    }))
}

/// `None` unless the body is a JSON object.
async fn parse_body(
    body: Bytes,
    token_counter: Option<&'static Endpoint>,
    has_own_key: bool,
) -> Result<Option<(RequestFacts, Payload)>, ErrorReply> {
    let size = SizeClass::of(body.len());
    let job = move || {
        let request = Request::parse(token_counter.unwrap_or(Endpoint::UNKNOWN), &body).ok()?;
        let facts = RequestFacts::of(&request, token_counter.is_some() && has_own_key);
        Some((facts, Payload::new(&body, &request, Vec::new())))
    };
    size.run(job).await
}

fn lists_models(request: &ForwardedRequest<'_>) -> bool {
    request.method == Method::GET && request.path.trim_end_matches('/') == "/v1/models"
}

/// Follows the attempts of a request that leaves no record, for its headers and its line in the log.
struct AttemptLog<'a> {
    id: &'a str,
    method: Method,
    dialect: &'static dyn Dialect,
    /// Where each attempt went.
    upstreams: Mutex<Vec<Arc<Upstream>>>,
}

impl<'a> AttemptLog<'a> {
    fn of(request: &ForwardedRequest<'a>) -> Self {
        Self {
            id: request.id,
            method: request.method.clone(),
            dialect: request.dialect,
            upstreams: Mutex::default(),
        }
    }

    fn finish(self, result: Result<Response, Unanswered>) -> Result<Response, ErrorReply> {
        let Self { id, method, dialect, upstreams } = self;
        let mut response = match result {
            Ok(response) => response,
            Err(Unanswered::GaveUp(gave_up)) => respond::gave_up(dialect, gave_up),
            Err(Unanswered::Barred(refusal)) => return Err(refusal),
        };

        let upstreams = upstreams.into_inner();
        respond::set(&mut response, respond::ATTEMPTS, &upstreams.len().to_string());
        if let Some(last) = upstreams.last() {
            respond::set(&mut response, respond::UPSTREAM, &last.name);
        }
        // Without the path, which on an unknown route could hold anything.
        tracing::info!(%id, status = response.status().as_u16(), %method, attempts = upstreams.len(), "forwarded");
        Ok(response)
    }
}

impl AttemptObserver for AttemptLog<'_> {
    fn started(&self, upstream: &Arc<Upstream>) {
        self.upstreams.lock().push(Arc::clone(upstream));
    }
}
