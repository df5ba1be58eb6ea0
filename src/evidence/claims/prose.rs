//! An answer's own statements, as words.

use crate::evidence::table::PhraseTable;
use crate::text::{end_of, start_of};

/// Of a long answer, this much of the first line and of the end is read. Both are well within what
/// is kept of a relayed one, so that a client may trim some white space.
const MAX_OPENING_LEN: usize = 300;
const MAX_END_LEN: usize = 3000;

/// Each takes a pass over its sentence.
pub(super) const MAX_CLAIMS_IN_SENTENCE: usize = 4;

/// The word for a comma.
const PAUSE: &str = ",";

/// The word for what ends a label: a colon, a dash or the edge of a table's cell.
pub(super) const LABEL_END: &str = ":";

/// These make the rest of a sentence a denial, a wish, a condition, advice or hearsay.
static DOUBTS: PhraseTable = PhraseTable::of_words(
    "not never nothing none cannot cant couldnt didnt dont doesnt havent hasnt isnt arent wasnt \
    wont unable should would will could might may if once until when whether please already \
    previously earlier shows says sure ensure verify confirm proposed suggested recommended \
    expected criteria",
);

/// These bear only on their own clause: "No warnings, and the build is clean."
static DENIALS: PhraseTable = PhraseTable::of_words("no zero without to after get");

/// The parts of an answer in which claims are looked for. Abridging them again changes nothing.
pub fn abridged(answer: &str) -> String {
    let answer = answer.trim();
    if answer.len() <= MAX_OPENING_LEN + MAX_END_LEN + "\n```".len() {
        return answer.to_owned();
    }
    let first_line = start_of(answer, MAX_OPENING_LEN).lines().next();
    let opening = first_line.filter(|line| !line.contains("```")).unwrap_or_default();
    let end = end_of(answer, MAX_END_LEN);
    // The end may begin inside a block.
    let fence = if end.matches("```").count() % 2 == 1 { "```" } else { "" };
    format!("{opening}\n{fence}{end}")
}

/// The statements outside code blocks, quotations and unticked boxes. A table's row is one.
pub(super) fn sentences(folded: &str) -> impl Iterator<Item = Vec<&str>> {
    let lines = folded
        .split("```")
        .step_by(2)
        .flat_map(str::lines)
        .filter(|line| !line.starts_with('>') && !line.contains("- [ ]"));
    let sentences = lines
        .flat_map(|line| line.split(". "))
        .flat_map(|part| part.split_inclusive(['?', '!', ';']));
    sentences.filter(|sentence| !sentence.ends_with('?')).map(punctuated)
}

/// A sentence's words, with [`PAUSE`] and [`LABEL_END`] between its clauses.
fn punctuated(sentence: &str) -> Vec<&str> {
    let mut all = Vec::new();
    // What is in quotes is mentioned, and not said.
    for token in sentence.split('"').step_by(2).flat_map(str::split_whitespace) {
        let ends_label = token.ends_with([':', '|', '—', '–']) || matches!(token, "-" | "--");
        all.extend(words(token));
        if all.last().is_some_and(|it| !is_mark(it)) && (ends_label || token.ends_with(',')) {
            all.push(if ends_label { LABEL_END } else { PAUSE });
        }
    }
    all
}

pub(super) fn is_mark(word: &str) -> bool {
    matches!(word, PAUSE | LABEL_END)
}

/// The words after the last mark.
pub(super) fn last_clause<'s, 'w>(words: &'s [&'w str]) -> &'s [&'w str] {
    words.rsplit(|word| is_mark(word)).next().unwrap_or_default()
}

/// Whether the words that a sentence begins with keep the next one from stating a fact.
pub(super) fn casts_doubt(before: &[&str]) -> bool {
    DOUBTS.has_any(before) || DENIALS.has_any(last_clause(before))
}

pub(super) fn fold(text: &str) -> String {
    let bare = text.to_lowercase().replace(['\'', '’'], "").replace("**", "");
    // Each of these is one word.
    bare.replace("type check", "typecheck").replace("fixed-", "fixed")
}

pub(super) fn words(folded: &str) -> impl Iterator<Item = &str> {
    folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
