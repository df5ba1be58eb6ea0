//! Text, cut to length, read from bytes or put in a URL.

use std::fmt::Display;
use std::path::Path;
use std::{fs, io, iter};

use encoding_rs::UTF_8;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub fn start_of(text: &str, max_len: usize) -> &str {
    &text[..text.floor_char_boundary(max_len)]
}

pub fn end_of(text: &str, max_len: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_len))..]
}

/// The text of a file, as any editor may have saved it.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    if is_malformed {
        return Err(io::Error::other("it is not UTF-8; save it again in that encoding"));
    }
    Ok(text.into_owned())
}

pub fn read(path: &Path) -> io::Result<String> {
    decode(&fs::read(path)?)
}

/// A secret as it is, and as JSON may escape it.
pub fn secret_spellings(secret: &str) -> impl Iterator<Item = String> {
    let escapes = [('/', r"\/"), ('=', r"\u003d"), ('+', r"\u002B")];
    let others = escapes
        .into_iter()
        .filter(|(plain, _)| secret.contains(*plain))
        .map(|(plain, written)| secret.replace(plain, written));
    iter::once(secret.to_owned()).chain(others)
}

/// Escaped for a URL's path or query.
pub fn in_url(text: &str) -> impl Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, ESCAPED)
}

/// Whether `text` can be a segment of a URL's path. Clients resolve `.` and `..`, so those cannot.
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
