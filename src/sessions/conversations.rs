//! The conversations that share an opening, and which of them a history goes on from.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use super::history_hashes::{HistoryHashes, StepHash, hash};
use crate::text::start_of;

/// A conversation ends after this long without a call.
pub const LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// The store knows them too, so one that is forgotten costs only a look-up.
const MAX_REMEMBERED: usize = 1024;

/// Begins the id of each session that no client has named.
pub const ID_PREFIX: &str = "fp-";

/// How much of a session's id comes from its opening alone.
const OPENING_BYTES: usize = 2;

/// The recent conversations that share one opening.
#[derive(Debug, Default)]
pub struct Conversations(Vec<Conversation>);

/// One conversation's session, with the hashes by which its next call is recognised.
#[derive(Debug)]
pub struct Conversation {
    pub session: String,
    /// The hash of how its latest history begins.
    head: StepHash,
    tail: Option<StepHash>,
    /// The answer to its opening, as a step.
    answer: Option<StepHash>,
    /// Calls that only repeat its opening count in its session, until their answers tell them apart.
    takes_repeats: bool,
    /// Has a clone for each such call in flight.
    repeats: Arc<()>,
    last_at: Timestamp,
}

/// A score for how well a history continues a conversation. The greater matches better.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct HistoryMatch {
    shared_steps: usize,
    holds_its_answer: bool,
    index: usize,
}

/// The session in which a call has been put.
#[derive(Debug)]
pub struct SessionPlacement {
    pub session: String,
    /// Counts among the repeats in flight for as long as it is kept.
    _repeat: Option<Arc<()>>,
}

impl Conversation {
    pub fn new(session: String, head: StepHash, now: Timestamp) -> Self {
        let repeats = Arc::default();
        Self { session, head, tail: None, answer: None, takes_repeats: true, repeats, last_at: now }
    }
}

impl Conversations {
    /// Puts a call in the conversation that its history goes on from, if there is one.
    pub fn join(&mut self, hashes: &HistoryHashes, now: Timestamp) -> Option<SessionPlacement> {
        self.0.retain(|it| now.duration_since(it.last_at) <= LIFETIME);

        if hashes.is_opening() {
            let same = self.0.iter_mut().find(|it| it.takes_repeats && it.head == hashes.head())?;
            same.last_at = now;
            return Some(SessionPlacement {
                session: same.session.clone(),
                _repeat: Some(Arc::clone(&same.repeats)),
            });
        }

        let index =
            self.by_head(hashes).map(|score| score.index).or_else(|| self.by_tail(hashes))?;
        let found = &mut self.0[index];
        // Openings that wait in its session must not find the cap spent by what comes after.
        if found.head == hashes.opening() && Arc::strong_count(&found.repeats) > 1 {
            return Some(self.start(random_id(hashes.opening()), hashes, now));
        }

        found.head = hashes.head();
        found.tail = hashes.tails.last().copied();
        found.last_at = now;
        Some(SessionPlacement { session: found.session.clone(), _repeat: None })
    }

    /// Whether the best match shares only the opening, so that the store may know a better one.
    pub fn fits_by_opening_only(&self, hashes: &HistoryHashes) -> bool {
        !hashes.is_opening()
            && self
                .by_head(hashes)
                .is_some_and(|score| score.shared_steps == 0 && !score.holds_its_answer)
    }

    fn by_head(&self, hashes: &HistoryHashes) -> Option<HistoryMatch> {
        let score = |(index, it): (usize, &Conversation)| {
            let shared_steps = hashes.heads.iter().position(|head| *head == it.head)?;
            let holds_its_answer = it.answer.is_some_and(|it| hashes.first_steps.contains(&it));
            Some(HistoryMatch { shared_steps, holds_its_answer, index })
        };
        self.0.iter().enumerate().filter_map(score).max()
    }

    /// Matches by the last steps, for an agent that keeps its first message and drops what came
    /// next.
    fn by_tail(&self, hashes: &HistoryHashes) -> Option<usize> {
        self.0.iter().rposition(|it| it.tail.is_some_and(|tail| hashes.tails.contains(&tail)))
    }

    pub fn start(
        &mut self,
        session: String,
        hashes: &HistoryHashes,
        now: Timestamp,
    ) -> SessionPlacement {
        let new = Conversation::new(session.clone(), hashes.head(), now);
        self.add(Conversation { tail: hashes.tails.last().copied(), ..new });
        SessionPlacement { session, _repeat: None }
    }

    /// Gives a new session if the opening has had another answer in this one.
    pub fn note_answer(
        &mut self,
        session: &str,
        opening: StepHash,
        answer: StepHash,
    ) -> Option<String> {
        let first = *self.get(session)?.answer.get_or_insert(answer);
        (first != answer).then(|| {
            let new = Conversation::new(random_id(opening), opening, Timestamp::now());
            let session = new.session.clone();
            self.add(Conversation { answer: Some(answer), takes_repeats: false, ..new });
            session
        })
    }

    /// Sets the head of a conversation that continues from a stored response, and so shows no
    /// history.
    pub fn move_head(&mut self, session: &str, head: StepHash) {
        if let Some(conversation) = self.get(session) {
            conversation.head = head;
        }
    }

    /// Adds a conversation, unless its session is known already.
    pub fn add(&mut self, conversation: Conversation) {
        if self.has(&conversation.session) {
            return;
        }
        if self.0.len() >= MAX_REMEMBERED {
            self.0.sort_by_key(|it| it.last_at);
            self.0.drain(..MAX_REMEMBERED / 8);
        }
        self.0.push(conversation);
    }

    pub fn has(&self, session: &str) -> bool {
        self.0.iter().any(|it| it.session == session)
    }

    fn get(&mut self, session: &str) -> Option<&mut Conversation> {
        self.0.iter_mut().find(|it| it.session == session)
    }
}

/// The session id of an opening's first conversation in this hour. Nodes agree on it without
/// talking.
pub fn first_id(opening: StepHash, now: Timestamp) -> String {
    let hour = now.as_second() / LIFETIME.as_secs();
    id(opening, &hour.to_be_bytes())
}

pub fn random_id(opening: StepHash) -> String {
    id(opening, Uuid::new_v4().as_bytes())
}

/// The start of `session`, which it shares with every other that has its opening.
pub fn opening_part(session: &str) -> &str {
    start_of(session, ID_PREFIX.len() + 2 * OPENING_BYTES)
}

fn id(opening: StepHash, distinction: &[u8]) -> String {
    let own = hash(&[&opening, distinction]);
    format!(
        "{ID_PREFIX}{}",
        hex::encode([&opening[..OPENING_BYTES], &own[OPENING_BYTES..8]].concat())
    )
}
