//! The gateway that takes new calls, which a reload replaces.

use std::sync::Arc;

use arc_swap::ArcSwap;
use rustls::ServerConfig;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Gateway, PriceLists, Run, Witness};
use crate::access::Access;
use crate::budget::Budgets;
use crate::ledger::Ledger;
use crate::pricing::Pricing;
use crate::rules::{Rules, Shortcuts};
use crate::sessions::Sessions;
use crate::telemetry::Telemetry;
use crate::upstream::{UpstreamStatus, Upstreams};

/// What the configuration decides. It changes all at once, so that no call meets an upstream's
/// new key under the old rule of access.
#[derive(Debug)]
pub struct Setup {
    pub access: Access,
    pub rules: Rules,
    pub pricing: Pricing,
    pub upstreams: Upstreams,
    pub tls: Option<Arc<ServerConfig>>,
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Live(Arc<ArcSwap<Gateway>>);

impl Live {
    pub fn new(
        setup: Setup,
        budgets: Arc<Budgets>,
        ledger: Ledger,
        telemetry: Arc<Telemetry>,
        run: Option<Arc<Run>>,
    ) -> Self {
        let Setup { access, rules, pricing, upstreams, tls } = setup;
        let gateway = Gateway {
            shortcuts: Shortcuts::new(&rules),
            price_lists: PriceLists::new(&upstreams),
            background: Arc::default(),
            tasks: TaskTracker::new(),
            sessions: Arc::new(Sessions::new()),
            witness: Arc::new(Witness::new(ledger.clone())),
            cut_off: CancellationToken::new(),
            access,
            rules,
            pricing,
            upstreams,
            tls,
            budgets,
            ledger,
            telemetry,
            run,
        };
        Self(Arc::new(ArcSwap::from_pointee(gateway)))
    }

    pub fn reconfigure(&self, setup: Setup) {
        let (Setup { access, rules, pricing, mut upstreams, tls }, old) = (setup, self.current());
        upstreams.inherit_from(&old.upstreams);
        self.0.store(Arc::new(Gateway {
            shortcuts: Shortcuts::new(&rules),
            price_lists: PriceLists::new(&upstreams),
            background: Arc::clone(&old.background),
            tasks: old.tasks.clone(),
            budgets: Arc::clone(&old.budgets),
            ledger: old.ledger.clone(),
            telemetry: Arc::clone(&old.telemetry),
            run: old.run.clone(),
            sessions: Arc::clone(&old.sessions),
            witness: Arc::clone(&old.witness),
            cut_off: old.cut_off.clone(),
            access,
            rules,
            pricing,
            upstreams,
            tls,
        }));
    }

    pub fn upstream_statuses(&self) -> Vec<UpstreamStatus> {
        self.0.load().upstreams.statuses()
    }

    pub fn has_tls(&self) -> bool {
        self.0.load().tls.is_some()
    }

    pub(super) fn current(&self) -> Arc<Gateway> {
        self.0.load_full()
    }
}
