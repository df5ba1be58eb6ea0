//! Cuts text to a length in bytes, never within a character.

pub fn start_of(text: &str, max_len: usize) -> &str {
    &text[..text.floor_char_boundary(max_len)]
}

pub fn end_of(text: &str, max_len: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_len))..]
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
