//! Undoes the escapes in a well-formed JSON string.
//!
//! `serde_json` takes two copies for that, and cannot stop early.

use crate::text::start_of;

/// Adds the text that `escaped` stands for to `text`, for as long as that stays within `max_len` bytes.
pub fn unescape_onto(text: &mut String, mut escaped: &str, max_len: usize) {
    loop {
        let fitting = start_of(escaped, max_len.saturating_sub(text.len()));
        let Some(at) = memchr::memchr(b'\\', fitting.as_bytes()) else {
            return text.push_str(fitting);
        };
        text.push_str(&fitting[..at]);

        let Some((next, rest)) = split_first(&escaped[at..]) else { return };
        if text.len() + next.len_utf8() > max_len {
            return;
        }
        text.push(next);
        escaped = rest;
    }
}

/// The first character, and what follows it. Agents cut text between surrogates, so half a pair
/// becomes U+FFFD, and every escape still stands for exactly one character.
pub fn split_first(escaped: &str) -> Option<(char, &str)> {
    let mut chars = escaped.chars();
    let first = match chars.next()? {
        '\\' => match chars.next()? {
            'u' => return split_code_point(escaped),
            'b' => '\u{8}',
            'f' => '\u{c}',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            itself => itself,
        },
        plain => plain,
    };

    Some((first, chars.as_str()))
}

fn split_code_point(escaped: &str) -> Option<(char, &str)> {
    const UNIT_LEN: usize = r"\u0000".len();
    let unit = |index: usize| {
        let digits = escaped.get(index * UNIT_LEN..(index + 1) * UNIT_LEN)?.strip_prefix(r"\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let first =
        char::decode_utf16((0..2).map_while(unit)).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((first, escaped.get(first.len_utf16() * UNIT_LEN..)?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_gives_the_start_of_what_serde_json_gives(
            forms in prop::collection::vec(select(vec![
                "a", "u", "€", "😀", r"\b", r"\f", r"\n", r"\r", r"\t", r#"\""#, r"\\", r"\/",
                r"\u0000", r"\u20AC", r"\ud83d\ude00",
            ]), 0..12),
            max_len in 0..40_usize,
        ) {
            let whole: String = serde_json::from_str(&format!("\"{}\"", forms.concat())).unwrap();
            let mut text = String::new();
            unescape_onto(&mut text, &forms.concat(), max_len);
            prop_assert_eq!(text, start_of(&whole, max_len));
        }
    }
}
