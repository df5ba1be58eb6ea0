//! Lists of phrases to look for among words, and the vocabularies that are made of them.

use super::sentences::PAUSE;

/// The lists that both vocabularies include.
pub const VERBS: &str = include_str!("verbs.toml");

/// How many words a `…` in a phrase may stand for.
const MAX_GAP: usize = 2;

/// A set of phrases, indexed for searching in a slice of words.
///
/// They are folded as the text is: in lower case and without apostrophes.
#[derive(Clone, Debug, Default)]
pub struct Phrases {
    /// Each phrase's words, with one space between them, in the row of its first letter.
    rows: Box<[Vec<Box<str>>; 32]>,
    /// A Bloom filter of the first words, by [`filter_bit`]. It spares most other words a look-up.
    filter: Box<[u64; 32]>,
}

impl Phrases {
    /// Adds the list `name` of a vocabulary's source. An item `@other` stands for another list.
    pub fn add_list(&mut self, lists: &toml::Table, name: &str) {
        let list = lists.get(name).and_then(toml::Value::as_str).unwrap_or_default();
        for phrase in list.split(',').flat_map(expand) {
            match phrase.trim().strip_prefix('@').filter(|other| lists.contains_key(*other)) {
                Some(other) => self.add_list(lists, other),
                None => self.add(&phrase),
            }
        }
    }

    pub fn add(&mut self, phrase: &str) {
        let mut folded = String::with_capacity(phrase.len());
        for letter in phrase.to_lowercase().chars() {
            match letter {
                '\'' | '’' => {}
                _ if is_unspaced(letter) => folded.extend([' ', letter, ' ']),
                _ => folded.push(letter),
            }
        }
        let words: Vec<&str> = folded.split_whitespace().collect();
        if let Some(&first) = words.first() {
            let (row, bit) = filter_bit(first);
            self.filter[row] |= bit;
            self.rows[row].push(words.join(" ").into());
        }
    }

    /// The phrases that begin with the same letter as `word`, and perhaps a few others.
    pub fn like<'p>(&'p self, word: &str) -> impl Iterator<Item = &'p str> + use<'p> {
        self.rows[filter_bit(word).0].iter().map(|phrase| &**phrase)
    }

    /// What follows the longest phrase that `words` begin with.
    pub fn strip<'s, 'w>(&self, words: &'s [&'w str]) -> Option<&'s [&'w str]> {
        let first = words.first().filter(|word| self.may_begin_with(word))?;
        let fits = |it: &&str| it.as_bytes().get(first.len()).is_none_or(|next| *next == b' ');
        let candidates = self.like(first).filter(fits);
        candidates.filter_map(|phrase| strip_phrase(phrase, words)).min_by_key(|rest| rest.len())
    }

    /// What is left when no phrase can be stripped any more.
    pub fn strip_all<'s, 'w>(&self, words: &'s [&'w str]) -> &'s [&'w str] {
        Self::strip_any(&[self], words)
    }

    /// The same, with the phrases of several lists.
    pub fn strip_any<'s, 'w>(lists: &[&Self], mut words: &'s [&'w str]) -> &'s [&'w str] {
        while let Some(rest) =
            lists.iter().filter_map(|it| it.strip(words)).min_by_key(|it| it.len())
        {
            words = rest;
        }
        words
    }

    pub fn begins(&self, words: &[&str]) -> bool {
        // This runs on every word of a text, so the filter is checked here, where it is inlined.
        words.first().is_some_and(|word| self.may_begin_with(word)) && self.strip(words).is_some()
    }

    pub fn has(&self, word: &str) -> bool {
        self.begins(&[word])
    }

    /// Where the first phrase stands in `words`.
    pub fn position(&self, words: &[&str]) -> Option<usize> {
        (0..words.len()).find(|at| self.begins(&words[*at..]))
    }

    /// What follows the first phrase in `words`.
    pub fn after<'s, 'w>(&self, words: &'s [&'w str]) -> Option<&'s [&'w str]> {
        self.strip(&words[self.position(words)?..])
    }

    /// The first phrase in `words`.
    pub fn find_in<'s, 'w>(&self, words: &'s [&'w str]) -> Option<&'s [&'w str]> {
        let words = &words[self.position(words)?..];
        Some(&words[..words.len() - self.strip(words)?.len()])
    }

    /// What stands before the first phrase in `words`, or else all of them.
    pub fn before<'s, 'w>(&self, words: &'s [&'w str]) -> &'s [&'w str] {
        &words[..self.position(words).unwrap_or(words.len())]
    }

    pub fn occurs_in(&self, words: &[&str]) -> bool {
        self.position(words).is_some()
    }

    fn may_begin_with(&self, word: &str) -> bool {
        let (row, bit) = filter_bit(word);
        self.filter[row] & bit != 0
    }
}

fn strip_phrase<'s, 'w>(mut phrase: &str, words: &'s [&'w str]) -> Option<&'s [&'w str]> {
    for (at, word) in words.iter().enumerate() {
        if let Some(rest) = phrase.strip_prefix("… ") {
            return (at..=at + MAX_GAP).find_map(|from| strip_phrase(rest, words.get(from..)?));
        }
        match phrase.strip_prefix(word)? {
            "" => return Some(&words[at + 1..]),
            rest => phrase = rest.strip_prefix(' ')?,
        }
    }
    None
}

/// Whether a letter is Chinese, Japanese or Korean. These run on, so each sign counts as a word.
pub fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{9fff}' | '가'..='힣')
}

/// Expands each `{a|b}` in a phrase.
fn expand(template: &str) -> Vec<String> {
    let parts =
        template.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
    let Some((start, (choices, end))) = parts else { return vec![template.to_owned()] };
    choices.split('|').flat_map(|choice| expand(&format!("{start}{choice}{end}"))).collect()
}

/// A word's row and bit in the filter, hashed from its first letter, its last and its length.
fn filter_bit(word: &str) -> (usize, u64) {
    let first = usize::from(word.bytes().next().unwrap_or(0));
    let last = usize::from(word.bytes().next_back().unwrap_or(0));
    (first % 32, 1 << ((last + 11 * word.len()) % 64))
}

/// An explanation of a trigger's decision: the words that decided it, and what they were taken for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    pub words: String,
    pub meaning: &'static str,
}

impl Reason {
    pub fn new(words: &[&str], meaning: &'static str) -> Self {
        const MAX_WORDS: usize = 12;

        let quoted = words.iter().copied().filter(|word| *word != PAUSE).take(MAX_WORDS);
        Self { words: quoted.collect::<Vec<_>>().join(" "), meaning }
    }
}

/// A vocabulary: named lists of phrases, each of which an operator can add to.
pub trait WordLists: Clone + Default {
    const NAMES: &[&str];

    fn list_mut(&mut self, name: &str) -> Option<&mut Phrases>;
}

/// Declares a struct that implements [`WordLists`], from a TOML source with a string for each list.
macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident from $source:expr; $($list:ident,)*) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name {
            $(pub $list: $crate::rules::phrases::Phrases,)*
        }

        impl Default for $name {
            fn default() -> Self {
                // A test checks that the source parses, and has exactly these lists.
                let lists = [$source, $crate::rules::phrases::VERBS].concat().parse().unwrap_or_default();
                let mut vocabulary = Self { $($list: Default::default(),)* };
                $(vocabulary.$list.add_list(&lists, stringify!($list));)*
                vocabulary
            }
        }

        impl $crate::rules::phrases::WordLists for $name {
            const NAMES: &[&str] = &[$(stringify!($list)),*];

            fn list_mut(&mut self, name: &str) -> Option<&mut $crate::rules::phrases::Phrases> {
                match name {
                    $(stringify!($list) => Some(&mut self.$list),)*
                    _ => None,
                }
            }
        }
    };
}

pub(super) use vocabulary;
