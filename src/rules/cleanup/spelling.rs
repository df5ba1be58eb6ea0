//! Mends slips of the fingers in the words that matter most.

use super::vocabulary::{OFTEN_MISTYPED, Vocabulary};

/// With fewer letters, one more or less makes another real word too often.
const MIN_LEN_TO_DROP_A_LETTER: usize = 5;

pub fn corrected<'w>(word: &'w str, vocabulary: &Vocabulary) -> &'w str {
    let meant = OFTEN_MISTYPED.iter().find(|meant| is_slip(word, meant));
    meant.filter(|_| !is_known(word, vocabulary)).map_or(word, |meant| meant)
}

/// Swapped, missing or extra letters. A changed letter is no slip: "remote" is not "remove". Nor is
/// a changed ending: "deleted" orders nothing.
fn is_slip(word: &str, meant: &str) -> bool {
    let has_same_ending = word.bytes().last() == meant.bytes().last();
    let is_plausible = match word.len().abs_diff(meant.len()) {
        0 => strsim::hamming(word, meant) == Ok(2),
        1 => meant.len() >= MIN_LEN_TO_DROP_A_LETTER && has_same_ending,
        _ => false,
    };
    is_plausible
        && word.bytes().next() == meant.bytes().next()
        && strsim::osa_distance(word, meant) == 1
}

fn is_known(word: &str, vocabulary: &Vocabulary) -> bool {
    let Vocabulary { work_verbs, file_nouns, junk_names, other_nouns, predicates, .. } = vocabulary;
    OFTEN_MISTYPED.contains(&word)
        || [work_verbs, file_nouns, junk_names, other_nouns, predicates]
            .iter()
            .any(|list| list.has(word))
}
