//! The way of a request, which joins all the other modules.

mod admission;
mod bill;
mod connection;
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

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use http::request::Parts;
use options::Options;
use relay::Relay;
use route::Route;
pub use server::serve;
use sessions::{Claim, Sessions};
use tab::{Opening, Tab};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::access::Access;
use crate::agents;
use crate::ledger::Ledger;
use crate::pricing::Pricing;
use crate::rules::{Mode, Rules};
use crate::upstream::{Call, Needs, Upstreams};
use crate::wire::{self, Endpoint, ErrorReply, Payload, Voice};

#[derive(Debug)]
pub struct Gateway {
    access: Arc<Access>,
    rules: Rules,
    pricing: Pricing,
    upstreams: Upstreams,
    ledger: Ledger,
    sessions: Sessions,
    /// Cancelled when the gateway stops and calls in flight have had their time.
    cut_off: CancellationToken,
}

impl Gateway {
    pub fn new(
        access: Arc<Access>,
        rules: Rules,
        pricing: Pricing,
        upstreams: Upstreams,
        ledger: Ledger,
    ) -> Arc<Self> {
        Arc::new(Self {
            access,
            rules,
            pricing,
            upstreams,
            ledger,
            sessions: Sessions::new(),
            cut_off: CancellationToken::new(),
        })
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
            tracing::warn!(%id, status = refusal.status.as_u16(), code = refusal.code.as_str(), "refused");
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
        body: Body,
    ) -> Result<Response, ErrorReply> {
        let caller = self.admit(&headers, route)?;
        let options = Options::read(&headers, route)?;
        let body = intake::read_decoded(&mut headers, body, &self.upstreams).await?;
        let mut request =
            wire::Request::parse(endpoint, &body).map_err(|cause| intake::malformed(&cause))?;

        let (claim, notes) = {
            let turns = std::mem::take(&mut request.turns);
            let human = agents::human_turns(&turns);
            let mode = if endpoint.takes_notes { options.rules } else { Mode::Off };
            (Claim::of(options.session, &caller, &turns, &human), self.rules.annotate(&human, mode))
        };
        let session = self.sessions.identify(claim, &caller, &self.ledger).await;
        let clearance = self.clear(&request, &caller).await;
        let plan = self
            .upstreams
            .plan(Needs { session: Some(&session.id), ..clearance.needs(&caller, &request) })?;

        let tab = Tab::open(
            self,
            Opening { id, request: &request, session, tags: options.tags, notes: &notes },
        );
        let voice = Voice { dialect: endpoint.dialect, quirks: agents::quirks(&headers) };
        let payload = Payload::new(&body, &request, notes.edits);
        // The call now owns the body alone, and frees it at commit: a stream lives for minutes.
        drop(body);
        let call = Call {
            payload,
            query: uri.query().map(str::to_owned),
            headers,
            voice,
            commit: options.commit,
        };
        Ok(Relay::run(self, call, plan, tab).await)
    }
}
