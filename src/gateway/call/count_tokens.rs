//! A request to count tokens. It goes where its call would, and gets an estimate if that upstream
//! cannot count.

use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;

use super::routing;
use crate::access::Caller;
use crate::gateway::attempt_log::AttemptLog;
use crate::gateway::request_facts::RequestFacts;
use crate::gateway::respond;
use crate::ledger::Lookups;
use crate::translate;
use crate::upstream::{ForwardedRequest, RoutingNeeds, SizeClass, Unanswered, Upstreams};
use crate::wire::{Endpoint, ErrorReply, Payload, Request};

/// A request to count the tokens of a call, which has been parsed.
pub struct TokenCountRequest {
    facts: RequestFacts,
    payload: Payload,
    estimate: u64,
}

impl TokenCountRequest {
    /// `None` unless the body is a JSON object.
    pub async fn read(
        counter: &'static Endpoint,
        request: &ForwardedRequest<'_>,
        upstreams: &Upstreams,
    ) -> Result<Option<Self>, ErrorReply> {
        let sent = request.body.clone();
        let has_own_key = upstreams.any_has_own_key();
        let job = move || {
            let mut body = sent;
            if translate::may_hold_envelopes(&body) {
                Request::parse(counter, &body).ok()?;
                let stripped =
                    translate::without_envelopes(counter.dialect, str::from_utf8(&body).ok()?);
                body = stripped.map_or(body, Into::into);
            }

            let request = Request::parse(counter, &body).ok()?;
            Some(Self {
                facts: RequestFacts::of(&request, has_own_key),
                payload: Payload::new(&body, &request, Vec::new()),
                estimate: request.requested_usage().input_tokens,
            })
        };
        SizeClass::of(request.body.len()).run(job).await
    }

    pub async fn answer(
        self,
        upstreams: &Upstreams,
        lookups: &Lookups,
        request: ForwardedRequest<'_>,
        caller: &Caller,
    ) -> Result<Response, ErrorReply> {
        let Self { mut facts, payload, estimate } = self;
        facts.replace_model(upstreams.only_model.as_deref());
        let constraints = routing::constraints(upstreams, lookups, &facts, caller).await?;
        let needs = constraints.needs(caller, &facts, &[]);
        let plan =
            upstreams.plan(RoutingNeeds { runs_model: false, can_be_translated: true, ..needs })?;

        let estimated = || {
            let body = translate::token_count(facts.endpoint, estimate);
            ([(CONTENT_TYPE, "application/json")], body).into_response()
        };
        let Some(plan) = plan.without_translation(request.dialect) else { return Ok(estimated()) };

        let request = ForwardedRequest { renamable: Some(payload), ..request };
        let log = AttemptLog::of(&request);
        match upstreams.forward(&request, plan, &log).await {
            Err(Unanswered::GaveUp(gave_up)) if gave_up.lacks_route() => Ok(estimated()),
            answer => log.finish(answer.map(|(head, body)| {
                respond::with(head, axum::body::Body::from_stream(upstreams.stream_body(body)))
            })),
        }
    }
}
