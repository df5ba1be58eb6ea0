//! Remembers the bodies that were just given up on. Agents retry too, up to 30 times, and each of
//! their repeats would otherwise bring all our attempts again.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use quick_cache::sync::Cache;
use tokio::time::Instant;

const REMEMBERED_FOR: Duration = Duration::from_mins(1);
const MAX_REMEMBERED: usize = 65_536;

#[derive(Debug)]
pub struct Repeats {
    hasher: RandomState,
    given_up_at: Cache<u64, Instant>,
}

/// One owner's request. It takes a pass over the body, so only calls that have failed get one.
#[derive(Clone, Copy, Debug)]
pub struct Mark(u64);

impl Repeats {
    pub fn new() -> Self {
        Self { hasher: RandomState::new(), given_up_at: Cache::new(MAX_REMEMBERED) }
    }

    pub fn mark(&self, owner: &str, path: &str, body: &[u8]) -> Mark {
        Mark(self.hasher.hash_one((owner, path, body)))
    }

    pub fn give_up(&self, mark: Mark) {
        self.given_up_at.insert(mark.0, Instant::now());
    }

    pub fn was_given_up(&self, mark: Mark) -> bool {
        self.given_up_at.get(&mark.0).is_some_and(|at| at.elapsed() < REMEMBERED_FOR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_body_is_remembered_for_a_minute_and_for_its_owner_alone() {
        let repeats = Repeats::new();
        repeats.give_up(repeats.mark("a", "messages", b"body"));
        tokio::time::advance(Duration::from_secs(59)).await;
        assert!(repeats.was_given_up(repeats.mark("a", "messages", b"body")));
        assert!(!repeats.was_given_up(repeats.mark("b", "messages", b"body")));
        tokio::time::advance(Duration::from_secs(1)).await;
        assert!(!repeats.was_given_up(repeats.mark("a", "messages", b"body")));
    }
}
