//! What a call is billed for. Each upstream's way of reporting usage becomes one set of numbers.

mod counts;
mod details;
mod litellm;

use std::ops::AddAssign;

pub use counts::ReportedCounts;
pub use details::{BillingDetails, EstimateReason, ServiceTerms, SideUsage};
pub use litellm::{LiteLlm, Markup};
use serde::{Deserialize, Serialize};

/// How an API reports usage.
pub trait UsageReporting {
    /// Whether a stream carries usage only under `stream_options.include_usage`.
    fn streams_usage_on_request(&self) -> bool {
        false
    }

    /// Whether its count of input tokens leaves out the cached ones.
    fn counts_cache_apart(&self) -> bool {
        false
    }
}

/// A call's token counts. They are disjoint, so their sum is all that it used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    pub fn prompt(&self) -> u64 {
        self.input + self.cached()
    }

    pub fn cached(&self) -> u64 {
        self.cache_read + self.cache_write
    }

    /// A prompt of `len` tokens that uses the cache in the same proportions as this one.
    pub fn prompt_alike(&self, len: u64) -> Self {
        let share = |part: u64| len.saturating_mul(part).checked_div(self.prompt()).unwrap_or(0);
        let cache_read = share(self.cache_read);
        let cache_write = share(self.cache_write);
        Self { input: len - cache_read - cache_write, cache_read, cache_write, output: 0 }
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

/// The billable usage of one model in one call: its tokens, their breakdown, and its searches.
/// Records keep it as JSON, with all that is below.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default)]
pub struct Usage {
    pub tokens: Tokens,
    /// The parts of `tokens.cache_write` that are kept for longer than usual.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_write_1h: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub cache_write_12h: u64,
    /// The part of `tokens.output` that was reasoning.
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub media: Media,
    #[serde(skip_serializing_if = "is_default")]
    pub web_searches: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub file_searches: u64,
    /// On a route that may be billed by something other than tokens.
    #[serde(skip_serializing_if = "is_default")]
    pub quantity: Option<Quantity>,
}

/// An amount of something that is billed in place of tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    Images(u32),
    /// Of text that is spoken.
    Characters(u32),
    /// Of audio that is transcribed.
    Seconds(u32),
    Queries(u32),
}

/// The token counts of the audio and images in the prompt and in the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default)]
pub struct Media {
    #[serde(skip_serializing_if = "is_default")]
    pub input_audio: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub input_image: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub output_audio: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub output_image: u64,
}

impl Usage {
    pub fn has_tokens(&self) -> bool {
        self.tokens != Tokens::default()
    }

    /// The same prompt, answered by so many tokens of text.
    pub fn prompt_with_output(self, output: u64) -> Self {
        Self {
            tokens: Tokens { output, ..self.tokens },
            media: Media { output_audio: 0, output_image: 0, ..self.media },
            reasoning: 0,
            web_searches: 0,
            file_searches: 0,
            ..self
        }
    }
}

impl Media {
    /// The prompt's audio and images, as far as they fit in the part of it that was not cached.
    pub fn outside_cache(&self, tokens: Tokens) -> (u64, u64) {
        let audio = self.input_audio.min(tokens.input);
        (audio, self.input_image.min(tokens.input - audio))
    }
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        Self { tokens, ..Self::default() }
    }
}

/// Each record keeps what it was billed for, and most of that is zero.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Four bytes a token.
pub fn estimate_tokens(text_len: usize) -> u64 {
    text_len.div_ceil(4) as u64
}
