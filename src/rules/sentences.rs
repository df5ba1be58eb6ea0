//! Text as sentences of words.

/// The word that stands for any pause inside a sentence: a comma, colon, dash or bracket.
pub const PAUSE: &str = ",";

/// Consecutive words of a folded sentence.
pub type Words<'s> = &'s [&'s str];

/// One sentence of folded text, as words with a [`PAUSE`] for inner punctuation.
#[derive(Debug, Default)]
pub struct Sentence<'w> {
    pub words: Vec<&'w str>,
    pub is_question: bool,
}

/// Normalises a text for matching. It drops fenced and quoted lines, case and apostrophes, so that
/// "Don't" and "dont" are one word.
pub fn fold(text: &str) -> String {
    let lines = text.split("```").step_by(2).flat_map(str::lines);
    let said: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with('>')).collect();
    said.join("\n")
        .to_lowercase()
        .replace("**", "")
        .replace("(s)", "s")
        .replace(['\'', '’', '‘', '\u{fe0f}'], "")
}

pub fn last_clause<'s, 'w>(words: &'s [&'w str]) -> &'s [&'w str] {
    words.rsplit(|word| *word == PAUSE).find(|clause| !clause.is_empty()).unwrap_or_default()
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
            let is_marker = word.chars().all(|c| c.is_ascii_digit() || "-*#•.".contains(c));

            if token.starts_with('(') || matches!(token, "-" | "--" | "–" | "—") {
                sentence.words.extend(sentence.words.first().map(|_| PAUSE));
            }
            let is_punctuation = matches!(word, "" | "-" | "--" | "–" | "—");
            let is_list_marker = is_marker && sentence.words.is_empty();
            if !is_punctuation && !is_list_marker {
                sentence.words.push(word);
            }

            if closing.contains(['.', '!', '?', '…']) && !matches!(token, "." | "…" | "…`") {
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
