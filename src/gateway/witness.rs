//! Passes evidence on to the ledger. Every request resends what was seen before, so most is left out here.

use std::hash::{BuildHasher, RandomState};

use quick_cache::sync::Cache;
use tokio::task::yield_now;

use crate::access::secret;
use crate::agents::Outcome;
use crate::evidence::{Finding, Id, Work};
use crate::ledger::{Ledger, Session, Sighting};

/// The store counts each once too, so one that is forgotten costs only a write.
const MAX_REMEMBERED: usize = 131_072;

/// Each new call or finding takes a salted hash and a row.
const MAX_TOLD_AT_ONCE: usize = 500;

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

    /// For all that a request shows, which can be tens of thousands of calls. Those are stored a
    /// part at a time, so that only this call waits, and other calls' records go between.
    pub async fn tell_of_history(&self, session: &Session, calls: &[Work], findings: &[Finding]) {
        if calls.len() + findings.len() <= MAX_TOLD_AT_ONCE {
            return self.tell(session, calls, findings.iter().copied());
        }
        let of_calls = calls.chunks(MAX_TOLD_AT_ONCE).map(|calls| (calls, &[][..]));
        let of_findings = findings.chunks(MAX_TOLD_AT_ONCE).map(|findings| (&[][..], findings));
        let parts: Vec<(&[Work], &[Finding])> = of_calls.chain(of_findings).collect();
        for (calls, findings) in parts {
            match self.news(session, calls, findings.iter().copied()) {
                Some(news) => self.ledger.store_evidence(news).await,
                None => yield_now().await,
            }
        }
    }

    pub fn tell(
        &self,
        session: &Session,
        calls: &[Work],
        findings: impl IntoIterator<Item = Finding>,
    ) {
        if let Some(news) = self.news(session, calls, findings) {
            self.ledger.submit_evidence(news);
        }
    }

    /// What has not been told before, which from now on counts as told.
    fn news(
        &self,
        session: &Session,
        calls: &[Work],
        findings: impl IntoIterator<Item = Finding>,
    ) -> Option<Sighting> {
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
        (!calls.is_empty() || !findings.is_empty()).then(|| Sighting {
            session: session.id.clone(),
            owner: session.owner.clone(),
            calls,
            findings,
        })
    }

    fn salted(&self, id: Id) -> Id {
        secret::hash(&self.ledger.salt(), &id.to_be_bytes())
            .first_chunk()
            .copied()
            .map_or(id, Id::from_be_bytes)
    }
}
