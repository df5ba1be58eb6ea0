//! Corrects typos in the words that matter most.

use super::phrases::Phrases;

/// With fewer letters, one more or less makes another real word too often.
const MIN_LEN_TO_DROP_A_LETTER: usize = 5;

/// The word of `often_mistyped` that `word` is a typo of, or else `word` itself.
pub fn corrected<'w>(
    word: &'w str,
    often_mistyped: &'w Phrases,
    is_known: impl Fn(&str) -> bool,
) -> &'w str {
    // Only in the shortest words is the first letter mistyped.
    let start = word.get(usize::from(word.len() == 2)..).unwrap_or(word);
    let meant = often_mistyped.like(start).filter(|meant| is_typo(word, meant));
    let nearest = meant.min_by_key(|meant| meant.len().abs_diff(word.len()));
    nearest.filter(|_| !often_mistyped.has(word) && !is_known(word)).unwrap_or(word)
}

/// Whether `word` is `meant` with swapped, missing, extra or repeated letters.
///
/// A changed letter is no typo: "remote" is not "remove". Nor is an added ending: "deleted" orders
/// nothing.
fn is_typo(word: &str, meant: &str) -> bool {
    let has_same_ending = word.bytes().last() == meant.bytes().last();
    let is_cut_short = || meant.starts_with(word) && !meant.ends_with('s');
    let is_plausible = match word.len().abs_diff(meant.len()) {
        0 => word.bytes().zip(meant.bytes()).filter(|(typed, meant)| typed != meant).count() == 2,
        1 => meant.len() >= MIN_LEN_TO_DROP_A_LETTER && (has_same_ending || is_cut_short()),
        _ => false,
    };
    let is_drawn_out = word.len() > meant.len() && has_same_ending;
    // This is quicker to see than the distance.
    let has_its_letters = || word.bytes().filter(|it| !meant.as_bytes().contains(it)).count() <= 1;
    (is_drawn_out && collapsed(word).eq(collapsed(meant)))
        || (is_plausible && has_its_letters() && strsim::osa_distance(word, meant) == 1)
}

/// A word's letters, with repeats collapsed.
fn collapsed(word: &str) -> impl Iterator<Item = u8> {
    word.as_bytes().chunk_by(u8::eq).map(|run| run[0])
}
