//! Puts each call in a session.

use std::time::Duration;

use dashmap::DashMap;
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use crate::access::Caller;
use crate::agents::HumanTurn;
use crate::ledger::{Ledger, Session, SessionSource};

/// A session known only by its fingerprint ends after this long without a call.
const LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// The store knows them too, so forgetting them all costs one look-up each.
const MAX_REMEMBERED: usize = 16_384;

/// A store that is slower than this does not hold up a call.
const MAX_LOOKUP_WAIT: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub struct Sessions {
    /// By fingerprint: the session's id, and when its last call began.
    recent: DashMap<String, (String, Timestamp)>,
}

impl Sessions {
    pub async fn identify(
        &self,
        named: Option<(String, SessionSource)>,
        caller: Caller,
        turns: &[HumanTurn<'_, '_>],
        ledger: &Ledger,
    ) -> Session {
        let owner = caller.owner;
        if let Some((id, source)) = named {
            return Session { id, owner, source, fingerprint: None };
        }
        let first_words = turns.first().map_or("", |turn| &turn.words);
        let hash = Sha256::new().chain_update(caller.credential_hash).chain_update(first_words);
        let fingerprint = hex::encode(&hash.finalize()[..16]);
        let id = self.resume_or_start(&fingerprint, Timestamp::now(), ledger).await;
        Session { id, owner, source: SessionSource::Fingerprint, fingerprint: Some(fingerprint) }
    }

    async fn resume_or_start(&self, fingerprint: &str, now: Timestamp, ledger: &Ledger) -> String {
        let since = now.checked_sub(LIFETIME).unwrap_or(now);
        if let Some(mut recent) = self.recent.get_mut(fingerprint).filter(|it| it.1 >= since) {
            recent.1 = now;
            return recent.0.clone();
        }
        let stored =
            timeout(MAX_LOOKUP_WAIT, ledger.store().session_by_fingerprint(fingerprint, since))
                .await;
        let id =
            stored.ok().and_then(Result::ok).flatten().unwrap_or_else(|| new_id(fingerprint, now));
        if self.recent.len() >= MAX_REMEMBERED {
            self.recent.clear();
        }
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
        let (sessions, ledger) = (Sessions::default(), Ledger::open(folder.path()).await.unwrap());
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
