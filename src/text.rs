//! Text, cut to length, read from bytes or put in a URL.

use std::borrow::Cow;
use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub fn start_of(text: &str, max_len: usize) -> &str {
    &text[..text.floor_char_boundary(max_len)]
}

pub fn end_of(text: &str, max_len: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_len))..]
}

/// `String::from_utf8_lossy`, which is slow to find that nothing is wrong.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

/// Escaped for a URL's path or query.
pub fn in_url(text: &str) -> impl Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, ESCAPED)
}

/// Whether it can stand in a URL's path, where clients take dots for steps.
pub fn is_path_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_that_does_not_fit_whole_is_left_out() {
        assert_eq!([0, 2, 3, 9].map(|len| start_of("aéb", len)), ["", "a", "aé", "aéb"]);
        assert_eq!([0, 2, 3, 9].map(|len| end_of("aéb", len)), ["", "b", "éb", "aéb"]);
    }
}
