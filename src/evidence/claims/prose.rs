//! An answer's own statements, as words.

use crate::evidence::commands;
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

/// The word for a quoted command that is a check.
pub(super) const CHECK_COMMAND: &str = "checkcommand";

/// The word for any other code.
pub(super) const CODE: &str = "quotedcode";

/// The word for a tick mark.
pub(super) const TICK: &str = "tickmark";
pub(super) const TICKS: [char; 3] = ['✅', '✓', '✔'];

/// These make the rest of a sentence a denial, a wish, a condition, advice or hearsay.
static DOUBTS: PhraseTable = PhraseTable::of_words(
    "not never nothing none cannot cant couldnt didnt dont doesnt havent hasnt isnt arent wasnt \
    wont unable should would will could might may if once until when whether please already \
    previously earlier shows says sure ensure verify confirm proposed suggested recommended \
    expected expect criteria claims according unless",
);

/// These bear only on their own clause: "No warnings, and the build is clean."
static DENIALS: PhraseTable = PhraseTable::of_words("no zero without to after get");

/// An answer, split into sentences once for every kind of claim.
pub struct AnswerText<'a> {
    pub raw: &'a str,
    /// See [`own_text`].
    pub(super) own: &'a str,
    pub(super) sentences: Vec<Vec<&'a str>>,
}

impl AnswerText<'_> {
    /// Lends the split answer to `reader`, since its words borrow from a folded copy.
    pub fn read<T>(raw: &str, reader: impl FnOnce(&AnswerText<'_>) -> T) -> T {
        let own = &own_text(raw);
        reader(&AnswerText { raw, own, sentences: sentences(own).collect() })
    }
}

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

/// Whether an answer opens with a text that is set apart: a code block, a quotation or a table.
/// One line may introduce it. A command for the human to run is no such text.
pub fn shows_text(answer: &str) -> bool {
    let is_set_apart = |line: &str| match line.strip_prefix("```") {
        Some(language) => !matches!(language, "bash" | "sh"),
        None => line.starts_with(['>', '"', '|']),
    };
    answer.lines().filter(|line| !line.is_empty()).take(2).any(is_set_apart)
}

/// The lines that are in no code block.
pub(super) fn outside_blocks(text: &str) -> impl Iterator<Item = &str> {
    text.split("```").step_by(2).flat_map(str::lines)
}

/// An answer's own text, folded. Code blocks, quotations and unticked boxes are left out.
pub(super) fn own_text(answer: &str) -> String {
    let mut text = String::with_capacity(answer.len());
    for line in
        outside_blocks(answer).filter(|line| !line.starts_with('>') && !line.contains("- [ ]"))
    {
        for (nth, part) in line.split('`').enumerate() {
            text.push_str(if nth % 2 == 0 { part } else { word_for_code(part) });
        }
        text.push('\n');
    }
    fold(&text).replace(TICKS, &format!(" {TICK} "))
}

/// Code becomes one word, since its words and marks are not the sentence's. A result such as
/// `12 passed` stays as it is.
fn word_for_code(code: &str) -> &str {
    if code.starts_with(|it: char| it.is_ascii_digit()) {
        return code;
    }

    let has_word = |names: &[&str]| words(code).any(|word| names.contains(&word));
    let is_check = if code.contains(' ') {
        let traits = commands::traits_of(code);
        traits.verifies || (traits.may_check && has_word(&["check", "build", "lint", "test", "ci"]))
    } else {
        is_check_program(code)
    };

    if is_check {
        CHECK_COMMAND
    } else if has_word(&["test", "tests", "spec"]) {
        "test"
    } else {
        CODE
    }
}

/// Whether a word names a program such as `mypy` or `yamllint`.
pub(super) fn is_check_program(word: &str) -> bool {
    word.ends_with("lint") || commands::is_check_program(word)
}

/// The statements in an answer's [own text](own_text). A table's row is one.
pub(super) fn sentences(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let sentences = text
        .lines()
        .flat_map(|line| line.split(". "))
        .flat_map(|part| part.split_inclusive(['?', '!', ';']));
    sentences
        .filter(|sentence| !sentence.ends_with('?'))
        .map(punctuated)
        .filter(|words| !words.is_empty())
}

/// A sentence's words, with [`PAUSE`] and [`LABEL_END`] between its clauses.
fn punctuated(sentence: &str) -> Vec<&str> {
    let mut all = Vec::new();
    // What is in quotes is mentioned, and not said.
    for token in sentence.split('"').step_by(2).flat_map(str::split_whitespace) {
        let ends_label = token.ends_with([':', '|', '—', '–']) || matches!(token, "-" | "--");
        // A link's target is not read out.
        all.extend(words(token.split("](").next().unwrap_or(token)));
        if all.last().is_some_and(|it| !is_mark(it)) && (ends_label || token.ends_with(',')) {
            all.push(if ends_label { LABEL_END } else { PAUSE });
        }
    }
    all
}

pub(super) fn is_count(word: &str) -> bool {
    word.parse::<u32>().is_ok()
}

pub(super) fn is_mark(word: &str) -> bool {
    matches!(word, PAUSE | LABEL_END)
}

/// The words before the first mark.
pub(super) fn first_clause<'s, 'w>(words: &'s [&'w str]) -> &'s [&'w str] {
    words.split(|word| is_mark(word)).next().unwrap_or_default()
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
    // Each of these is one word, as in "fixed-size" and "now-unused".
    bare.replace("type check", "typecheck")
        .replace("type-check", "typecheck")
        .replace("typescript check", "typecheck")
        .replace("fixed-", "fixed")
        .replace("now-", "now")
}

pub(super) fn words(folded: &str) -> impl Iterator<Item = &str> {
    folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
