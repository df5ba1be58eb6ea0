//! Builds the gateway from its configuration, and replaces it on a reload.

use std::sync::Arc;

use arc_swap::ArcSwap;
use axum::extract::{Request, State};
use axum::response::Response;
use rustls::ServerConfig;

use super::Gateway;
use super::agent_run::AgentRun;
use super::call::read::RequestReader;
use super::metering::{EvidenceRecorder, Metering, PriceLists};
use super::shutdown::Shutdown;
use crate::access::Access;
use crate::budget::Budgets;
use crate::capture::Capture;
use crate::ledger::Ledger;
use crate::pricing::Pricing;
use crate::rules::Rules;
use crate::sessions::{CacheWatch, Sessions};
use crate::telemetry::Telemetry;
use crate::upstream::{ExampleCall, UpstreamStatus, Upstreams};

/// The parts of a gateway that the configuration decides. They change all at once, so that no call
/// meets an upstream's new key under the old rule of access.
#[derive(Debug)]
pub struct GatewaySetup {
    pub access: Access,
    pub rules: Rules,
    pub pricing: Pricing,
    pub upstreams: Upstreams,
    pub tls: Option<Arc<ServerConfig>>,
}

/// Points to the gateway that takes new calls. Cheap to clone.
#[derive(Clone, Debug)]
pub struct GatewayHandle(Arc<ArcSwap<Gateway>>);

impl GatewayHandle {
    pub fn new(
        setup: GatewaySetup,
        budgets: Arc<Budgets>,
        ledger: Ledger,
        telemetry: Arc<Telemetry>,
        capture: Capture,
        run: Option<Arc<AgentRun>>,
    ) -> Self {
        let upstreams = Arc::new(setup.upstreams);
        let pricing = Arc::new(setup.pricing);
        let shutdown = Shutdown::default();

        let metering = Metering {
            price_lists: PriceLists::new(&upstreams, &pricing, ledger.local_store(), &shutdown),
            evidence: Arc::new(EvidenceRecorder::new(ledger.clone())),
            prompts: Arc::new(CacheWatch::new()),
            capture,
            run: run.clone(),
            pricing,
            budgets,
            ledger,
            telemetry,
            shutdown,
        };
        Self(Arc::new(ArcSwap::from_pointee(Gateway {
            access: setup.access,
            reader: Arc::new(RequestReader::new(setup.rules, upstreams.any_has_own_key())),
            sessions: Arc::new(Sessions::new()),
            upstreams,
            metering: Arc::new(metering),
            background: Arc::default(),
            tls: setup.tls,
            run,
        })))
    }

    /// The new gateway takes over the stores, caches and unchanged upstreams of the old one.
    pub fn reconfigure(&self, mut setup: GatewaySetup) {
        let old = self.current();
        setup.upstreams.inherit_from(&old.upstreams);
        let upstreams = Arc::new(setup.upstreams);
        let pricing = Arc::new(setup.pricing);

        let Metering { ledger, shutdown, .. } = &*old.metering;
        let price_lists = PriceLists::new(&upstreams, &pricing, ledger.local_store(), shutdown);
        let metering = Metering { pricing, price_lists, ..Metering::clone(&old.metering) };
        self.0.store(Arc::new(Gateway {
            access: setup.access,
            reader: Arc::new(RequestReader::new(setup.rules, upstreams.any_has_own_key())),
            sessions: Arc::clone(&old.sessions),
            upstreams,
            metering: Arc::new(metering),
            background: Arc::clone(&old.background),
            tls: setup.tls,
            run: old.run.clone(),
        }));
    }

    /// Has the current gateway answer a request.
    pub(super) async fn answer(State(handle): State<Self>, request: Request) -> Response {
        handle.current().answer(request).await
    }

    pub fn upstream_statuses(&self) -> Vec<UpstreamStatus> {
        self.0.load().upstreams.statuses()
    }

    pub fn example_call(&self) -> ExampleCall {
        self.0.load().upstreams.example_call()
    }

    pub fn forwards_credentials(&self) -> bool {
        self.0.load().upstreams.any_is_keyless()
    }

    pub fn has_tls(&self) -> bool {
        self.0.load().tls.is_some()
    }

    pub(super) fn current(&self) -> Arc<Gateway> {
        self.0.load_full()
    }
}
