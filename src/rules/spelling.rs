//! Mends slips of the fingers in the words that matter most.

use super::phrases::Phrases;

/// With fewer letters, one more or less makes another real word too often.
const MIN_LEN_TO_DROP_A_LETTER: usize = 5;

/// The one of `often_mistyped` that was meant, or else the word itself.
pub fn corrected<'w>(
    word: &'w str,
    often_mistyped: &'w Phrases,
    is_known: impl Fn(&str) -> bool,
) -> &'w str {
    // Only in the shortest words does the first letter go astray.
    let first = word.get(1..).filter(|_| word.len() == 2).unwrap_or(word);
    let meant = often_mistyped.first_words_like(first).filter(|meant| is_slip(word, meant));
    let nearest = meant.min_by_key(|meant| meant.len().abs_diff(word.len()));
    nearest.filter(|_| !often_mistyped.has(word) && !is_known(word)).unwrap_or(word)
}

/// Swapped, missing, extra or held letters. A changed letter is no slip: "remote" is not "remove".
/// Nor is an added ending: "deleted" orders nothing.
fn is_slip(word: &str, meant: &str) -> bool {
    let has_same_ending = word.bytes().last() == meant.bytes().last();
    let is_cut_short = || meant.starts_with(word) && !meant.ends_with('s');
    let is_plausible = match word.len().abs_diff(meant.len()) {
        0 => word.bytes().zip(meant.bytes()).filter(|(typed, meant)| typed != meant).count() == 2,
        _ if word.len() > meant.len() && has_same_ending && runs(word).eq(runs(meant)) => {
            return true;
        }
        1 => meant.len() >= MIN_LEN_TO_DROP_A_LETTER && (has_same_ending || is_cut_short()),
        _ => false,
    };
    // It takes less to see that at most one letter is astray than to find the distance.
    let strays = || word.bytes().filter(|letter| !meant.as_bytes().contains(letter)).count();
    is_plausible
        && strays() <= usize::from(word.len() > meant.len())
        && strsim::osa_distance(word, meant) == 1
}

fn runs(word: &str) -> impl Iterator<Item = u8> {
    word.as_bytes().chunk_by(u8::eq).map(|run| run[0])
}
