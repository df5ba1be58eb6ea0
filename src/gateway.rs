//! The request path, which joins all the other modules. [`Gateway::call`] is the place to start.
//!
//! A streamed call goes through these, in order:
//!
//! 1. `server` accepts the connection, and `server::connection` hands each request to the current
//!    [`Gateway`], through its [`GatewayHandle`].
//! 2. [`Gateway::call`] runs the phases in `call`, and opens a [`CallMeter`].
//! 3. [`relay::run`] starts the retry loop, [`Upstreams::call`], which reports each attempt to the meter.
//! 4. One attempt *commits*: its answer starts going to the client, and nothing is retried after that.
//! 5. `relay::events` passes the answer on. Before its last bytes, [`CallMeter::settle`] appends the
//!    call's record to the ledger's journal.

mod agent_run;
mod attempt_log;
mod call;
mod handle;
mod metering;
mod relay;
mod request_facts;
mod request_url;
pub mod respond;
mod server;
mod shutdown;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use call::count_tokens::TokenCountRequest;
use call::options::CallOptions;
use call::read::{RequestReader, RequestSource};
use call::{admit, allowed_models, buffering, decoding, forward, identify, media, routing};
use http::HeaderMap;
use http::request::Parts;
use metering::{BackgroundResponses, CallMeter, CallStart, Metering};
use request_facts::RequestFacts;
use uuid::Uuid;

pub use agent_run::{AgentRun, RunOutcome, RunSummary};
pub use handle::{GatewayHandle, GatewaySetup};
pub use request_url::RequestUrl;
pub use server::{TlsError, TlsSettings, serve};

use crate::access::{Access, Caller};
use crate::sessions::Sessions;
use crate::upstream::{Call, ForwardedRequest, MediaCall, Upstreams};
use crate::wire::{
    self, Endpoint, ErrorReply, MediaRequest, MediaRoute, NonstandardPath, Path, RequestedUsage,
};

/// The request path under one configuration. A call keeps the one with which it began.
#[derive(Debug)]
pub struct Gateway {
    access: Access,
    reader: Arc<RequestReader>,
    sessions: Arc<Sessions>,
    upstreams: Arc<Upstreams>,
    metering: Arc<Metering>,
    background: Arc<BackgroundResponses>,
    tls: Option<Arc<rustls::ServerConfig>>,
    /// Set under `steadygate run`, where the gateway serves one agent alone.
    run: Option<Arc<AgentRun>>,
}

impl Gateway {
    /// Answers any request that is not for one of the gateway's own routes.
    async fn answer(&self, request: Request) -> Response {
        let id = Uuid::now_v7().to_string();
        let (request, body) = request.into_parts();
        let url = RequestUrl::of(&request.uri);
        let dialect = wire::dialect_of(&url.path, &request.headers);

        let web_app = self.access.origins.find(&request.headers);
        if let Some(preflight) = web_app.as_ref().and_then(|app| app.preflight(&request)) {
            return preflight.map(|()| Body::empty());
        }

        let result = match url.endpoint(&request.method) {
            Some(endpoint) => self.call(&id, endpoint, &url, request.headers, body).await,
            None if self.run.is_none() && request.uri.path() == "/" && request.method.is_safe() => {
                Ok(respond::about())
            }
            // Refusing it would log a warning, and use up some of a key's rate.
            None if self.upstreams.any_has_own_key()
                && Path::new(&url.path).is_warm_up(&request.method) =>
            {
                Ok(Response::default())
            }
            None => Box::pin(self.pass_through(&id, &url, request, body)).await,
        };

        let mut response = result.unwrap_or_else(|refusal| {
            self.metering.count_refusal(&id, &refusal);
            respond::error(dialect, &refusal)
        });
        respond::set(&mut response, respond::REQUEST_ID, &id);
        web_app.inspect(|app| app.allow(response.headers_mut()));
        response
    }

    /// Serves a call to a model. An `Err` is a refusal before the call has a record.
    async fn call(
        &self,
        id: &str,
        endpoint: &'static Endpoint,
        url: &RequestUrl,
        mut headers: HeaderMap,
        body: Body,
    ) -> Result<Response, ErrorReply> {
        let Self { access, reader, sessions, upstreams, metering, background, .. } = self;
        let Metering { ledger, budgets, evidence, prompts, capture, .. } = &**metering;

        // Admit: who is calling, and what they ask of the gateway itself.
        let caller =
            admit::admit(access, upstreams, self.run.as_deref(), &mut headers, url).await?;
        let options = self.options(&headers, url, &caller)?;

        // Read: one pass over the body finds all that is needed.
        let body = decoding::read_decoded(&mut headers, body, upstreams).await?;
        allowed_models::check_other_choices(&caller, url, &headers, &body).await?;
        let spelling = NonstandardPath::of(&url.path, endpoint.path);
        let source = RequestSource { endpoint, spelling: spelling.as_ref(), headers: &headers };
        let (mut request, claim) = reader.read(source, body, &caller, &options).await?;
        request.facts.replace_model(upstreams.only_model.as_deref());

        // A model that the caller may not use is refused before a session is opened for it.
        let constraints =
            routing::constraints(upstreams, &ledger.lookups, &request.facts, &caller).await?;

        // Identify: the session that it belongs to.
        let (session, first_call) =
            identify::identify(sessions, ledger, budgets, claim, &caller, options.cap).await;
        evidence.record_history(&session, &request.tool_calls, &request.findings).await;

        // Annotate: the notes that this session gets.
        request.annotate(&reader.rules, &session);
        let prompt = request.prompt.take().map(|prompt| prompts.watch(&session, &prompt));

        // Route: the upstreams that may take it.
        let fallbacks = routing::fallbacks(upstreams, &request.facts, &caller);
        let needs = constraints.needs(&caller, &request.facts, &fallbacks);
        let plan = routing::plan(upstreams, &ledger.lookups, needs, &session).await?;

        // From here on, the call leaves exactly one record.
        let estimated_input_tokens = request.requested_usage.input_tokens;
        let capture = capture.begin(&headers);
        let start = CallStart {
            id,
            request: &request.facts,
            requested_usage: request.requested_usage,
            session,
            first_call,
            key: caller.key(),
            budgets: budgets.periodic(caller.key(), &options.tags).await,
            tags: options.tags,
            asked_cap: options.cap,
            had_choice: plan.has_choice(),
            parent: metering.telemetry.parent(&headers),
            notes: &request.notes,
            open_run: request.open_run,
            prompt,
            capture: capture.clone(),
        };
        let meter = CallMeter::open(metering, background, start);
        if let Some(times) = request.stopped_loop {
            return Ok(relay::refuse(metering::looping(times), meter, request.client).await);
        }

        // Attempt, commit, relay and settle. The attempts own the body, and free it at the commit.
        let call = Call {
            id: id.to_owned(),
            payload: request.payload,
            spelling,
            query: url.query.clone(),
            headers,
            client: request.client,
            estimated_input_tokens,
            commit: options.commit,
            capture,
        };
        Ok(relay::run(upstreams, call, plan, meter, &metering.shutdown).await)
    }

    /// Passes on a request for a route that holds no conversation. It gets no note.
    async fn pass_through(
        &self,
        id: &str,
        url: &RequestUrl,
        Parts { method, mut headers, .. }: Parts,
        body: Body,
    ) -> Result<Response, ErrorReply> {
        let Self { access, upstreams, metering, background, .. } = self;

        let dialect = wire::dialect_of(&url.path, &headers);
        let caller =
            admit::admit(access, upstreams, self.run.as_deref(), &mut headers, url).await?;

        let is_post = method == http::Method::POST;
        let token_counter = Endpoint::counter_at(&url.path).filter(|_| is_post);
        let media_route = MediaRoute::at(&url.path).filter(|_| is_post);
        let body = if token_counter.is_some() || media_route.is_some() {
            decoding::read_decoded(&mut headers, body, upstreams).await?
        } else {
            buffering::read_as_sent(&headers, body, upstreams).await?
        };
        allowed_models::check_other_choices(&caller, url, &headers, &body).await?;
        if let Some(route) = media_route
            && let Some(request) = media::read(route, &headers, &body).await?
        {
            return self.call_media(id, url, headers, request, &caller).await;
        }

        let query = url.query.as_deref();
        let mut request = ForwardedRequest {
            id,
            method,
            path: &url.path,
            query,
            headers,
            dialect,
            body,
            renamable: None,
        };
        if let Some(models) = forward::list_models(upstreams, &mut request, &caller).await {
            return models;
        }

        if let Some(counter) = token_counter
            && let Some(count) = TokenCountRequest::read(counter, &request, upstreams).await?
        {
            return count.answer(upstreams, &metering.ledger.lookups, request, &caller).await;
        }

        let (plan, model) = forward::plan(upstreams, &request, &caller).await?;
        if Path::new(&url.path).is_free(&request.method, &request.body) {
            return forward::send_unbilled(upstreams, background, request, plan, &caller).await;
        }

        // It may cost money. An unpriced record keeps any total from looking complete.
        let options = self.options(&request.headers, url, &caller)?;
        let facts = RequestFacts::unmetered(&url.path, model);
        let usage = RequestedUsage::default();
        let meter = self.open_meter(id, &facts, usage, options, &request.headers, &caller).await;
        Ok(relay::run_unmetered(upstreams, &request, plan, meter, &metering.shutdown).await)
    }

    /// Serves a call for images, speech, a transcription, moderation or a ranking.
    async fn call_media(
        &self,
        id: &str,
        url: &RequestUrl,
        headers: HeaderMap,
        request: MediaRequest,
        caller: &Caller,
    ) -> Result<Response, ErrorReply> {
        let plan = media::plan(&self.upstreams, &request, caller)?;
        let options = self.options(&headers, url, caller)?;
        let query = url.query.as_deref();
        let call =
            MediaCall { id, path: &url.path, query, headers, request, commit: options.commit };
        if call.request.is_free() {
            return relay::media::run_unbilled(&self.upstreams, &call, plan).await;
        }

        let facts = RequestFacts::of_media(&call.request);
        let usage = call.request.requested_usage();
        let meter = self.open_meter(id, &facts, usage, options, &call.headers, caller).await;
        Ok(relay::media::run(&self.upstreams, &call, plan, meter, &self.metering.shutdown).await)
    }

    /// For a call that shows no conversation.
    async fn open_meter(
        &self,
        id: &str,
        request: &RequestFacts,
        requested_usage: RequestedUsage,
        options: CallOptions,
        headers: &HeaderMap,
        caller: &Caller,
    ) -> CallMeter {
        let Metering { ledger, budgets, telemetry, .. } = &*self.metering;
        let claim = identify::claim_without_body(&options, headers, caller);
        let (session, _) =
            identify::identify(&self.sessions, ledger, budgets, claim, caller, options.cap).await;
        let start = CallStart {
            id,
            request,
            requested_usage,
            session,
            first_call: None,
            key: caller.key(),
            budgets: budgets.periodic(caller.key(), &options.tags).await,
            tags: options.tags,
            asked_cap: options.cap,
            had_choice: false,
            parent: telemetry.parent(headers),
            notes: &crate::rules::Notes::default(),
            open_run: None,
            prompt: None,
            capture: None,
        };
        CallMeter::open(&self.metering, &self.background, start)
    }

    fn options(
        &self,
        headers: &HeaderMap,
        url: &RequestUrl,
        caller: &Caller,
    ) -> Result<CallOptions, ErrorReply> {
        let asked = CallOptions::read(headers, url, &self.reader.rules)?;
        Ok(asked.with_overrides(caller.key(), self.run.as_deref()))
    }
}
