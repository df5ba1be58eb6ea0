//! Puts each call in a session.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use quick_cache::sync::Cache;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use crate::access::Caller;
use crate::agents::HumanTurn;
use crate::ledger::{Ledger, Session, SessionSource};
use crate::wire::{Role, Turn};

/// A session known only by its fingerprint ends after this long without a call.
const LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// The store knows them too, so one that is forgotten costs only a look-up.
const MAX_REMEMBERED: usize = 16_384;

/// A store that is slower than this does not hold up a call.
const MAX_LOOKUP_WAIT: Duration = Duration::from_millis(500);

/// What a request says of its session.
#[derive(Debug)]
pub enum Claim {
    Named(String, SessionSource),
    Fingerprint(String),
}

impl Claim {
    pub fn of(
        named: Option<(String, SessionSource)>,
        caller: &Caller,
        turns: &[Turn<'_>],
        human: &[HumanTurn<'_, '_>],
    ) -> Self {
        if let Some((id, source)) = named {
            return Self::Named(id, source);
        }
        let mut hash = Sha256::new().chain_update(caller.credential_hash);
        if let Some(first) = human.first() {
            hash.update(&first.words);
        } else {
            // A side call or a compacted history, which must not share a session with all others.
            let opening = turns.iter().take_while(|turn| turn.role == Role::User);
            opening
                .flat_map(|turn| &turn.texts)
                .for_each(|text| hash.update(text.unescape().trim()));
        }
        Self::Fingerprint(hex::encode(&hash.finalize()[..16]))
    }
}

#[derive(Debug)]
pub struct Sessions {
    /// By fingerprint: the session's id, and when its last call began.
    recent: Cache<String, (String, Timestamp)>,
}

impl Sessions {
    pub fn new() -> Self {
        Self { recent: Cache::new(MAX_REMEMBERED) }
    }

    pub async fn identify(&self, claim: Claim, caller: &Caller, ledger: &Ledger) -> Session {
        let owner = caller.owner.clone();
        match claim {
            Claim::Named(id, source) => Session { id, owner, source, fingerprint: None },
            Claim::Fingerprint(fingerprint) => {
                let id = self.resume_or_start(&fingerprint, Timestamp::now(), ledger).await;
                Session {
                    id,
                    owner,
                    source: SessionSource::Fingerprint,
                    fingerprint: Some(fingerprint),
                }
            }
        }
    }

    async fn resume_or_start(&self, fingerprint: &str, now: Timestamp, ledger: &Ledger) -> String {
        let since = now.checked_sub(LIFETIME).unwrap_or(now);
        let id = if let Some((id, _)) = self.recent.get(fingerprint).filter(|(_, at)| *at >= since)
        {
            id
        } else {
            let stored =
                timeout(MAX_LOOKUP_WAIT, ledger.store().session_by_fingerprint(fingerprint, since))
                    .await;
            stored.ok().and_then(Result::ok).flatten().unwrap_or_else(|| new_id(fingerprint, now))
        };
        self.recent.insert(fingerprint.to_owned(), (id.clone(), now));
        id
    }
}

/// Made from the hour, so that parallel first calls agree on it without talking, in any process,
/// while the next session with this fingerprint, an hour or more away, cannot.
fn new_id(fingerprint: &str, now: Timestamp) -> String {
    let hour = now.as_second() / LIFETIME.as_secs();
    let hash = Sha256::new().chain_update(fingerprint).chain_update(hour.to_be_bytes()).finalize();
    format!("fp-{}", hex::encode(&hash[..8]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_fingerprints_session_ends_after_an_hour_without_a_call() {
        let folder = tempfile::tempdir().unwrap();
        let (sessions, ledger) = (Sessions::new(), Ledger::open(folder.path()).await.unwrap());
        let start = Timestamp::now();
        let at = |minutes| {
            sessions.resume_or_start("f", start + SignedDuration::from_mins(minutes), &ledger)
        };

        let first = at(0).await;
        assert_eq!(at(59).await, first);
        assert_eq!(at(118).await, first);
        assert_ne!(at(179).await, first);
    }
}
