//! Puts each call in a session.

use jiff::{SignedDuration, Timestamp};
use quick_cache::sync::Cache;
use sha2::{Digest, Sha256};

use crate::access::Caller;
use crate::agents::{HumanTurn, SessionIds};
use crate::ledger::labels::to_label;
use crate::ledger::{Ledger, Session, SessionSource, briefly};
use crate::wire::{Role, Turn};

/// A session known only by its fingerprint ends after this long without a call.
const LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// The store knows them too, so one that is forgotten costs only a look-up.
const MAX_REMEMBERED: usize = 16_384;

/// What a request says of its session.
#[derive(Debug)]
pub enum Claim {
    Named(String, SessionSource),
    Subagent { id: Option<String>, parent: String },
    Fingerprint(String),
}

impl Claim {
    pub fn named(named: Option<(String, SessionSource)>) -> Option<Self> {
        named.map(|(id, source)| Self::Named(id, source))
    }

    pub fn of_agent(ids: SessionIds) -> Option<Self> {
        let [id, parent] = [ids.own, ids.parent].map(|id| id.as_deref().map(to_label));
        match parent {
            Some(parent) => Some(Self::Subagent { id, parent }),
            None => Some(Self::Named(id?, SessionSource::Agent)),
        }
    }

    pub fn fingerprint(
        credential_hash: &[u8],
        turns: &[Turn<'_>],
        human: &[HumanTurn<'_, '_>],
    ) -> Self {
        let mut hash = Sha256::new().chain_update(credential_hash);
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
    /// By owner and an agent's own id: the session that its calls go to.
    roots: Cache<(String, String), String>,
}

impl Sessions {
    pub fn new() -> Self {
        Self { recent: Cache::new(MAX_REMEMBERED), roots: Cache::new(MAX_REMEMBERED) }
    }

    pub async fn identify(&self, claim: Claim, caller: &Caller, ledger: &Ledger) -> Session {
        let session = |id, source| Session {
            id,
            owner: caller.owner.clone(),
            source,
            subagent: None,
            fingerprint: None,
        };
        match claim {
            Claim::Named(id, source) => session(id, source),
            Claim::Subagent { id, parent } => {
                let root = self.root_of(parent, &caller.owner, ledger).await;
                if let Some(id) = &id {
                    self.roots.insert((caller.owner.clone(), id.clone()), root.clone());
                }
                Session { subagent: id, ..session(root, SessionSource::Agent) }
            }
            Claim::Fingerprint(fingerprint) => {
                let id = self.resume_or_start(&fingerprint, Timestamp::now(), ledger).await;
                Session {
                    fingerprint: Some(fingerprint),
                    ..session(id, SessionSource::Fingerprint)
                }
            }
        }
    }

    /// A parent is the root, unless it has itself been seen as a subagent.
    async fn root_of(&self, parent: String, owner: &str, ledger: &Ledger) -> String {
        let key = (owner.to_owned(), parent);
        let look_up = async {
            let stored = briefly(ledger.session_of_subagent(&key.1, owner)).await.ok_or(())?;
            Ok::<_, ()>(stored.unwrap_or_else(|| key.1.clone()))
        };
        let root = self.roots.get_or_insert_async(&key, look_up).await;
        root.unwrap_or(key.1)
    }

    async fn resume_or_start(&self, fingerprint: &str, now: Timestamp, ledger: &Ledger) -> String {
        let since = now.checked_sub(LIFETIME).unwrap_or(now);
        let id = if let Some((id, _)) = self.recent.get(fingerprint).filter(|(_, at)| *at >= since)
        {
            id
        } else {
            let stored = ledger.session_by_fingerprint(fingerprint, since).await;
            stored.unwrap_or_else(|| new_id(fingerprint, now))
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
    use crate::ledger::Place;

    #[tokio::test]
    async fn a_fingerprints_session_ends_after_an_hour_without_a_call() {
        let folder = tempfile::tempdir().unwrap();
        let (sessions, ledger) = (
            Sessions::new(),
            Ledger::open(
                Place { data_dir: folder.path(), database: None },
                ([127, 0, 0, 1], 0).into(),
            )
            .await
            .unwrap(),
        );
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
