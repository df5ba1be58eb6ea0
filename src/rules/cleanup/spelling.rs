//! Mends slips of the fingers in the words that matter most.

use std::sync::LazyLock;

use super::vocabulary::{OFTEN_MISTYPED, Vocabulary};

/// With fewer letters, one more or less makes another real word too often.
const MIN_LEN_TO_DROP_A_LETTER: usize = 5;

/// A slip keeps its first letter.
static BY_FIRST_LETTER: LazyLock<Vec<Vec<&str>>> = LazyLock::new(|| {
    let beginning_with =
        |letter| OFTEN_MISTYPED.iter().copied().filter(|it| it.as_bytes()[0] == letter).collect();
    (0..=b'z').map(beginning_with).collect()
});

pub fn corrected<'w>(word: &'w str, vocabulary: &Vocabulary) -> &'w str {
    let alike = word.bytes().next().and_then(|first| BY_FIRST_LETTER.get(usize::from(first)));
    let meant = alike.and_then(|alike| alike.iter().find(|meant| is_slip(word, meant)));
    meant.filter(|_| !is_known(word, vocabulary)).map_or(word, |meant| meant)
}

/// Swapped, missing or extra letters. A changed letter is no slip: "remote" is not "remove". Nor is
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
