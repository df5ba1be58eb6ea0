//! Routes that the gateway does not understand. They get no note, and the free ones leave no record.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::header::ACCEPT_ENCODING;
use http::request::Parts;
use http::{HeaderValue, Method};
use parking_lot::Mutex;

use super::admission::{check_model, needs_of};
use super::reading::RequestFacts;
use super::route::Route;
use super::{Gateway, intake, respond};
use crate::access::Caller;
use crate::upstream::{Forward, Needs, Observer, Plan, Unanswered, Upstream};
use crate::wire::{Dialect, Endpoint, ErrorReply, Path, StoredResponse};

impl Gateway {
    pub(super) async fn pass_through(
        self: &Arc<Self>,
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
        let result = if lists_models(&request)
            && (self.upstreams.are_several() || limited_key.is_some())
        {
            let is_allowed = |model: &str| limited_key.is_none_or(|key| key.allows(model));
            let needs = needs_of(&caller, dialect);
            let models = self.upstreams.list_models(request, needs, is_allowed, &attempts);
            models.await.map(|models| Json(models).into_response())
        } else {
            let (plan, model) = self.plan_forward(&mut request, counter, &caller).await?;
            if !Path::new(&route.path).is_free(&method, &request.body) {
                let facts = RequestFacts::unmetered(&route.path, model);
                let tab = self.open_unmetered(id, &facts, &request.headers, route, &caller).await?;
                return Ok(self.forward_unmetered(&request, plan, tab).await);
            }
            self.forward_free(request, plan, &caller, &attempts).await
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

    /// Gives the model that the body names too, if any. An upstream with its own key takes only its
    /// list of models and the counting of tokens.
    async fn plan_forward(
        &self,
        request: &mut Forward<'_>,
        counter: Option<&'static Endpoint>,
        caller: &Caller,
    ) -> Result<(Plan, String), ErrorReply> {
        let read = self.read_forwarded(counter, request.body.clone()).await?;
        let (parsed, payload) = read.unzip();
        if let Some(parsed) = parsed.as_ref().filter(|_| counter.is_some()) {
            let clearance = self.clear(parsed, caller).await?;
            request.renamable = payload;
            let needs = Needs { runs_model: false, ..clearance.needs(caller, parsed) };
            return Ok((self.upstreams.plan(needs)?, parsed.model.clone()));
        }
        if parsed.is_none() && !request.body.is_empty() {
            check_model(None, caller)?;
        }
        let unfit_for_own_key = (!lists_models(request)).then_some("this route");
        let parsed = parsed.filter(|parsed| !parsed.model.is_empty());
        parsed.iter().try_for_each(|parsed| check_model(Some(parsed), caller))?;
        let model = parsed.as_ref().map(|parsed| &*parsed.model);
        let needs = Needs { model, unfit_for_own_key, ..needs_of(caller, request.dialect) };
        Ok((self.upstreams.plan_for_one(needs)?, model.unwrap_or_default().to_owned()))
    }

    /// A fetch of a response that runs in the background is read on its way, for the usage.
    async fn forward_free(
        &self,
        mut request: Forward<'_>,
        plan: Plan,
        caller: &Caller,
        attempts: &Attempts,
    ) -> Result<Response, Unanswered> {
        let path = Path::new(request.path);
        let awaited = (path.stored_response(&request.method))
            .map(|id| (caller.owner.clone(), id.to_owned()))
            .filter(|response| self.background.has(response));
        if awaited.is_some() {
            request.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        let (head, body) = self.upstreams.forward(&request, plan, attempts).await?;
        let pieces = self.upstreams.pass_on(body);
        let body = match awaited {
            Some(awaited) => {
                let max_len = self.upstreams.limits.held_answer.0;
                let response = StoredResponse::new(head.is_event_stream(), max_len);
                Body::from_stream(self.background.watch(awaited, response, pieces))
            }
            None => Body::from_stream(pieces),
        };
        Ok(respond::with(head, body))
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
