//! Restates an upstream's error for a client of another dialect. An agent compacts its history
//! only if a context overflow reaches it in its own provider's words.

use http::StatusCode;

use crate::wire::{Dialect, ErrorReply};

/// OpenAI's code for an overflow.
pub const CODE: &str = "context_length_exceeded";

/// How upstreams say it, in their message, code or type.
const PHRASES: [&str; 14] = [
    CODE,
    "maximum context length",
    "maximum prompt length",
    "`inputs` tokens +",
    "exceed context limit",
    "exceed_context_size",
    "exceeded model token limit",
    "exceeds the available context size",
    "exceeds the context window",
    "exceeds the maximum number of tokens allowed",
    "input is too long",
    "longer than the model's context length",
    "prompt is too long",
    "reduce the length of the messages",
];

/// The token counts that an upstream's message gives.
#[derive(Debug, PartialEq, Eq)]
struct OverflowCounts {
    input: u64,
    output: u64,
    window: u64,
}

pub fn is_overflow(text: &str) -> bool {
    let text = text.to_lowercase();
    PHRASES.iter().any(|phrase| text.contains(phrase))
}

/// Types are a dialect's own, so the client's derives one from the status. The code stays.
pub fn restate(error: &ErrorReply, client: &dyn Dialect) -> ErrorReply {
    let code = error.code.as_str().or(error.kind.as_deref()).unwrap_or("upstream_error");
    let restated = ErrorReply { kind: None, code: code.into(), ..error.clone() };
    if !is_overflow(&error.message) && !is_overflow(code) {
        return restated;
    }

    let message = match client.name() {
        "messages" => in_anthropics_words(&error.message),
        _ => error.message.clone(),
    };
    ErrorReply { status: StatusCode::BAD_REQUEST, code: CODE.into(), message, ..restated }
}

/// On the first wording Claude Code asks for a shorter answer, and on the others it compacts.
fn in_anthropics_words(message: &str) -> String {
    match OverflowCounts::of(&message.to_lowercase()) {
        Some(OverflowCounts { input, output, window }) if input < window && output > 0 => format!(
            "input length and `max_tokens` exceed context limit: {input} + {output} > {window}"
        ),
        Some(OverflowCounts { input, window, .. }) if input >= window => {
            format!("prompt is too long: {input} tokens > {window} maximum")
        }
        _ => format!("prompt is too long: {message}"),
    }
}

impl OverflowCounts {
    fn of(message: &str) -> Option<Self> {
        let after = |marks: &[&str]| {
            marks.iter().find_map(|mark| first_number(message.split_once(mark)?.1.split(' ')))
        };
        let before = |marks: &[&str]| {
            marks.iter().find_map(|mark| first_number(message.split_once(mark)?.0.rsplit(' ')))
        };

        let window = after(&["length is ", "length of ", "context size ", "allowed ", "limit of "])
            .or_else(|| before(&[" maximum context length"]))?;
        let output = before(&[
            " in the completion",
            " in the output",
            " output tokens",
            " tokens for the completion",
        ])
        .or_else(|| after(&["too large: "]))
        .unwrap_or(0);
        let total = before(&[" tokens ("]).filter(|_| message.contains(" in the "));
        let input = (total.and_then(|total| total.checked_sub(output)))
            .or_else(|| before(&[" input tokens", " tokens) exceeds", " tokens from the input"]))
            .or_else(|| after(&["resulted in ", "token count ", "contains "]))?;
        Some(Self { input, output, window })
    }
}

/// The number that the first of `words` is, whatever brackets and commas it has.
fn first_number<'w>(mut words: impl Iterator<Item = &'w str>) -> Option<u64> {
    words.next()?.trim_matches(|it: char| it.is_ascii_punctuation()).replace(',', "").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_upstreams_counts_are_read() {
        let lower_limit = "input length and `max_tokens` exceed context limit: 900 + 200 > 1000";
        let too_long = "prompt is too long: 1200 tokens > 1000 maximum";
        for (upstreams, ours) in [
            (
                "This model's maximum context length is 1000 tokens. However, you requested 1100 tokens (900 in the messages, 200 in the completion).",
                lower_limit,
            ),
            (
                "This endpoint's maximum context length is 1000 tokens. However, you requested about 1100 tokens (800 of text input, 100 of tool input, 200 in the output).",
                lower_limit,
            ),
            (
                "'max_tokens' is too large: 200. This model's maximum context length is 1000 tokens and your request has 900 input tokens (200 > 1000 - 900).",
                lower_limit,
            ),
            (
                "This model's maximum context length is 1000 tokens. However, you requested 1400 tokens (1200 in the messages, 200 in the completion).",
                too_long,
            ),
            (
                "This model's maximum context length is 1,000 tokens. However, your messages resulted in 1,200 tokens.",
                too_long,
            ),
            (
                "request (1200 tokens) exceeds the available context size (1000 tokens), try increasing it",
                too_long,
            ),
            (
                "The input token count (1200) exceeds the maximum number of tokens allowed (1000).",
                too_long,
            ),
            (
                "Your input exceeds the context window.",
                "prompt is too long: Your input exceeds the context window.",
            ),
        ] {
            assert!(is_overflow(upstreams), "{upstreams}");
            assert_eq!(in_anthropics_words(upstreams), ours, "{upstreams}");
        }
    }
}
