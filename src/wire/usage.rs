//! Token counts, from what upstreams report to one set of disjoint numbers.

use std::ops::AddAssign;

use serde::Serialize;

use super::json::Json;

/// Disjoint counts: their sum is all that a call used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.output += other.output;
    }
}

/// All that a call is billed for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub tokens: Tokens,
    /// The part of `tokens.cache_write` that is kept for an hour.
    pub cache_write_1h: u64,
    /// The part of `tokens.output` that was reasoning.
    pub reasoning: u64,
    pub web_searches: u64,
}

/// Four bytes a token.
pub fn estimate_tokens(text_len: usize) -> u64 {
    text_len.div_ceil(4) as u64
}

/// A reported count. Streams repeat running totals, so the latest wins; but closing events are
/// known to send zeros and nulls over real counts, so those never do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latest(pub u64);

impl Latest {
    pub fn update(&mut self, reported: Json<'_>) {
        if let Some(count @ 1..) = reported.count() {
            self.0 = count.into();
        }
    }
}

/// The counts as an upstream reported them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// The prompt with its cached part, as OpenAI counts.
    pub prompt: Latest,
    /// The prompt without its cached part, as Anthropic counts.
    pub uncached: Latest,
    pub output: Latest,
    pub total: Latest,
    pub cache_read: Latest,
    pub cache_write: Latest,
    pub cache_write_1h: Latest,
    pub reasoning: Latest,
    pub web_searches: Latest,
    /// Work that is billed beside the counts above, such as compaction on the server.
    pub extra: Tokens,
}

impl Counts {
    /// Reads a usage object of one of OpenAI's APIs, whichever upstream's names it uses.
    pub fn read_openai(&mut self, usage: Json<'_>, keys: [&str; 4]) {
        let [prompt, output, prompt_details, output_details] = usage.fields(keys);
        let [total, cache_hit, cache_read, cache_creation] = usage.fields([
            "total_tokens",
            "prompt_cache_hit_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
        ]);
        let [cached, written, created, by_lifetime] = prompt_details.fields([
            "cached_tokens",
            "cache_write_tokens",
            "cache_creation_tokens",
            "cache_creation_token_details",
        ]);
        self.prompt.update(prompt);
        self.output.update(output);
        self.total.update(total);
        for read in [cache_hit, cache_read, cached] {
            self.cache_read.update(read);
        }
        for write in [cache_creation, created, written] {
            self.cache_write.update(write);
        }
        self.cache_write_1h.update(by_lifetime.get("ephemeral_1h_input_tokens"));
        self.reasoning.update(output_details.get("reasoning_tokens"));
    }

    pub fn usage(&self) -> Usage {
        let (cache_read, cache_write) = (self.cache_read.0, self.cache_write.0);
        // Some embedding APIs give a total alone.
        let prompt = match self.prompt.0 {
            0 => self.total.0.saturating_sub(self.output.0),
            counted => counted,
        };
        // Some makers count reasoning outside the completion, and only the total shows it.
        let uncounted = self.total.0.saturating_sub(prompt + self.output.0);
        let output = self.output.0 + uncounted;
        let input = self.uncached.0 + prompt.saturating_sub(cache_read + cache_write);
        let mut tokens = Tokens { input, cache_read, cache_write, output };
        tokens += self.extra;
        Usage {
            tokens,
            cache_write_1h: self.cache_write_1h.0.min(cache_write),
            reasoning: self.reasoning.0.max(uncounted).min(output),
            web_searches: self.web_searches.0,
        }
    }
}
