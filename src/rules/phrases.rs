//! Text as sentences of words, and lists of phrases to look for in them.

use std::collections::HashMap;
use std::sync::OnceLock;

/// A list of phrases, written as one string with commas between them.
pub struct Phrases {
    source: &'static str,
    by_first_word: OnceLock<HashMap<&'static str, Vec<Vec<&'static str>>>>,
}

impl Phrases {
    pub const fn new(source: &'static str) -> Self {
        Self { source, by_first_word: OnceLock::new() }
    }

    /// What follows the longest phrase that `words` begin with.
    pub fn strip<'s, 'w>(&self, words: &'s [&'w str]) -> Option<&'s [&'w str]> {
        let candidates = self.by_first_word.get_or_init(|| self.index()).get(words.first()?)?;
        let matching = candidates.iter().filter(|phrase| words.starts_with(phrase));
        Some(&words[matching.map(Vec::len).max()?..])
    }

    /// What is left when no phrase can be stripped any more.
    pub fn strip_all<'s, 'w>(&self, mut words: &'s [&'w str]) -> &'s [&'w str] {
        while let Some(rest) = self.strip(words) {
            words = rest;
        }
        words
    }

    pub fn begins(&self, words: &[&str]) -> bool {
        self.strip(words).is_some()
    }

    pub fn has(&self, word: &str) -> bool {
        self.begins(&[word])
    }

    /// Where the first phrase stands in `words`.
    pub fn position(&self, words: &[&str]) -> Option<usize> {
        (0..words.len()).find(|at| self.begins(&words[*at..]))
    }

    pub fn occurs_in(&self, words: &[&str]) -> bool {
        self.position(words).is_some()
    }

    fn index(&self) -> HashMap<&'static str, Vec<Vec<&'static str>>> {
        let mut index = HashMap::<_, Vec<_>>::new();
        for phrase in self.source.split(',') {
            let words: Vec<_> = phrase.split_whitespace().collect();
            if let Some(first) = words.first() {
                index.entry(*first).or_default().push(words);
            }
        }
        index
    }
}

/// The word that stands for any pause inside a sentence: a comma, colon, dash or bracket.
pub const PAUSE: &str = ",";

#[derive(Debug, Default)]
pub struct Sentence<'w> {
    pub words: Vec<&'w str>,
    pub is_question: bool,
}

/// What a text says in its own voice, without fenced and quoted lines. In lower case and without
/// apostrophes, so that "Don't" and "dont" are one word.
pub fn fold(text: &str) -> String {
    let lines = text.split("```").step_by(2).flat_map(str::lines);
    let said: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with('>')).collect();
    said.join("\n").to_lowercase().replace("**", "").replace(['\'', '’', '‘', '\u{fe0f}'], "")
}

/// Splits folded text. Paths and globs stay whole, and list markers are dropped.
pub fn sentences(folded: &str) -> Vec<Sentence<'_>> {
    const WRAPPING: [char; 7] = ['"', '`', '“', '”', '(', ')', '|'];
    const CLOSING: [char; 7] = ['.', '!', '?', '…', ',', ';', ':'];

    let mut sentences = Vec::new();
    for line in folded.lines() {
        let mut sentence = Sentence::default();
        for token in line.split_whitespace() {
            let bare = token.trim_start_matches(WRAPPING);
            let word = bare.trim_end_matches(|c| WRAPPING.contains(&c) || CLOSING.contains(&c));
            let closing = &bare[word.len()..];
            let is_marker = word.chars().all(|c| c.is_ascii_digit() || "-*#•".contains(c));
            if token.starts_with('(') || matches!(token, "-" | "--" | "–" | "—") {
                sentence.words.extend(sentence.words.first().map(|_| PAUSE));
            }
            if !(matches!(word, "" | "-" | "--" | "–" | "—")
                || is_marker && sentence.words.is_empty())
            {
                sentence.words.push(word);
            }
            if closing.contains(['.', '!', '?', '…']) && token != "." {
                sentence.is_question = closing.contains('?');
                sentences.push(std::mem::take(&mut sentence));
            } else if closing.contains([',', ';', ':', ')']) && !sentence.words.is_empty() {
                sentence.words.push(PAUSE);
            }
        }
        sentences.push(sentence);
    }
    sentences.retain(|sentence| !sentence.words.is_empty());
    sentences
}
