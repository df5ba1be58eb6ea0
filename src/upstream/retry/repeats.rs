//! Remembers the bodies that agents are about to send again: those that were just given up on,
//! whose every repeat would otherwise bring all our attempts again, and those whose answer was cut.

use std::hash::BuildHasher;
use std::time::Duration;

use foldhash::quality::RandomState;
use quick_cache::sync::Cache;
use tokio::time::Instant;

const GIVEN_UP_FOR: Duration = Duration::from_mins(1);
const MAX_REMEMBERED: usize = 65_536;

/// A cache of the request bodies that were just given up on, or whose answer was cut.
#[derive(Debug)]
pub struct RepeatedRequests {
    hasher: RandomState,
    given_up_at: Cache<BodyHash, Instant>,
    cut: Cache<BodyHash, ()>,
}

/// A hash of a request's owner, path and body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BodyHash(u64);

impl RepeatedRequests {
    pub fn new() -> Self {
        Self {
            hasher: RandomState::default(),
            given_up_at: Cache::new(MAX_REMEMBERED),
            cut: Cache::new(MAX_REMEMBERED),
        }
    }

    pub fn hash(&self, owner: &str, path: &str, body: &[u8]) -> BodyHash {
        BodyHash(self.hasher.hash_one((owner, path, body)))
    }

    pub fn give_up(&self, body: BodyHash) {
        self.given_up_at.insert(body, Instant::now());
    }

    pub fn was_given_up(&self, body: BodyHash) -> bool {
        self.given_up_at.get(&body).is_some_and(|at| at.elapsed() < GIVEN_UP_FOR)
    }

    pub fn note_cut(&self, body: BodyHash) {
        self.cut.insert(body, ());
    }

    pub fn was_cut(&self, body: BodyHash) -> bool {
        self.cut.contains_key(&body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_body_is_remembered_for_a_minute_and_for_its_owner_alone() {
        let repeats = RepeatedRequests::new();
        repeats.give_up(repeats.hash("a", "messages", b"body"));
        tokio::time::advance(Duration::from_secs(59)).await;
        assert!(repeats.was_given_up(repeats.hash("a", "messages", b"body")));
        assert!(!repeats.was_given_up(repeats.hash("b", "messages", b"body")));
        tokio::time::advance(Duration::from_secs(1)).await;
        assert!(!repeats.was_given_up(repeats.hash("a", "messages", b"body")));
    }
}
