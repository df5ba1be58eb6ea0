//! Passes evidence on to the ledger. Every request resends what was seen before, so most is left out here.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use quick_cache::sync::Cache;

use super::workers::SizeClass;
use crate::access::secret;
use crate::agents::Outcome;
use crate::evidence::{Finding, Id, Work};
use crate::ledger::{Ledger, Session, Sighting};
use crate::wire::ErrorReply;

/// The store counts each once too, so one that is forgotten costs only a write.
const MAX_REMEMBERED: usize = 131_072;

/// Each new call or finding takes a salted hash, so more than these are told off the runtime's threads.
const MAX_TOLD_IN_PLACE: usize = 1000;

#[derive(Debug)]
pub struct Witness {
    ledger: Ledger,
    hasher: RandomState,
    told: Cache<u64, ()>,
}

impl Witness {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, hasher: RandomState::new(), told: Cache::new(MAX_REMEMBERED) }
    }

    /// [`Self::tell`], for all that a request shows, which can be tens of thousands of calls.
    pub async fn tell_of_history(
        self: &Arc<Self>,
        session: &Session,
        calls: Vec<Work>,
        findings: Vec<Finding>,
    ) -> Result<(), ErrorReply> {
        if calls.len() + findings.len() <= MAX_TOLD_IN_PLACE {
            self.tell(session, &calls, findings);
            return Ok(());
        }
        let (witness, session) = (Arc::clone(self), session.clone());
        SizeClass::Large.run(move || witness.tell(&session, &calls, findings)).await
    }

    pub fn tell(
        &self,
        session: &Session,
        calls: &[Work],
        findings: impl IntoIterator<Item = Finding>,
    ) {
        let of_session = self.hasher.hash_one((&session.owner, &session.id));
        let is_new = |id: Id, is_pending: bool| {
            let key = self.hasher.hash_one((of_session, id, is_pending));
            self.told.get(&key).is_none() && {
                self.told.insert(key, ());
                true
            }
        };
        let calls = calls.iter().filter(|call| is_new(call.id, call.outcome == Outcome::Pending));
        let calls: Vec<Work> =
            calls.map(|call| Work { id: self.salted(call.id), ..*call }).collect();
        let findings = findings.into_iter().filter(|finding| is_new(finding.id, false));
        let findings: Vec<Finding> =
            findings.map(|finding| Finding { id: self.salted(finding.id), ..finding }).collect();
        if !calls.is_empty() || !findings.is_empty() {
            self.ledger.submit_evidence(Sighting {
                session: session.id.clone(),
                owner: session.owner.clone(),
                calls,
                findings,
            });
        }
    }

    fn salted(&self, id: Id) -> Id {
        secret::hash(&self.ledger.salt(), &id.to_be_bytes())
            .first_chunk()
            .copied()
            .map_or(id, Id::from_be_bytes)
    }
}
