//! Whether a call should have hit the cache, and what kept it from doing so.

use jiff::{SignedDuration, Timestamp};

use super::hashes::{Continuity, PromptDigest, salted};
use crate::ledger::CacheMissCause;
use crate::wire::Tokens;

/// Providers cache no shorter prompt.
pub const MIN_CACHED_TOKENS: u64 = 1024;

/// The least time for which providers keep a prompt, and the least if a request asks for longer.
const LIFETIME: SignedDuration = SignedDuration::from_mins(5);
const LONG_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// What an answer tells of its prompt.
#[derive(Clone, Copy, Debug)]
pub struct AnsweredPrompt<'a> {
    pub tokens: Tokens,
    /// Its usage has a count of cached tokens, if only zero.
    pub has_cache_count: bool,
    pub model: &'a str,
    pub upstream: &'a str,
    pub response_id: Option<&'a str>,
    /// When the attempt that answered began.
    pub sent_at: Timestamp,
    pub has_long_cache: bool,
}

/// The tokens of a prompt that were not read from the cache, although an earlier call had sent them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MissedTokens {
    pub cause: CacheMissCause,
    pub count: u64,
    /// The thread has been seen to use a cache. If not, only a cheaper rate shows that there is one.
    pub has_seen_cache: bool,
}

/// The last answered call of one conversation.
#[derive(Clone, Copy, Debug)]
pub struct Thread {
    pub digest: PromptDigest,
    model: u64,
    upstream: u64,
    expires_at: Timestamp,
    prompt_tokens: u64,
    cached_tokens: u64,
    has_seen_cache: bool,
    /// The upstream reports what it writes, and so only that much can be read next time.
    has_seen_write: bool,
}

impl Thread {
    pub fn new(
        digest: PromptDigest,
        answered: &AnsweredPrompt<'_>,
        earlier: Option<&Self>,
    ) -> Self {
        let AnsweredPrompt { tokens, sent_at, .. } = *answered;
        let lifetime = if answered.has_long_cache { LONG_LIFETIME } else { LIFETIME };
        let model = salted(answered.model);
        let upstream = salted(answered.upstream);
        let same_cache = earlier.filter(|it| it.model == model && it.upstream == upstream);

        Self {
            digest: digest.with_response(answered.response_id),
            model,
            upstream,
            expires_at: sent_at.checked_add(lifetime).unwrap_or(sent_at),
            prompt_tokens: tokens.prompt(),
            cached_tokens: tokens.cached(),
            has_seen_cache: tokens.cached() > 0 || same_cache.is_some_and(|it| it.has_seen_cache),
            has_seen_write: tokens.cache_write > 0
                || same_cache.is_some_and(|it| it.has_seen_write),
        }
    }

    /// `digest` and `answered` are of the call that goes on with this thread.
    pub fn judge(
        &self,
        digest: &PromptDigest,
        continuity: Continuity,
        answered: &AnsweredPrompt<'_>,
    ) -> Option<MissedTokens> {
        let tokens = answered.tokens;
        // An agent whose summaries are not recognised still shows them by a much shorter prompt.
        let has_shrunk =
            continuity == Continuity::Edited && tokens.prompt() < self.prompt_tokens / 3 * 2;
        if continuity == Continuity::Compacted || has_shrunk {
            return None;
        }

        let cause = self.cause(digest, continuity, answered);
        let has_seen_cache = self.has_seen_cache || tokens.cached() > 0;
        let is_unexplained = matches!(cause, CacheMissCause::Unknown | CacheMissCause::Expired);
        let may_have_cache = digest.may_be_cached && (answered.has_cache_count || !is_unexplained);

        let kept = if self.has_seen_write { self.cached_tokens } else { self.prompt_tokens };
        let expected = kept.min(tokens.prompt());
        let count = expected.saturating_sub(tokens.cache_read);
        // Providers cache in blocks and drop old reasoning, so a small shortfall is normal.
        let tolerated = if cause == CacheMissCause::Unknown { expected / 2 } else { expected / 10 };

        let is_miss = count >= MIN_CACHED_TOKENS && count > tolerated;
        (is_miss && (has_seen_cache || may_have_cache)).then_some(MissedTokens {
            cause,
            count,
            has_seen_cache,
        })
    }

    /// The first change in the order in which a provider looks its cache up.
    fn cause(
        &self,
        digest: &PromptDigest,
        continuity: Continuity,
        answered: &AnsweredPrompt<'_>,
    ) -> CacheMissCause {
        let causes = [
            (CacheMissCause::Model, salted(answered.model) != self.model),
            (CacheMissCause::Upstream, salted(answered.upstream) != self.upstream),
            (CacheMissCause::Tools, digest.tools != self.digest.tools),
            (CacheMissCause::System, digest.system != self.digest.system),
            (CacheMissCause::History, continuity == Continuity::Edited),
            (CacheMissCause::Expired, answered.sent_at > self.expires_at),
        ];
        let found = causes.into_iter().find(|(_, holds)| *holds);
        found.map_or(CacheMissCause::Unknown, |(cause, _)| cause)
    }
}

#[cfg(test)]
mod tests {
    use super::super::PromptHashes;
    use super::*;
    use crate::agents::Dialogue;
    use crate::wire::{Endpoint, Request};

    #[test]
    fn a_prompt_expires_after_five_minutes_or_the_hour_that_was_asked_for() {
        let body = br#"{"messages": [{"role": "user", "content": "hello"}]}"#;
        let request = Request::parse(Endpoint::at("/v1/chat/completions").unwrap(), body).unwrap();
        let dialogue = Dialogue::read(&request.history, None);
        let digest = PromptHashes::of(&request, &dialogue, None).unwrap().digest();
        let answered = |seconds, has_long_cache| AnsweredPrompt {
            tokens: Tokens { cache_write: 5000, ..Tokens::default() },
            has_cache_count: true,
            model: "m",
            upstream: "a",
            response_id: None,
            sent_at: Timestamp::from_second(seconds).unwrap(),
            has_long_cache,
        };

        let cases = [
            (299, false, CacheMissCause::Unknown),
            (301, false, CacheMissCause::Expired),
            (3599, true, CacheMissCause::Unknown),
            (3601, true, CacheMissCause::Expired),
        ];
        for (seconds, is_long, cause) in cases {
            let thread = Thread::new(digest, &answered(0, is_long), None);
            let missed = thread.judge(&digest, Continuity::Extended, &answered(seconds, is_long));
            assert_eq!(missed, Some(MissedTokens { cause, count: 5000, has_seen_cache: true }));
        }
    }
}
