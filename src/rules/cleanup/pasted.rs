//! Separates what the writer says from what they only quote or paste.

use super::CleanupVocabulary;
use super::act::command;
use crate::rules::sentences::{fold, sentences};

/// Stands in for quoted words, so that the sentence around them keeps its shape.
pub const QUOTATION: &str = "<quotation>";

/// The folded text without quotations and program output.
pub fn own_words(text: &str, vocabulary: &CleanupVocabulary) -> String {
    let parts = text.split("```").enumerate().filter_map(|(at, part)| match at % 2 {
        0 => Some(part),
        _ => as_commands(part, vocabulary),
    });
    let folded = fold(&parts.collect::<Vec<_>>().join("\n"));

    let lines = folded.lines().filter(|line| !is_output(line, vocabulary));
    lines.map(without_quotations).map(with_pauses_for_bars).collect::<Vec<_>>().join("\n")
}

/// The body of a fenced block, if it has only cleanup commands: "run this" may point at it.
fn as_commands<'t>(block: &'t str, vocabulary: &CleanupVocabulary) -> Option<&'t str> {
    let body = block.split_once('\n').map_or(block, |(_language, body)| body);
    let folded = fold(body);
    let is_cleanup =
        |words: &[&str]| command::is_cleanup(words, vocabulary) || words.starts_with(&["cd"]);
    sentences(&folded).iter().all(|line| is_cleanup(&line.words)).then_some(body)
}

/// Whether a line looks like a program's output, or like pasted code.
fn is_output(line: &str, vocabulary: &CleanupVocabulary) -> bool {
    let opening: Vec<&str> = line.split_whitespace().take(2).collect();
    let first = opening.first().copied().unwrap_or_default();
    let label = first.trim_matches(['[', ']', ':']);

    let is_timestamp = label.starts_with(|c: char| c.is_ascii_digit()) && label.contains(':');
    // "rm: cannot remove", or "sync_test.go:82: cleanup failed".
    let is_complaint =
        first.ends_with(':') && (vocabulary.programs.has(label) || label.contains(':'));
    // A pasted command goes on over several lines.
    let is_option = first.starts_with("--") && first.len() > 3
        || matches!(first.as_bytes(), [b'-', b'a'..=b'z']);
    let is_marked = vocabulary.output_marks.has(label) || vocabulary.output_marks.begins(&opening);
    // "Debug statements" is no line of a log.
    let is_log = is_marked && !vocabulary.code_work.begins(&opening);

    is_timestamp
        || is_complaint
        || is_option
        || (line.trim_end().ends_with(['{', '}']) && !line.contains("${"))
        || is_log
}

/// A bar separates the fields of a ticket, unless flags show it to be a shell's pipe.
fn with_pauses_for_bars(line: String) -> String {
    if line.contains(" -") { line } else { line.replace(" | ", ", ") }
}

/// Replaces quoted speech. Quoted names stay, because they may be what is to be deleted.
fn without_quotations(line: &str) -> String {
    let parts = line.split(['"', '“', '”']).enumerate().map(|(at, part)| {
        let is_speech = at % 2 == 1 && part.contains(' ') && !part.contains(['/', '\\']);
        if is_speech { QUOTATION } else { part }
    });
    // In `remove: "some words"`, the quotation is the verb's object.
    parts.collect::<String>().replace(&format!(": {QUOTATION}"), &format!(" {QUOTATION}"))
}
