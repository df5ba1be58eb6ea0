//! The way of a request, which joins all the other modules.

mod bill;
mod intake;
mod log;
mod options;
mod passthrough;
mod relay;
mod respond;
mod route;
mod server;
mod sessions;
mod tab;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::extract::{Request, State};
use axum::response::Response;
use http::StatusCode;
use http::header::UPGRADE;
use http::request::Parts;
use uuid::Uuid;

use crate::access::{Access, Caller};
use crate::agents::human_turns;
use crate::ledger::Ledger;
use crate::pricing::Pricing;
use crate::rules::{Mode, Rules};
use crate::upstream::{Call, Limits, Upstreams};
use crate::wire::{self, Endpoint, ErrorReply, Payload};
use options::Options;
use route::Route;
pub use server::serve;
use sessions::Sessions;
use tab::{Opening, Tab};

#[derive(Debug)]
pub struct Gateway {
    access: Arc<Access>,
    rules: Rules,
    pricing: Pricing,
    upstreams: Upstreams,
    ledger: Ledger,
    limits: Limits,
    sessions: Sessions,
    /// Calls that are dropped from now on were cut off by us, and not left by their clients.
    is_stopping: AtomicBool,
}

impl Gateway {
    pub fn new(
        access: Arc<Access>,
        rules: Rules,
        pricing: Pricing,
        upstreams: Upstreams,
        ledger: Ledger,
        limits: Limits,
    ) -> Arc<Self> {
        let (sessions, is_stopping) = Default::default();
        Arc::new(Self { access, rules, pricing, upstreams, ledger, limits, sessions, is_stopping })
    }

    /// Answers any request that is not for one of the gateway's own routes.
    pub async fn handle(State(gateway): State<Arc<Self>>, request: Request) -> Response {
        let id = Uuid::now_v7().to_string();
        let (request, body) = request.into_parts();
        let route = Route::of(&request.uri);
        let dialect = wire::dialect_of(&route.path, &request.headers);
        let result = match route.endpoint(&request.method) {
            Some(endpoint) => gateway.call(&id, endpoint, &route, request, body).await,
            None => gateway.pass_through(&id, dialect, &route, request, body).await,
        };
        let mut response = result.unwrap_or_else(|refusal| {
            tracing::warn!(
                id,
                status = refusal.status.as_u16(),
                code = refusal.code.as_str(),
                "refused"
            );
            respond::error(dialect, &refusal)
        });
        respond::set(&mut response, "request-id", &id);
        response
    }

    async fn call(
        self: &Arc<Self>,
        id: &str,
        endpoint: &'static Endpoint,
        route: &Route,
        Parts { mut headers, uri, .. }: Parts,
        body: axum::body::Body,
    ) -> Result<Response, ErrorReply> {
        let (tab, payload) = {
            let caller = self.admit(&headers)?;
            let options = Options::read(&headers, route)?;
            let body = intake::read_decoded(&mut headers, body, &self.limits).await?;
            let request = wire::Request::parse(endpoint, &body).map_err(intake::malformed)?;
            let turns = human_turns(&request.turns);
            let session =
                self.sessions.identify(options.session, caller, &turns, &self.ledger).await;
            let mode = if endpoint.takes_notes { options.rules } else { Mode::Off };
            let notes = self.rules.annotate(&turns, mode);
            let tab = Tab::open(
                self,
                Opening { id, request: &request, session, tags: options.tags, notes: &notes },
            );
            (tab, Payload::new(&body, &request, notes.edits))
        };
        // The call owns the body now, and frees it at commit: a stream lives for minutes.
        let call = Call { payload, query: uri.query().map(str::to_owned), headers };
        let result = self.upstreams.call(call, &tab).await;
        Ok(relay::deliver(result, tab, endpoint.dialect).await)
    }

    /// Who is calling, if what they send may go upstream at all.
    fn admit(&self, headers: &http::HeaderMap) -> Result<Caller, ErrorReply> {
        if headers.get(UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
            // On this status agents fall back to HTTP at once.
            let message = "WebSockets are not served. Send the call over HTTP.";
            return Err(ErrorReply::new(
                StatusCode::UPGRADE_REQUIRED,
                "websocket_unsupported",
                message,
            ));
        }
        let caller = self.access.authenticate(headers)?;
        let upstream = self.upstreams.first();
        if caller.has_makers_key && upstream.is_default {
            let message = format!(
                "this is an Anthropic or OpenAI key, and the default upstream, {}, is neither, so it \
                was not sent. Start the gateway with --upstream https://api.anthropic.com or \
                --upstream https://api.openai.com.",
                upstream.url
            );
            return Err(ErrorReply::new(StatusCode::BAD_REQUEST, "upstream_not_chosen", message));
        }
        Ok(caller)
    }
}
