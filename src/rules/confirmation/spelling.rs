//! A reply as words, with emoji set apart and slips of the finger put right.

use super::Vocabulary;
use crate::rules::sentences::PAUSE;

/// No word that is worth correcting is longer.
const MAX_CORRECTED_LEN: usize = 16;

/// In a shorter word, two swapped letters too often make another word.
const MIN_LEN_WITH_SWAP: usize = 4;

/// The same for a missing letter.
const MIN_LEN_WITH_LETTER_MISSING: usize = 5;

/// The same for a wrong or an extra letter.
const MIN_LEN_WITH_LETTER_WRONG: usize = 7;

/// The words of folded text, with a `PAUSE` for any punctuation and around each emoji.
pub fn words(folded: &str, vocabulary: &Vocabulary) -> Vec<String> {
    let spaced = space_out(folded, vocabulary);
    let tokens: Vec<&str> = spaced.split_whitespace().flat_map(split_off_pause).collect();
    let mut rest = &tokens[..];
    let mut words = Vec::new();
    while let [first, after_first @ ..] = rest {
        let mended = after_first.first().and_then(|second| rejoin(first, second, vocabulary));
        rest = &after_first[usize::from(mended.is_some())..];
        let text = mended.or_else(|| correct(first, vocabulary)).unwrap_or_else(|| (*first).into());
        words.extend(text.split(' ').map(str::to_owned));
    }
    words
}

fn space_out(folded: &str, vocabulary: &Vocabulary) -> String {
    let mut spaced = String::new();
    for token in folded.split_inclusive(char::is_whitespace) {
        if vocabulary.emoticons.has(token.trim_end()) {
            spaced.push_str(" , ");
            continue;
        }
        for c in token.replace("...", ",").chars() {
            match c {
                '"' | '`' | '*' | '“' | '”' | '«' | '»' | '\u{200d}' | '🏻'..='🏿' => {}
                '\n' | ',' | ';' | ':' | '!' | '(' | ')' | '…' | '–' | '—' => {
                    spaced.push_str(" , ");
                }
                _ if c.is_ascii() || c.is_alphanumeric() || c.is_whitespace() => spaced.push(c),
                _ => spaced.extend([' ', ',', ' ', c, ' ', ',', ' ']),
            }
        }
    }
    spaced
}

/// A dot or a dash is punctuation only at the end of a token, so that paths stay whole.
fn split_off_pause(token: &str) -> impl Iterator<Item = &str> {
    let word = token.trim_end_matches(['.', '-']);
    let pause = (word.len() < token.len()).then_some(PAUSE);
    Some(word.trim_matches('_')).filter(|word| !word.is_empty()).into_iter().chain(pause)
}

/// Mends a misplaced space, as in "goa head".
fn rejoin(first: &str, second: &str, vocabulary: &Vocabulary) -> Option<String> {
    if vocabulary.knows(first) {
        return None;
    }
    as_yes(&[first, second].concat(), vocabulary)
}

/// The yes that these letters spell, with one space or none.
fn as_yes(letters: &str, vocabulary: &Vocabulary) -> Option<String> {
    if !is_correctable(letters) {
        return None;
    }
    let is_yes = |words: &[&str]| {
        let lists = [&vocabulary.yeses, &vocabulary.nods];
        lists.iter().any(|list| list.strip(words).is_some_and(<[_]>::is_empty))
    };
    if is_yes(&[letters]) {
        return Some(letters.to_owned());
    }
    let mut halves = (2..letters.len()).map(|at| <[&str; 2]>::from(letters.split_at(at)));
    halves.find(|halves| is_yes(halves)).map(|halves| halves.join(" "))
}

/// A mistyped objection must still object, so any known word may be what was meant.
fn correct(word: &str, vocabulary: &Vocabulary) -> Option<String> {
    if !is_correctable(word) || vocabulary.knows(word) {
        return None;
    }
    let is_common = |guess: &String| vocabulary.often_mistyped.has(guess);
    let is_known = |guess: &String| vocabulary.knows(guess);
    swapped(word)
        .find(is_common)
        .or_else(|| unstretched(word).find(is_known))
        .or_else(|| swapped(word).find(is_known).filter(|_| word.len() >= MIN_LEN_WITH_SWAP))
        .or_else(|| one_letter_off(word).find(is_common))
        .or_else(|| as_yes(word, vocabulary))
}

fn is_correctable(word: &str) -> bool {
    word.len() <= MAX_CORRECTED_LEN && word.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// "Goood" and "yesss", with each run of a letter cut to two and then to one.
fn unstretched(word: &str) -> impl Iterator<Item = String> {
    [2, 1].into_iter().map(move |longest| {
        let runs = word.as_bytes().chunk_by(u8::eq);
        runs.flat_map(|run| run.iter().take(longest)).copied().map(char::from).collect()
    })
}

fn swapped(word: &str) -> impl Iterator<Item = String> {
    (1..word.len()).map(move |at| {
        let mut letters: Vec<char> = word.chars().collect();
        letters.swap(at - 1, at);
        letters.into_iter().collect()
    })
}

fn one_letter_off(word: &str) -> impl Iterator<Item = String> {
    let may_miss = word.len() + 1 >= MIN_LEN_WITH_LETTER_MISSING;
    let may_err = word.len() >= MIN_LEN_WITH_LETTER_WRONG;
    (1..=word.len()).flat_map(move |at| {
        let (start, end) = word.split_at(at);
        let end_without_letter = end.get(1..).filter(|_| may_err);
        let ends = may_miss.then_some(end).into_iter().chain(end_without_letter);
        let with_letter =
            ends.flat_map(move |end| ('a'..='z').map(move |c| format!("{start}{c}{end}")));
        with_letter.chain(end_without_letter.map(|end| [start, end].concat()))
    })
}
