//! Passes evidence on to the ledger. Every request resends what was seen before, so most is left out here.

use std::hash::{BuildHasher, RandomState};

use quick_cache::sync::Cache;
use tokio::task::yield_now;

use crate::access::secret;
use crate::agents::ToolOutcome;
use crate::evidence::{EvidenceId, Finding, ToolCallEvidence};
use crate::ledger::{Ledger, Session, SessionEvidence};

/// How many recorded ids are remembered. The store deduplicates too, so a forgotten one costs only
/// a write.
const MAX_REMEMBERED: usize = 131_072;

/// Each new call or finding takes a salted hash and a row.
const MAX_AT_ONCE: usize = 500;

/// Gives the ledger each tool call and finding once.
#[derive(Debug)]
pub struct EvidenceRecorder {
    ledger: Ledger,
    hasher: RandomState,
    recorded: Cache<u64, ()>,
}

impl EvidenceRecorder {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, hasher: RandomState::new(), recorded: Cache::new(MAX_REMEMBERED) }
    }

    /// For all that a request shows, which can be tens of thousands of calls. Those are stored a
    /// part at a time, so that only this call waits, and other calls' records go between.
    pub async fn record_history(
        &self,
        session: &Session,
        calls: &[ToolCallEvidence],
        findings: &[Finding],
    ) {
        if calls.len() + findings.len() <= MAX_AT_ONCE {
            self.record(session, calls, findings);
            return;
        }

        let of_calls = calls.chunks(MAX_AT_ONCE).map(|calls| (calls, &[][..]));
        let of_findings = findings.chunks(MAX_AT_ONCE).map(|findings| (&[][..], findings));
        let parts: Vec<(&[ToolCallEvidence], &[Finding])> = of_calls.chain(of_findings).collect();
        for (calls, findings) in parts {
            if self.record(session, calls, findings) {
                self.ledger.wait_for_store().await;
            } else {
                yield_now().await;
            }
        }
    }

    /// True if the ledger was given something new. What it has no room for is offered again the next time.
    pub fn record(
        &self,
        session: &Session,
        calls: &[ToolCallEvidence],
        findings: &[Finding],
    ) -> bool {
        let of_session = self.hasher.hash_one((&session.owner, &session.id));
        let mut new_keys = Vec::new();
        let mut is_new = |id: EvidenceId, is_pending: bool| {
            let key = self.hasher.hash_one((of_session, id, is_pending));
            let is_new = self.recorded.get(&key).is_none();
            new_keys.extend(is_new.then_some(key));
            is_new
        };

        let calls =
            calls.iter().filter(|call| is_new(call.id, call.outcome == ToolOutcome::Pending));
        let calls = calls
            .map(|call| ToolCallEvidence { id: self.salted(call.id), ..*call }.into())
            .collect();
        let findings = findings.iter().filter(|finding| is_new(finding.id, false));
        let findings =
            findings.map(|it| Finding { id: self.salted(it.id), ..*it }.into()).collect();
        if new_keys.is_empty() {
            return false;
        }

        let evidence = SessionEvidence {
            session: session.id.clone(),
            owner: session.owner.clone(),
            calls,
            findings,
        };
        let is_kept = self.ledger.add_evidence(evidence);
        if is_kept {
            for key in new_keys {
                self.recorded.insert(key, ());
            }
        }
        is_kept
    }

    fn salted(&self, id: EvidenceId) -> EvidenceId {
        secret::hash(&self.ledger.salt(), &id.to_be_bytes())
            .first_chunk()
            .copied()
            .map_or(id, EvidenceId::from_be_bytes)
    }
}
