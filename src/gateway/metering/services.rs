//! The services that metering uses, shared by all calls.

use std::sync::Arc;

use super::evidence_recorder::EvidenceRecorder;
use super::price_lists::PriceLists;
use crate::budget::Budgets;
use crate::capture::Capture;
use crate::gateway::agent_run::AgentRun;
use crate::gateway::shutdown::Shutdown;
use crate::ledger::Ledger;
use crate::pricing::Pricing;
use crate::sessions::CacheWatch;
use crate::telemetry::Telemetry;
use crate::wire::ErrorReply;

/// The prices, budgets and stores that all calls' meters share.
#[derive(Clone, Debug)]
pub struct Metering {
    pub pricing: Arc<Pricing>,
    pub price_lists: Arc<PriceLists>,
    pub budgets: Arc<Budgets>,
    pub ledger: Ledger,
    pub evidence: Arc<EvidenceRecorder>,
    pub prompts: Arc<CacheWatch>,
    pub capture: Capture,
    pub telemetry: Arc<Telemetry>,
    pub run: Option<Arc<AgentRun>>,
    pub shutdown: Shutdown,
}

impl Metering {
    /// For a request that was refused before it had a meter, and so leaves no record.
    pub fn count_refusal(&self, id: &str, refusal: &ErrorReply) {
        let code = refusal.code.as_str();
        tracing::warn!(%id, status = refusal.status.as_u16(), code, "refused");
        self.telemetry.metrics.count_refusal(code.unwrap_or_default());
        if let Some(run) = &self.run {
            run.note_early_refusal(code);
        }
    }
}
