//! What a session's answers have used, by which its attempts without an answer are judged.

use crate::money::Usd;
use crate::wire::Tokens;

/// In tokens: a long answer, for where nothing tells how long one would be.
pub const ASSUMED_OUTPUT: u64 = 4096;

#[derive(Clone, Copy, Debug, Default)]
pub struct UsageHistory {
    /// Of the latest answer.
    pub cost: Usd,
    tokens: Option<Tokens>,
    /// Of the latest answer that was no small side call.
    prompt: Tokens,
    /// Attempts that were left running, while there has been no answer.
    unseen: u32,
}

impl UsageHistory {
    pub fn note_answer(&mut self, cost: Usd, tokens: Tokens) {
        (self.cost, self.tokens) = (cost, Some(tokens));
        if tokens.prompt() >= self.prompt.prompt() / 2 {
            self.prompt = tokens;
        }
    }

    /// How the session's prompts use the cache.
    pub fn prompt(&self) -> Tokens {
        self.prompt
    }

    /// What one more attempt that ran on unseen has used. While none has answered the guess
    /// doubles each time, so that a run of nothing but timeouts soon meets its cap.
    pub fn guess(&mut self, max_output: u64) -> Tokens {
        let guess = self.tokens.unwrap_or_else(|| {
            let output = ASSUMED_OUTPUT.saturating_mul(2_u64.saturating_pow(self.unseen));
            self.unseen = self.unseen.saturating_add(1);
            Tokens { output, ..Tokens::default() }
        });
        Tokens { output: guess.output.min(max_output), ..guess }
    }
}
