//! The conversations that share an opening, and which of them a history goes on from.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use super::trail::{HistoryHashes, StepHash, hash};

/// A conversation ends after this long without a call.
pub const LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// The store knows them too, so one that is forgotten costs only a look-up.
const MAX_REMEMBERED: usize = 1024;

#[derive(Debug, Default)]
pub struct Conversations(Vec<Conversation>);

#[derive(Debug)]
pub struct Conversation {
    pub session: String,
    /// Of its latest history.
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

/// How well a history goes on from a conversation. The greater fits better.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct HistoryMatch {
    shared_steps: usize,
    holds_its_answer: bool,
    index: usize,
}

/// Where a call has been put.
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
    pub fn join(&mut self, trail: &HistoryHashes, now: Timestamp) -> Option<SessionPlacement> {
        self.0.retain(|it| now.duration_since(it.last_at) <= LIFETIME);
        if trail.is_opening() {
            let same = self.0.iter_mut().find(|it| it.takes_repeats && it.head == trail.head())?;
            same.last_at = now;
            return Some(SessionPlacement {
                session: same.session.clone(),
                _repeat: Some(Arc::clone(&same.repeats)),
            });
        }
        let index = self.by_head(trail).map(|fit| fit.index).or_else(|| self.by_tail(trail))?;
        let found = &mut self.0[index];
        // Openings that wait in its session must not find the cap spent by what comes after.
        if found.head == trail.opening() && Arc::strong_count(&found.repeats) > 1 {
            return Some(self.start(random_id(), trail, now));
        }
        (found.head, found.tail, found.last_at) = (trail.head(), trail.tails.last().copied(), now);
        Some(SessionPlacement { session: found.session.clone(), _repeat: None })
    }

    /// Whether all that speaks for the best fit is the opening, so that the store may know a better.
    pub fn fits_by_opening_only(&self, trail: &HistoryHashes) -> bool {
        !trail.is_opening()
            && self.by_head(trail).is_some_and(|fit| fit.shared_steps == 0 && !fit.holds_its_answer)
    }

    fn by_head(&self, trail: &HistoryHashes) -> Option<HistoryMatch> {
        let fit = |(index, it): (usize, &Conversation)| {
            let shared_steps = trail.heads.iter().position(|head| *head == it.head)?;
            let holds_its_answer = it.answer.is_some_and(|it| trail.first_steps.contains(&it));
            Some(HistoryMatch { shared_steps, holds_its_answer, index })
        };
        self.0.iter().enumerate().filter_map(fit).max()
    }

    /// For an agent that keeps its first message, and drops what came next.
    fn by_tail(&self, trail: &HistoryHashes) -> Option<usize> {
        self.0.iter().rposition(|it| it.tail.is_some_and(|tail| trail.tails.contains(&tail)))
    }

    pub fn start(
        &mut self,
        session: String,
        trail: &HistoryHashes,
        now: Timestamp,
    ) -> SessionPlacement {
        let new = Conversation::new(session.clone(), trail.head(), now);
        self.add(Conversation { tail: trail.tails.last().copied(), ..new });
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
            let new = Conversation::new(random_id(), opening, Timestamp::now());
            let session = new.session.clone();
            self.add(Conversation { answer: Some(answer), takes_repeats: false, ..new });
            session
        })
    }

    /// For one that goes on from a stored response, and so shows no history.
    pub fn move_head(&mut self, session: &str, head: StepHash) {
        self.get(session).into_iter().for_each(|it| it.head = head);
    }

    /// One that is known already stays as it is.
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

/// For an opening's first conversation in this hour. Nodes agree on it without talking.
pub fn first_id(opening: StepHash, now: Timestamp) -> String {
    let hour = now.as_second() / LIFETIME.as_secs();
    format!("fp-{}", hex::encode(&hash(&[&opening, &hour.to_be_bytes()])[..8]))
}

pub fn random_id() -> String {
    format!("fp-{}", hex::encode(&hash(&[Uuid::new_v4().as_bytes()])[..8]))
}
