//! The phases of a call to a media route, before its first attempt.

use bytes::Bytes;
use http::HeaderMap;
use http::header::CONTENT_TYPE;

use super::allowed_models::{check_model, check_open_field};
use super::routing::base_needs;
use crate::access::Caller;
use crate::gateway::request_facts::RequestFacts;
use crate::upstream::{RoutingNeeds, RoutingPlan, SizeClass, Upstreams};
use crate::wire::{ErrorReply, MediaRequest, MediaRoute};

/// `None` for a body that is neither plain JSON nor a plain form.
pub async fn read(
    route: &'static MediaRoute,
    headers: &HeaderMap,
    body: &Bytes,
) -> Result<Option<MediaRequest>, ErrorReply> {
    // Of two, the upstream might go by the other.
    let mut types = headers.get_all(CONTENT_TYPE).iter();
    let content_type = types.next().and_then(|it| it.to_str().ok()).unwrap_or_default().to_owned();
    if types.next().is_some() {
        return Ok(None);
    }
    let body = body.clone();
    SizeClass::of(body.len()).run(move || MediaRequest::read(route, &content_type, &body)).await
}

/// Fails if the caller may not use the model.
pub fn plan(
    upstreams: &Upstreams,
    request: &MediaRequest,
    caller: &Caller,
) -> Result<RoutingPlan, ErrorReply> {
    check_model(Some(&RequestFacts::of_media(request)), caller)?;
    check_open_field(request.open_field.as_deref(), caller)?;

    let model = Some(&*request.model).filter(|model| !model.is_empty());
    let needs = RoutingNeeds {
        model,
        runs_model: true,
        ..base_needs(caller, request.route.endpoint.dialect)
    };
    // These routes come with OpenAI's API, so other upstreams get them only where none speaks that.
    upstreams
        .plan(RoutingNeeds { dialect_is_guess: false, ..needs })
        .or_else(|_| upstreams.plan(needs))
}
