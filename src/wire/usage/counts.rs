//! Counts as an upstream reports them, which overlap, repeat and go by many names.

use super::{Media, Tokens, Usage};
use crate::wire::json::Json;

/// A reported count. Streams repeat running totals, so the latest wins; but closing events are
/// known to send zeros and nulls over real counts, so those never do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LatestCount(pub u64);

impl LatestCount {
    pub fn update(&mut self, reported: Json<'_>) {
        if let Some(count @ 1..) = reported.count() {
            self.0 = count.into();
        }
    }

    /// Like [`Self::update`], for a report whose zeros are real.
    pub fn replace(&mut self, reported: Json<'_>) {
        self.0 = reported.count().map_or(self.0, Into::into);
    }
}

/// The usage counts that an upstream has reported so far. They overlap, and [`Self::usage`] makes
/// them disjoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReportedCounts {
    /// The prompt with its cached part, as OpenAI counts.
    pub prompt: LatestCount,
    /// The prompt without its cached part, as Anthropic counts.
    uncached: LatestCount,
    pub output: LatestCount,
    total: LatestCount,
    cache_read: LatestCount,
    cache_write: LatestCount,
    cache_write_1h: LatestCount,
    cache_write_12h: LatestCount,
    reasoning: LatestCount,
    input_audio: LatestCount,
    input_image: LatestCount,
    output_audio: LatestCount,
    output_image: LatestCount,
    pub web_searches: LatestCount,
    pub file_searches: LatestCount,
    /// Whether it gave a count of cached tokens, if only zero.
    pub has_cache_count: bool,
    /// Whether it said for how long its cache writes are kept.
    pub has_lifetimes: bool,
    pub has_unknown_lifetime: bool,
}

impl ReportedCounts {
    /// Reads a usage object of one of OpenAI's APIs, whichever upstream's names it uses.
    pub fn read_openai(&mut self, usage: Json<'_>, keys: [&str; 4]) {
        let [prompt, output, prompt_details, output_details] = usage.fields(keys);
        let [total, cache_creation, searches, cache_reads @ ..] = usage.fields([
            "total_tokens",
            "cache_creation_input_tokens",
            "server_tool_use_details",
            "prompt_cache_hit_tokens",
            "cache_read_input_tokens",
            "cached_tokens",
            "num_cached_tokens",
        ]);
        let [cached, written, created, audio, image, lifetimes @ ..] = prompt_details.fields([
            "cached_tokens",
            "cache_write_tokens",
            "cache_creation_tokens",
            "audio_tokens",
            "image_tokens",
            "cache_creation_token_details",
            "cache_write_tokens_details",
        ]);

        self.prompt.update(prompt);
        self.output.update(output);
        self.total.update(total);
        for read in cache_reads.into_iter().chain([cached]) {
            self.has_cache_count |= read.count().is_some();
            self.cache_read.update(read);
        }
        for write in [cache_creation, created, written] {
            self.cache_write.update(write);
        }
        for lifetimes in lifetimes {
            self.read_lifetimes(lifetimes);
        }
        self.input_audio.update(audio);
        self.input_image.update(image);
        self.web_searches.update(searches.get("web_search_requests"));

        let [reasoning, audio, image] =
            output_details.fields(["reasoning_tokens", "audio_tokens", "image_tokens"]);
        self.reasoning.update(reasoning);
        self.output_audio.update(audio);
        self.output_image.update(image);
    }

    /// Reads a usage object of Anthropic's, or one of its iterations.
    pub fn read_anthropic(&mut self, usage: Json<'_>) {
        let [output, lifetimes, output_details, tools, iterations, prompt @ ..] = usage.fields([
            "output_tokens",
            "cache_creation",
            "output_tokens_details",
            "server_tool_use",
            "iterations",
            "input_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
        ]);

        self.has_cache_count |= prompt[1].count().is_some();
        let parts = [&mut self.uncached, &mut self.cache_read, &mut self.cache_write];
        let known_len: u64 = parts.iter().map(|part| part.0).sum();
        let len: u64 = prompt.iter().filter_map(|part| part.count()).map(u64::from).sum();
        // Kimi splits the prompt only at the end, and a stream may open with a compaction's counts.
        let restates_prompt = len >= known_len || (len > 0 && !iterations.is_null_or_absent());
        for (part, reported) in parts.into_iter().zip(prompt) {
            if restates_prompt { part.replace(reported) } else { part.update(reported) }
        }

        self.output.update(output);
        self.read_lifetimes(lifetimes);
        self.reasoning.update(output_details.get("thinking_tokens"));
        self.web_searches.update(tools.get("web_search_requests"));
    }

    pub fn set_cache_write_1h(&mut self, count: u64) {
        self.cache_write_1h = LatestCount(count);
    }

    fn read_lifetimes(&mut self, lifetimes: Json<'_>) {
        lifetimes.for_each_member(|name, count| {
            self.has_lifetimes = true;
            match name {
                "ephemeral_5m_input_tokens" | "ttl_30m_tokens" => {}
                "ephemeral_1h_input_tokens" => self.cache_write_1h.update(count),
                "ttl_12h_tokens" => self.cache_write_12h.update(count),
                _ => self.has_unknown_lifetime |= count.count() > Some(0),
            }
        });
    }

    /// The counts as disjoint usage. A part that exceeds its whole is cut to fit.
    pub fn usage(&self) -> Usage {
        let cache_read = self.cache_read.0;
        let cache_write = self.cache_write.0;
        // Some embedding APIs give a total alone.
        let prompt = match self.prompt.0 {
            0 => self.total.0.saturating_sub(self.output.0),
            counted => counted,
        };
        // Some makers count reasoning outside the completion, and only the total shows it.
        let uncounted = self.total.0.saturating_sub(prompt + self.output.0);
        let output = self.output.0 + uncounted;
        let input = self.uncached.0 + prompt.saturating_sub(cache_read + cache_write);
        let tokens = Tokens { input, cache_read, cache_write, output };

        let [for_an_hour, for_half_a_day] =
            clamp_parts(cache_write, [self.cache_write_1h.0, self.cache_write_12h.0]);
        let [input_audio, input_image] =
            clamp_parts(tokens.prompt(), [self.input_audio.0, self.input_image.0]);
        let reasoning = self.reasoning.0.max(uncounted);
        let [reasoning, output_audio, output_image] =
            clamp_parts(output, [reasoning, self.output_audio.0, self.output_image.0]);

        Usage {
            tokens,
            cache_write_1h: for_an_hour,
            cache_write_12h: for_half_a_day,
            reasoning,
            media: Media { input_audio, input_image, output_audio, output_image },
            web_searches: self.web_searches.0,
            file_searches: self.file_searches.0,
            quantity: None,
        }
    }
}

/// Cuts `parts`, in order, so that their sum is at most `whole`.
fn clamp_parts<const N: usize>(mut whole: u64, parts: [u64; N]) -> [u64; N] {
    parts.map(|part| {
        let part = part.min(whole);
        whole -= part;
        part
    })
}
