//! The way of a request, which joins all the other modules.

mod admission;
mod bill;
mod connection;
mod decoding;
mod intake;
mod live;
mod log;
mod options;
mod passthrough;
mod price_lists;
mod reading;
mod refusals;
mod relay;
mod respond;
mod route;
mod run;
mod server;
mod tab;
mod tls;
mod unmetered;
mod witness;
mod workers;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use http::request::Parts;
pub use live::{Live, Setup};
use options::Options;
use price_lists::PriceLists;
use reading::Reading;
use relay::Relay;
use route::Route;
pub use run::{Ending, Run, Story};
use rustls::ServerConfig;
pub use server::serve;
use tab::{BackgroundResponses, Opening, Tab};
pub use tls::{TlsError, TlsSettings};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;
use witness::Witness;

use crate::access::Access;
use crate::budget::Budgets;
use crate::ledger::Ledger;
use crate::pricing::Pricing;
use crate::rules::{Rules, Shortcuts};
use crate::sessions::{Claim, Sessions};
use crate::telemetry::Telemetry;
use crate::upstream::{Call, Upstreams};
use crate::wire::{self, Endpoint, ErrorReply, OtherSpelling};

/// A gateway under one configuration. A call keeps the one with which it began.
#[derive(Debug)]
pub struct Gateway {
    access: Access,
    rules: Rules,
    shortcuts: Shortcuts,
    pricing: Pricing,
    upstreams: Upstreams,
    tls: Option<Arc<ServerConfig>>,
    price_lists: PriceLists,
    budgets: Arc<Budgets>,
    ledger: Ledger,
    telemetry: Arc<Telemetry>,
    /// Set where the gateway is one agent's own.
    run: Option<Arc<Run>>,
    sessions: Arc<Sessions>,
    witness: Arc<Witness>,
    background: Arc<BackgroundResponses>,
    /// Work that outlasts its call. It ends soon after the cut-off, and is awaited then.
    tasks: TaskTracker,
    /// Cancelled when the gateway stops and calls in flight have had their time.
    cut_off: CancellationToken,
}

impl Gateway {
    /// Answers any request that is not for one of the gateway's own routes.
    async fn handle(State(live): State<Live>, request: Request) -> Response {
        let gateway = live.current();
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
            gateway.telemetry.metrics.count_refusal(refusal.code.as_str().unwrap_or_default());
            gateway.run.iter().for_each(|run| run.turned_away(&refusal));
            respond::error(dialect, &refusal)
        });
        respond::set(&mut response, respond::REQUEST_ID, &id);
        response
    }

    async fn call(
        self: &Arc<Self>,
        id: &str,
        endpoint: &'static Endpoint,
        route: &Route,
        Parts { mut headers, .. }: Parts,
        body: Body,
    ) -> Result<Response, ErrorReply> {
        let caller = self.admit(&mut headers, route).await?;
        let options =
            Options::read(&headers, route, &self.rules)?.under(caller.key(), self.run.as_deref());
        let body = intake::read_decoded(&mut headers, body, &self.upstreams).await?;
        let named = Claim::named(options.session);
        let spelling = OtherSpelling::of(&route.path, endpoint.path);
        let model = spelling.as_ref().and_then(|it| it.model.clone());
        let reading = self
            .read_call((endpoint, model), body, &headers, &caller, named, options.rules)
            .await?;
        let Reading { request, demand, payload, voice, claim, notes, calls, findings, open_run } =
            reading;
        let clearance = self.clear(&request, &caller).await?;

        let (session, first_call) =
            self.sessions.identify(claim, &caller.owner, &self.ledger).await;
        self.witness.tell_of_history(&session, &calls, &findings).await;
        if let Some(cap) = options.cap {
            self.budgets.lower_cap(&session.id, &session.owner, cap).await;
        }
        let plan = self.plan(clearance.needs(&caller, &request), &session).await?;

        let (key, tags, asked_cap) = (caller.key(), options.tags, options.cap);
        let tab = Tab::open(
            self,
            Opening {
                id,
                request: &request,
                demand,
                session,
                first_call,
                key,
                tags,
                asked_cap,
                had_choice: plan.has_choice(),
                parent: self.telemetry.parent(&headers),
                notes: &notes,
                open_run,
            },
        );
        // The call owns the body alone, and frees it at commit: a stream lives for minutes.
        let call = Call {
            id: id.to_owned(),
            payload,
            spelling,
            query: route.query.clone(),
            headers,
            voice,
            commit: options.commit,
        };
        Ok(Relay::run(self, call, plan, tab).await)
    }
}
