//! A list of phrases, looked up by their first words.

use std::sync::OnceLock;

use foldhash::HashMap;

/// A static list of phrases, indexed by first word when it is first used.
pub struct PhraseTable {
    list: &'static str,
    separator: char,
    by_first_word: OnceLock<HashMap<&'static str, Vec<&'static str>>>,
}

impl PhraseTable {
    /// From phrases with commas between them.
    pub const fn of_phrases(list: &'static str) -> Self {
        Self { list, separator: ',', by_first_word: OnceLock::new() }
    }

    /// From words with spaces between them.
    pub const fn of_words(list: &'static str) -> Self {
        Self { list, separator: ' ', by_first_word: OnceLock::new() }
    }

    /// The phrases whose first word this is, in the list's order.
    pub fn beginning_with(&self, word: &str) -> &[&'static str] {
        let by_first_word = self.by_first_word.get_or_init(|| {
            let mut map = HashMap::<_, Vec<_>>::default();
            for phrase in self.list.split(self.separator) {
                map.entry(phrase.split(' ').next().unwrap_or(phrase)).or_default().push(phrase);
            }
            map
        });
        by_first_word.get(word).map_or(&[], Vec::as_slice)
    }

    #[cfg(test)]
    pub fn rows(&self) -> impl Iterator<Item = &'static str> {
        self.list.split(self.separator)
    }

    pub fn has(&self, word: &str) -> bool {
        self.beginning_with(word).contains(&word)
    }

    pub fn has_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.has(word))
    }

    /// Whether the words begin with a whole phrase.
    pub fn begins(&self, words: &[impl AsRef<str>]) -> bool {
        let begins_with = |phrase: &&str| {
            let len = phrase.split(' ').count();
            phrase.split(' ').eq(words.iter().take(len).map(AsRef::as_ref))
        };
        words.first().is_some_and(|it| self.beginning_with(it.as_ref()).iter().any(begins_with))
    }

    pub fn occurs_in(&self, words: &[impl AsRef<str>]) -> bool {
        (0..words.len()).any(|at| self.begins(&words[at..]))
    }
}
