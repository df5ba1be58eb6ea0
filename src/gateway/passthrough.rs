//! Routes that the gateway does not understand. They get no note and leave no record.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::Method;
use http::request::Parts;
use parking_lot::Mutex;

use super::admission::{check_model, needs_of};
use super::route::Route;
use super::{Gateway, intake, respond};
use crate::access::Caller;
use crate::upstream::{Forward, Needs, Observer, Plan, Unanswered, Upstream};
use crate::wire::{Dialect, Endpoint, ErrorReply};

impl Gateway {
    pub(super) async fn pass_through(
        &self,
        id: &str,
        dialect: &dyn Dialect,
        route: &Route,
        Parts { method, mut headers, .. }: Parts,
        body: Body,
    ) -> Result<Response, ErrorReply> {
        let caller = self.admit(&mut headers, route).await?;
        let counter = Endpoint::counter_at(&route.path).filter(|_| method == Method::POST);
        let body = match counter {
            Some(_) => intake::read_decoded(&mut headers, body, &self.upstreams).await?,
            None => intake::read_as_sent(&headers, body, &self.upstreams).await?,
        };
        let mut request = Forward {
            id,
            method: method.clone(),
            path: &route.path,
            query: route.query.as_deref(),
            headers,
            dialect,
            body,
            renamable: None,
        };
        let attempts = Attempts::default();
        let limited_key = caller.key().filter(|key| !key.models.is_empty());
        let result =
            if lists_models(&request) && (self.upstreams.are_several() || limited_key.is_some()) {
                let is_allowed = |model: &str| limited_key.is_none_or(|key| key.allows(model));
                let models = self.upstreams.list_models(
                    request,
                    needs_of(&caller, dialect),
                    is_allowed,
                    &attempts,
                );
                models.await.map(|models| Json(models).into_response())
            } else {
                let plan = self.plan_forward(&mut request, counter, &caller).await?;
                let answer = self.upstreams.forward(&request, plan, &attempts).await;
                answer.map(|(head, body)| {
                    respond::with(head, Body::from_stream(self.upstreams.pass_on(body)))
                })
            };
        let mut response = match result {
            Ok(response) => response,
            Err(Unanswered::GaveUp(gave_up)) => respond::gave_up(dialect, gave_up),
            Err(Unanswered::Barred(refusal)) => return Err(refusal),
        };
        let upstreams = attempts.upstreams.into_inner();
        respond::set(&mut response, respond::ATTEMPTS, &upstreams.len().to_string());
        if let Some(last) = upstreams.last() {
            respond::set(&mut response, respond::UPSTREAM, &last.name);
        }
        // Without the path, which on an unknown route could hold anything.
        tracing::info!(%id, status = response.status().as_u16(), %method, attempts = upstreams.len(), "forwarded");
        Ok(response)
    }

    /// An upstream with its own key takes only its list of models and the counting of tokens.
    async fn plan_forward(
        &self,
        request: &mut Forward<'_>,
        counter: Option<&'static Endpoint>,
        caller: &Caller,
    ) -> Result<Plan, ErrorReply> {
        let read = self.read_forwarded(counter, request.body.clone()).await?;
        let (parsed, payload) = read.unzip();
        if let Some(parsed) = parsed.as_ref().filter(|_| counter.is_some()) {
            let clearance = self.clear(parsed, caller).await?;
            request.renamable = payload;
            return self
                .upstreams
                .plan(Needs { runs_model: false, ..clearance.needs(caller, parsed) });
        }
        if parsed.is_none() && !request.body.is_empty() {
            check_model(None, caller)?;
        }
        let unfit_for_own_key = (!lists_models(request)).then_some("this route");
        let parsed = parsed.filter(|parsed| !parsed.model.is_empty());
        parsed.iter().try_for_each(|parsed| check_model(Some(parsed), caller))?;
        let model = parsed.as_ref().map(|parsed| &*parsed.model);
        self.upstreams.plan_for_one(Needs {
            model,
            unfit_for_own_key,
            ..needs_of(caller, request.dialect)
        })
    }
}

fn lists_models(request: &Forward<'_>) -> bool {
    request.method == Method::GET && request.path.trim_end_matches('/') == "/v1/models"
}

#[derive(Default)]
struct Attempts {
    /// Where each one went.
    upstreams: Mutex<Vec<Arc<Upstream>>>,
}

impl Observer for Attempts {
    fn started(&self, upstream: &Arc<Upstream>) {
        self.upstreams.lock().push(Arc::clone(upstream));
    }
}
