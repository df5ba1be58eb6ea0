//! Text, cut to length or read from bytes.

use std::borrow::Cow;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_that_does_not_fit_whole_is_left_out() {
        assert_eq!([0, 2, 3, 9].map(|len| start_of("aéb", len)), ["", "a", "aé", "aéb"]);
        assert_eq!([0, 2, 3, 9].map(|len| end_of("aéb", len)), ["", "b", "éb", "aéb"]);
    }
}
