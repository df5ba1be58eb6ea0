//! Puts each call in a session: the one that it names, or else that of its conversation.

mod conversations;
mod history_hashes;
mod prompt_cache;

use std::convert::Infallible;
use std::sync::Arc;

use conversations::{Conversation, Conversations, LIFETIME, SessionPlacement, first_id, random_id};
use history_hashes::{HistoryHashes, StepHash};
use jiff::Timestamp;
use parking_lot::Mutex;
pub use prompt_cache::{AnsweredPrompt, CacheWatch, PromptHashes, PromptWatch};
use quick_cache::sync::Cache;

use crate::agents::{Dialogue, SessionIds};
use crate::ledger::labels::to_label;
use crate::ledger::{
    ConversationQuery, Ledger, Session, SessionSource, StoredBudget, with_lookup_timeout,
};
use crate::wire::Request;

/// The store knows them too, so one that is forgotten costs only a look-up.
const MAX_REMEMBERED: usize = 16_384;

/// The evidence in a request of which session it belongs to.
#[derive(Debug)]
pub enum SessionClaim {
    Named(String, SessionSource),
    Subagent { id: Option<String>, parent: String },
    Conversation { hashes: HistoryHashes, previous_response_id: Option<String> },
}

impl SessionClaim {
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

    pub fn of_history(
        credential_hash: &[u8],
        request: &Request<'_>,
        dialogue: &Dialogue<'_, '_>,
    ) -> Self {
        // Two cache keys mean two conversations, but one key is often a whole program's.
        let cache_key = request.text_at(&["prompt_cache_key"]).unwrap_or_default();
        let hashes = HistoryHashes::of(
            &[credential_hash, cache_key.as_bytes()],
            &request.history.turns,
            dialogue,
        );
        Self::Conversation { hashes, previous_response_id: request.previous_response_id() }
    }

    /// For a call that has no history.
    pub fn of_credential(credential_hash: &[u8]) -> Self {
        let hashes = HistoryHashes::of(&[credential_hash], &[], &Dialogue::default());
        Self::Conversation { hashes, previous_response_id: None }
    }
}

/// A call that opens a conversation, or repeats an opening. Its answer will tell which.
#[derive(Debug)]
pub struct FirstCall {
    conversations: Arc<Mutex<Conversations>>,
    opening: StepHash,
    placement: SessionPlacement,
}

impl FirstCall {
    /// Gives the call's new session, if its answer is not the one that its opening had before.
    pub fn answered(self, signature: &str) -> Option<String> {
        let answer = history_hashes::answer_step(Some(signature).filter(|it| !it.is_empty())?);
        self.conversations.lock().note_answer(&self.placement.session, self.opening, answer)
    }
}

/// A call's session, with what was learnt in finding it.
#[derive(Debug)]
pub struct FoundSession {
    pub session: Session,
    pub first_call: Option<FirstCall>,
    /// The session's budget, if that has just been read along with it.
    pub budget: Option<StoredBudget>,
}

impl From<Session> for FoundSession {
    fn from(session: Session) -> Self {
        Self { session, first_call: None, budget: None }
    }
}

/// Assigns calls to sessions, with caches of recent conversations and subagents.
#[derive(Debug)]
pub struct Sessions {
    /// By their opening.
    conversations: Cache<StepHash, Arc<Mutex<Conversations>>>,
    /// By owner and an agent's own id: the session that its calls go to.
    roots: Cache<(String, String), String>,
}

impl Sessions {
    pub fn new() -> Self {
        Self { conversations: Cache::new(MAX_REMEMBERED), roots: Cache::new(MAX_REMEMBERED) }
    }

    pub async fn identify(
        &self,
        claim: SessionClaim,
        owner: &str,
        ledger: &Ledger,
    ) -> FoundSession {
        let session = |id, source, fingerprint: Option<StepHash>| Session {
            id,
            owner: owner.to_owned(),
            source,
            subagent: None,
            fingerprint: fingerprint.map(hex::encode),
        };

        match claim {
            SessionClaim::Named(id, source) => session(id, source, None).into(),
            SessionClaim::Subagent { id, parent } => {
                let root = self.root_of(parent, owner, ledger).await;
                if let Some(id) = &id {
                    self.roots.insert((owner.to_owned(), id.clone()), root.clone());
                }
                Session { subagent: id, ..session(root, SessionSource::Agent, None) }.into()
            }
            SessionClaim::Conversation { hashes, previous_response_id } => {
                if let Some(response) = previous_response_id
                    && let Some((id, head)) =
                        self.continue_from_response(&response, owner, ledger).await
                {
                    return session(id, SessionSource::Fingerprint, Some(head)).into();
                }

                let conversations = self.with_opening(hashes.opening());
                let (placement, budget) =
                    find_or_start(&conversations, &hashes, owner, Timestamp::now(), ledger).await;
                let session = session(
                    placement.session.clone(),
                    SessionSource::Fingerprint,
                    Some(hashes.head()),
                );
                let first_call = FirstCall { conversations, opening: hashes.opening(), placement };
                let first_call = hashes.is_opening().then_some(first_call);
                FoundSession { session, first_call, budget }
            }
        }
    }

    /// The session at the top of a subagent's parents. A parent is the root, unless it has itself
    /// been seen as a subagent.
    async fn root_of(&self, parent: String, owner: &str, ledger: &Ledger) -> String {
        let key = (owner.to_owned(), parent);
        let look_up = async {
            let stored = with_lookup_timeout(ledger.lookups.session_of_subagent(&key.1, owner))
                .await
                .ok_or(())?;
            Ok::<_, ()>(stored.unwrap_or_else(|| key.1.clone()))
        };
        let root = self.roots.get_or_insert_async(&key, look_up).await;
        root.unwrap_or(key.1)
    }

    /// Finds the session of a stored response, and gives it a new head, since its calls show no
    /// history.
    async fn continue_from_response(
        &self,
        response: &str,
        owner: &str,
        ledger: &Ledger,
    ) -> Option<(String, StepHash)> {
        let head_of = |session: &str| history_hashes::hash(&[session.as_bytes()]);
        let Some((session, fingerprint)) =
            ledger.lookups.session_of_response(owner, response).await
        else {
            let session = ledger.lookups.session_of_response_in_fleet(owner, response).await?;
            let head = head_of(&session);
            return session.starts_with(conversations::ID_PREFIX).then_some((session, head));
        };

        let head = head_of(&session);
        if let Some(conversations) =
            parse_hash(&fingerprint).and_then(|it| self.conversations.get(&it))
        {
            conversations.lock().move_head(&session, head);
        }
        Some((session, head))
    }

    fn with_opening(&self, opening: StepHash) -> Arc<Mutex<Conversations>> {
        let Ok(known) =
            self.conversations.get_or_insert_with(&opening, || Ok::<_, Infallible>(Arc::default()));
        known
    }
}

/// What decides on which side of a holdout a session falls. A call may move between sessions that
/// open alike once its answer is known, so those must all fall on one side.
pub fn holdout_unit(session: &Session) -> &str {
    match session.source {
        SessionSource::Fingerprint => conversations::opening_part(&session.id),
        _ => &session.id,
    }
}

/// Looks in memory, then in the store, and else starts a session. Also gives the session's budget,
/// if the same read of the store brought it.
async fn find_or_start(
    known: &Mutex<Conversations>,
    hashes: &HistoryHashes,
    owner: &str,
    now: Timestamp,
    ledger: &Ledger,
) -> (SessionPlacement, Option<StoredBudget>) {
    {
        let mut known = known.lock();
        if !known.fits_by_opening_only(hashes)
            && let Some(placement) = known.join(hashes, now)
        {
            return (placement, None);
        }
    }

    let first_id = first_id(hashes.opening(), now);
    let query = ConversationQuery {
        first_id: first_id.clone(),
        owner: owner.to_owned(),
        fingerprints: hashes.heads.iter().map(hex::encode).collect(),
        since: now.checked_sub(LIFETIME).unwrap_or(now),
    };
    let stored = ledger.lookups.conversation(query).await.unwrap_or_default();

    let mut known = known.lock();
    for session in stored.sessions {
        let head = parse_hash(&session.fingerprint).unwrap_or_default();
        known.add(Conversation::new(session.id, head, now));
    }
    let placement = known.join(hashes, now).unwrap_or_else(|| {
        let is_taken = known.has(&first_id);
        let session = if is_taken { random_id(hashes.opening()) } else { first_id.clone() };
        known.start(session, hashes, now)
    });
    let budget = stored.budget.filter(|_| placement.session == first_id);
    (placement, budget)
}

fn parse_hash(fingerprint: &str) -> Option<StepHash> {
    hex::FromHex::from_hex(fingerprint).ok()
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;
    use crate::ledger;

    #[tokio::test]
    async fn a_conversation_ends_after_an_hour_without_a_call() {
        let folder = tempfile::tempdir().unwrap();
        let store = ledger::StoreLocation { data_dir: folder.path(), database: None };
        let ledger = Ledger::open(store, ([127, 0, 0, 1], 0).into()).await.unwrap();
        let known = Mutex::default();
        let hashes = HistoryHashes::of(&[], &[], &Dialogue::default());
        let start = Timestamp::now();
        let at = async |minutes| {
            let now = start + SignedDuration::from_mins(minutes);
            find_or_start(&known, &hashes, "", now, &ledger).await.0.session
        };

        let first = at(0).await;
        assert_eq!(at(59).await, first);
        assert_eq!(at(118).await, first);
        assert_ne!(at(179).await, first);
    }
}
