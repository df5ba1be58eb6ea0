//! Tells a change of code from a change of something else, such as a plan or a branch.

use super::prose::{CODE, LABEL_END, is_count, is_mark};
use crate::evidence::table::PhraseTable;

/// What can be changed without a file's changing.
static NO_CODE: PhraseTable = PhraseTable::of_words(
    "todos plan list mind understanding summary below following proposal suggestion design \
    approach idea pr request folder directory issue branch commit commits prs",
);

/// What is often written into the answer, and not into a file.
static TEXTS: PhraseTable = PhraseTable::of_words(
    "description explanation summary overview report note notes announcement email update reply \
    comparison table diagram checklist outline prompt regex query snippet example sentence",
);

/// What an order may change by other means than an edit.
static NOT_FILES: PhraseTable =
    PhraseTable::of_phrases("todo list,a task,commit message,a tag,to git,the commit");

/// These end the name of what is ordered: "a test for the report".
static NAME_ENDS: PhraseTable = PhraseTable::of_words("to with for of in on that which about i");

/// These show that the word before them ends a name.
static AFTER_NOUNS: PhraseTable =
    PhraseTable::of_words("now to with for and of in on so is has the a below above accordingly");

/// What a formatter or a linter may change by itself.
pub(super) static FORMATTING: PhraseTable = PhraseTable::of_words(
    "format formatting fmt gofmt prettier lint linting linter whitespace ci warnings",
);

/// Whether what was changed is something other than code: "the plan", but not "a list view".
pub(super) fn is_no_code(object: &[&str]) -> bool {
    const MAX_NAME_WORDS: usize = 5;

    let object = object.strip_prefix(&[LABEL_END]).unwrap_or(object);
    // In "added `a` to the list", the list is code too.
    let len = if object.starts_with(&[CODE, "to"]) { 1 } else { MAX_NAME_WORDS };
    let name = &object[..object.len().min(len)];
    let ends_name =
        |at: usize| object.get(at + 1).is_none_or(|it| AFTER_NOUNS.has(it) || is_mark(it));
    matches!(name, ["no" | "none" | "nothing" | "0", ..])
        || FORMATTING.has_any(name)
        || object.iter().take(2 * MAX_NAME_WORDS).any(|it| matches!(*it, "todo" | "commits"))
        || name.iter().enumerate().any(|(at, word)| NO_CODE.has(word) && ends_name(at))
}

/// The same of a subject: "PR #4", but not "the plan items".
pub(super) fn is_no_code_subject(subject: &[&str]) -> bool {
    let is_noun = |word: &&&str| !is_count(word) && !matches!(**word, "is" | "are" | "was" | CODE);
    subject.iter().rfind(is_noun).is_some_and(|noun| NO_CODE.has(noun))
}

/// Whether the object of an order may be something other than a file.
pub(super) fn names_no_file(object: &[&str]) -> bool {
    NO_CODE.has_any(object) || object.contains(&"message")
}

/// Whether an order is for a text that the answer itself may hold, or for the agent's to-do list.
pub(super) fn names_answer_text(verb: &str, object: &[&str]) -> bool {
    let mut names = object.split(|word| NAME_ENDS.has(word) || word.ends_with("ing"));
    // Its last word says what a thing is: "an email validator" is no email.
    let noun = names.next().and_then(<[_]>::last);
    let is_new_text = matches!(verb, "write" | "create" | "make")
        && (noun.is_some_and(|it| TEXTS.has(it)) || object.starts_with(&["up"]));
    let is_shown = matches!(object, ["this" | "that", text, ..] if TEXTS.has(text));
    is_new_text || is_shown || NOT_FILES.occurs_in(object)
}
