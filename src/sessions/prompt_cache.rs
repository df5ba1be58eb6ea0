//! Says why a call missed the upstream's prompt cache, from hashes of its session's earlier prompts.
//!
//! A session may hold several *threads*: the agent's own conversation, and one for each subagent.
//! Only the last answered call of each is remembered, in memory, and only as salted hashes.

mod hashes;
mod verdict;

use std::convert::Infallible;
use std::sync::Arc;

pub use hashes::PromptHashes;
use hashes::{Continuity, PromptDigest, salted};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
pub use verdict::AnsweredPrompt;
use verdict::{MIN_CACHED_TOKENS, MissedTokens, Thread};

use crate::ledger::Session;

/// A session or a thread that is forgotten only has a miss go unreported. Together these two hold
/// the memory under 20 MiB.
const MAX_SESSIONS: usize = 8192;
const MAX_THREADS: usize = 16;

/// The threads of recent sessions.
#[derive(Debug)]
pub struct CacheWatch {
    /// The least recently answered first.
    threads: Cache<u64, Arc<Mutex<Vec<Thread>>>>,
}

/// One call's prompt and the thread that it goes on with, until its answer shows what was cached.
#[derive(Clone, Debug)]
pub struct PromptWatch {
    digest: PromptDigest,
    earlier: Option<(Thread, Continuity)>,
}

impl CacheWatch {
    pub fn new() -> Self {
        Self { threads: Cache::new(MAX_SESSIONS) }
    }

    /// Finds the thread that `prompt` goes on with.
    pub fn watch(&self, session: &Session, prompt: &PromptHashes) -> PromptWatch {
        let digest = prompt.digest();
        let earlier = self.threads.get(&key(session)).and_then(|threads| {
            let threads = threads.lock();
            // A call that replays a thread without its tools is a side call, and starts its own.
            let candidates = threads.iter().filter(|it| digest.has_tools || !it.digest.has_tools);
            let continued = candidates.filter_map(|it| Some((*it, prompt.continuity(&it.digest)?)));
            continued
                .max_by_key(|(it, continuity)| (*continuity, it.digest.has_tools, it.digest.steps))
        });
        PromptWatch { digest, earlier }
    }

    /// Makes an answered call the last of its thread.
    pub fn remember(&self, session: &Session, watch: &PromptWatch, answered: &AnsweredPrompt<'_>) {
        if answered.tokens.prompt() < MIN_CACHED_TOKENS {
            return;
        }

        let Ok(threads) =
            self.threads.get_or_insert_with(&key(session), || Ok::<_, Infallible>(Arc::default()));
        let mut threads = threads.lock();
        let earlier = watch.earlier.as_ref().map(|(thread, _)| thread);
        threads.retain(|it| earlier.is_none_or(|earlier| it.digest != earlier.digest));
        if threads.len() == MAX_THREADS {
            threads.remove(0);
        }
        threads.reserve_exact(1);
        threads.push(Thread::new(watch.digest, answered, earlier));
    }
}

fn key(session: &Session) -> u64 {
    salted((&session.owner, &session.id))
}

impl PromptWatch {
    /// What the answer should have read from the cache and did not, if anything.
    pub fn missed(&self, answered: &AnsweredPrompt<'_>) -> Option<MissedTokens> {
        let (thread, continuity) = self.earlier.as_ref()?;
        thread.judge(&self.digest, *continuity, answered)
    }
}
