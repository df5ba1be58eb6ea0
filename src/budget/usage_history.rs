//! What a session's answers have used, from which its attempts without an answer are estimated.

use crate::money::Usd;
use crate::wire::Tokens;

/// The tokens of a long answer, assumed where nothing tells how long one would be.
pub const ASSUMED_OUTPUT: u64 = 4096;

/// The usage of a session's latest answers.
#[derive(Clone, Copy, Debug, Default)]
pub struct UsageHistory {
    /// The cost of the latest answer.
    pub cost: Usd,
    tokens: Option<Tokens>,
    /// The tokens of the latest answer that was no small side call.
    prompt: Tokens,
    /// Attempts that were left running, while there has been no answer.
    unanswered_attempts: u32,
}

impl UsageHistory {
    pub fn note_answer(&mut self, cost: Usd, tokens: Tokens) {
        self.cost = cost;
        self.tokens = Some(tokens);
        if tokens.prompt() >= self.prompt.prompt() / 2 {
            self.prompt = tokens;
        }
    }

    /// How the session's prompts use the cache.
    pub fn prompt(&self) -> Tokens {
        self.prompt
    }

    /// Estimates the usage of one more attempt that was left running upstream. While none has
    /// answered, the estimate doubles each time, so that a run of nothing but timeouts soon meets
    /// its cap.
    pub fn estimate_unanswered(&mut self, max_output: u64) -> Tokens {
        let guess = self.tokens.unwrap_or_else(|| {
            let output =
                ASSUMED_OUTPUT.saturating_mul(2_u64.saturating_pow(self.unanswered_attempts));
            self.unanswered_attempts = self.unanswered_attempts.saturating_add(1);
            Tokens { output, ..Tokens::default() }
        });
        Tokens { output: guess.output.min(max_output), ..guess }
    }
}
