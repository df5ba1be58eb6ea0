//! The phases of a request for a route that the gateway does not understand. A free one leaves no record.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::ACCEPT_ENCODING;
use http::{HeaderValue, Method};

use super::allowed_models::{check_model, check_unknown_route, limited_key};
use super::routing::base_needs;
use crate::access::Caller;
use crate::gateway::attempt_log::AttemptLog;
use crate::gateway::metering::BackgroundResponses;
use crate::gateway::request_facts::RequestFacts;
use crate::gateway::respond;
use crate::upstream::{
    ForwardedRequest, RoutingNeeds, RoutingPlan, SizeClass, Unanswered, Upstreams,
};
use crate::wire::{Endpoint, ErrorReply, MediaRoute, Path, Request, StoredResponse};

/// The answer to a request for the list of models, unless one upstream's own list will do.
pub async fn list_models(
    upstreams: &Upstreams,
    request: &mut ForwardedRequest<'_>,
    caller: &Caller,
) -> Option<Result<Response, ErrorReply>> {
    let must_be_read = upstreams.has_several() || limited_key(caller).is_some();
    if !request.lists_models() || !(must_be_read || upstreams.rewrites_model_list(request.dialect))
    {
        return None;
    }

    let log = AttemptLog::of(request);
    let is_allowed = |model: &str| caller.key().is_none_or(|key| key.allows(model));
    let needs = base_needs(caller, request.dialect);
    match upstreams.list_models(request, needs, is_allowed, &log).await {
        // A list of another form is of more use as it is than none at all.
        Err(Unanswered::GaveUp(gave_up)) if gave_up.was_unreadable() && !must_be_read => None,
        models => Some(log.finish(models.map(|models| Json(models).into_response()))),
    }
}

/// Picks the upstreams for a forwarded request, and returns the model that its body names, if any.
/// An upstream with its own key takes only requests for its list of models.
pub async fn plan(
    upstreams: &Upstreams,
    request: &ForwardedRequest<'_>,
    caller: &Caller,
) -> Result<(RoutingPlan, String), ErrorReply> {
    let facts = parse_body(request.body.clone()).await?;
    if facts.is_none() && !request.body.is_empty() {
        check_model(None, caller)?;
    }
    let facts = facts.filter(|facts| !facts.model.is_empty());
    facts.iter().try_for_each(|facts| check_model(Some(facts), caller))?;

    let model = facts.as_ref().map(|facts| &*facts.model);
    if !Path::new(request.path).is_free(&request.method, &request.body) {
        check_unknown_route(request.path, model.is_some(), caller)?;
    }

    let is_media = request.method == Method::POST && MediaRoute::at(request.path).is_some();
    let unfit =
        if is_media { "a body that is neither plain JSON nor a plain form" } else { "this route" };
    let unfit_for_own_key = (!request.lists_models()).then_some(unfit);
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
async fn parse_body(body: Bytes) -> Result<Option<RequestFacts>, ErrorReply> {
    let size = SizeClass::of(body.len());
    let job =
        move || Some(RequestFacts::of(&Request::parse(Endpoint::UNKNOWN, &body).ok()?, false));
    size.run(job).await
}
