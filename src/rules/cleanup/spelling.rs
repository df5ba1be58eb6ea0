//! Mends slips of the fingers in the words that matter most.

use std::sync::LazyLock;

use super::vocabulary::{OFTEN_MISTYPED, Vocabulary};

/// With fewer letters, one more or less makes another real word too often.
const MIN_LEN_TO_DROP_A_LETTER: usize = 5;

/// By a word's first letter and its length: those of which it could be a slip.
static ALIKE: LazyLock<Vec<[Vec<&str>; 16]>> = LazyLock::new(|| {
    let alike = |letter: u8, len: usize| {
        let is_alike = |it: &&str| it.as_bytes()[0] == letter && it.len().abs_diff(len) <= 1;
        OFTEN_MISTYPED.iter().copied().filter(is_alike).collect()
    };
    (b'a'..=b'z').map(|letter| std::array::from_fn(|len| alike(letter, len))).collect()
});

pub fn corrected<'w>(word: &'w str, vocabulary: &Vocabulary) -> &'w str {
    let letter = word.bytes().next().and_then(|first| first.checked_sub(b'a'));
    let alike = letter.and_then(|letter| ALIKE.get(usize::from(letter))?.get(word.len()));
    let meant = alike.and_then(|alike| alike.iter().find(|meant| is_slip(word, meant)));
    meant.filter(|_| !is_known(word, vocabulary)).map_or(word, |meant| meant)
}

/// Swapped, missing or extra letters, but for the first. A changed letter is no slip: "remote" is not "remove". Nor is
/// a changed ending: "deleted" orders nothing.
fn is_slip(word: &str, meant: &str) -> bool {
    let has_same_ending = word.bytes().last() == meant.bytes().last();
    let is_plausible = match word.len().abs_diff(meant.len()) {
        0 => word.bytes().zip(meant.bytes()).filter(|(typed, meant)| typed != meant).count() == 2,
        1 => meant.len() >= MIN_LEN_TO_DROP_A_LETTER && has_same_ending,
        _ => false,
    };
    // It takes less to see that at most one letter is astray than to find the distance.
    let strays = || word.bytes().filter(|letter| !meant.as_bytes().contains(letter)).count();
    is_plausible
        && strays() <= usize::from(word.len() > meant.len())
        && strsim::osa_distance(word, meant) == 1
}

fn is_known(word: &str, vocabulary: &Vocabulary) -> bool {
    let Vocabulary { work_verbs, file_nouns, junk_names, other_nouns, predicates, .. } = vocabulary;
    OFTEN_MISTYPED.contains(&word)
        || [work_verbs, file_nouns, junk_names, other_nouns, predicates]
            .iter()
            .any(|list| list.has(word))
}
