//! Finds what an answer or a step claims. English only, and in doubt it finds no claim.

use super::table::PhraseTable;
use crate::text::start_of;

/// How many bytes of a request are read to tell what it asks for.
const MAX_REQUEST_LEN: usize = 120;

static TESTS: PhraseTable = PhraseTable::of_words("test tests suite specs pytest checks");
static PASSING: PhraseTable =
    PhraseTable::of_words("pass passes passed passing green succeed succeeded");
static CHECKS: PhraseTable = PhraseTable::of_words(
    "test tests suite specs pytest lint linter linters build typecheck clippy tsc",
);
static VERIFYING: PhraseTable =
    PhraseTable::of_words("verify verifying validate test retest lint typecheck");
static RUNNING: PhraseTable =
    PhraseTable::of_words("run running rerun execute ensure confirm check");

static CHANGED: PhraseTable = PhraseTable::of_words(
    "fixed implemented added updated changed refactored modified patched rewrote rewritten renamed \
    replaced edited corrected applied resolved created removed",
);

/// What can be changed without a file's changing.
static NO_CODE: PhraseTable = PhraseTable::of_words(
    "todo todos plan list mind understanding summary below following proposal suggestion design \
    approach idea pr request folder directory issue branch commit",
);

static FORMATTING: PhraseTable = PhraseTable::of_words(
    "format formatting fmt gofmt prettier lint linting linter whitespace ci warnings",
);

/// These show that the word before them ends a name.
static AFTER_NOUNS: PhraseTable =
    PhraseTable::of_words("now to with for and of in on so is has the a below above accordingly");

/// These make a sentence a denial, a wish, a condition or advice.
static DOUBTS: PhraseTable = PhraseTable::of_words(
    "not no never nothing none cannot cant couldnt didnt dont doesnt havent hasnt isnt arent wasnt wont \
    unable without should would will could might may if once until when whether please to already previously earlier shows says",
);

static FILLERS: PhraseTable =
    PhraseTable::of_words("have also now just successfully then done and");

static CHANGING: PhraseTable = PhraseTable::of_words(
    "fix implement add update change refactor modify patch rewrite rename replace edit correct \
    apply resolve remove address",
);

static REPORTING: PhraseTable = PhraseTable::of_words(
    "what which did summarise summarize summary explain recap describe thanks thank \
    review commit commits push pr merge merged changelog status notes progress issue issues branch",
);

/// What stands before the verb of a request.
static LEAD_INS: PhraseTable = PhraseTable::of_words(
    "please pls can could you lets now ok okay yes yeah also just and then we should need to i want",
);

/// The kind of work that a human's words, or a step's, ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestKind {
    /// A change that has yet to be made.
    Change,
    /// An account of work that is done, such as a review or a commit.
    Report,
    Other,
}

impl RequestKind {
    pub fn of(text: &str) -> Self {
        const OPENING_WORDS: usize = 6;

        let text = fold(start_of(text, MAX_REQUEST_LEN));
        let opening: Vec<&str> =
            words(&text).skip_while(|it| LEAD_INS.has(it)).take(OPENING_WORDS).collect();

        // Not "add and commit it", nor "update me".
        let is_idiom = matches!(opening[..], [_, "and" | "me", ..]) && REPORTING.has_any(&opening);
        if is_idiom {
            Self::Report
        } else if opening.first().is_some_and(|verb| CHANGING.has(verb)) {
            Self::Change
        } else if opening.is_empty() || (REPORTING.has_any(&opening) && !CHANGING.has_any(&opening))
        {
            Self::Report
        } else {
            Self::Other
        }
    }
}

/// Whether an answer claims that the tests pass.
pub fn tests_pass(answer: &str) -> bool {
    // Every turn of the human's is checked too, and few have any of these words.
    let lowercase = answer.to_ascii_lowercase();
    if !PASSING.rows().any(|word| lowercase.contains(word)) {
        return false;
    }

    sentences(&fold(answer)).any(|words| {
        let Some(at) = words.iter().rposition(|word| PASSING.has(word)) else { return false };
        let before = &words[..at];
        let after = &words[at + 1..];

        // In "the second pass checks types" it is a noun.
        let is_of_tests = TESTS.has_any(before)
            || matches!(after, ["the" | "all", _, ..] | ["tests", ..] if TESTS.has_any(after));
        let says_failing =
            after.iter().any(|word| word.starts_with("fail")) && !words.contains(&"0");
        // As in "the test passes a mock".
        let has_object = words[at] == "passes"
            && matches!(after, ["a" | "an" | "the" | "its" | "it" | "none" | "null", ..])
            && TESTS.has_any(before);

        is_of_tests && !has_object && !DOUBTS.has_any(before) && !says_failing
    })
}

/// How plainly an answer claims a change of code as its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeClaim {
    None,
    /// "- Added a check", as a review of another's work would say too.
    Listed,
    /// "I added a check", or an answer that opens with "Fixed".
    Own,
}

/// The plainest claim in an answer that code was changed.
pub fn code_changed(answer: &str) -> ChangeClaim {
    let answer = fold(answer);
    let is_prose = |line: &str| line.starts_with(char::is_alphabetic);
    let opening_len = answer
        .lines()
        .next()
        .filter(|line| is_prose(line))
        .map_or(0, |line| sentences(line).count());
    let opens = |at: usize| at < opening_len.min(2);

    let claims = sentences(&answer).enumerate().map(|(at, words)| change_in(&words, opens(at)));
    claims.max().unwrap_or(ChangeClaim::None)
}

fn change_in(words: &[&str], opens_answer: bool) -> ChangeClaim {
    let Some(at) = words.iter().position(|word| CHANGED.has(word)) else {
        return ChangeClaim::None;
    };
    let before = &words[..at];
    let after = &words[at + 1..];

    // "Updated structure:" only heads what follows.
    let is_label = matches!(words, ["updated", _, ..])
        && after.len() <= 3
        && !matches!(after[0], "the" | "it" | "your");
    if is_label || DOUBTS.has_any(before) || is_no_code(after) {
        return ChangeClaim::None;
    }

    let subject: Vec<&str> = before.iter().copied().filter(|word| !FILLERS.has(word)).collect();
    let is_anothers = || words.iter().any(|word| matches!(*word, "by" | "in" | "since" | "had"));
    let is_new = matches!(words[at], "fixed" | "resolved") || before.last() == Some(&"now");
    match subject[..] {
        ["i" | "ive"] => ChangeClaim::Own,
        [] if opens_answer && words[at] != "created" => ChangeClaim::Own,
        [] | ["we" | "weve"] => ChangeClaim::Listed,
        [.., "been"] if !is_anothers() => ChangeClaim::Listed,
        [.., "is" | "are"] if is_new => ChangeClaim::Listed,
        _ => ChangeClaim::None,
    }
}

/// Whether the words ask for what a formatter or a linter may do by itself.
pub fn asks_for_formatting(text: &str) -> bool {
    words(&fold(start_of(text, MAX_REQUEST_LEN))).any(|word| FORMATTING.has(word))
}

/// Whether what was changed is something other than code: "the plan", but not "a list view".
fn is_no_code(object: &[&str]) -> bool {
    const MAX_NAME_WORDS: usize = 5;

    let name = &object[..object.len().min(MAX_NAME_WORDS)];
    let ends_name = |at: usize| object.get(at + 1).is_none_or(|next| AFTER_NOUNS.has(next));
    matches!(name, ["no" | "nothing", ..])
        || FORMATTING.has_any(name)
        || name.iter().enumerate().any(|(at, word)| NO_CODE.has(word) && ends_name(at))
}

/// Whether a step's text says that it verifies something.
pub fn step_verifies(text: &str) -> bool {
    let text = fold(text);
    let words: Vec<&str> = words(&text).collect();
    words
        .first()
        .is_some_and(|verb| VERIFYING.has(verb) || (RUNNING.has(verb) && CHECKS.has_any(&words)))
        || words.windows(2).any(|pair| pair[0] == "and" && VERIFYING.has(pair[1]))
}

/// The statements outside code blocks, quotations and tables.
fn sentences(text: &str) -> impl Iterator<Item = Vec<&str>> {
    // The end of an answer may begin inside a block.
    let begins_in_block = text.matches("```").count() % 2;
    let lines = text
        .split("```")
        .skip(begins_in_block)
        .step_by(2)
        .flat_map(str::lines)
        .filter(|line| !line.starts_with(['>', '|']));

    let sentences = lines
        .flat_map(|line| line.split(". "))
        .flat_map(|part| part.split_inclusive(['?', '!', ';']));
    sentences.filter(|sentence| !sentence.ends_with('?')).map(|sentence| words(sentence).collect())
}

fn fold(text: &str) -> String {
    text.to_lowercase().replace(['\'', '’'], "")
}

fn words(folded: &str) -> impl Iterator<Item = &str> {
    folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_statement_is_a_claim() {
        for claim in [
            "All 12 tests pass.",
            "Done! The test suite is green",
            "Tests: 8 passed, 0 failed",
            "All green: the tests pass.",
            "The failing tests now pass.",
        ] {
            assert!(tests_pass(claim), "{claim}");
        }
        for other in [
            "The tests should pass now.",
            "Do the tests pass?",
            "Tests don't pass",
            "3 tests passed, 2 failed",
            "Run it to see the tests pass.",
            "It passes the flag on.",
            "The test passes a mock to the parser.",
            "The log shows that 12 tests passed.",
            "The second pass checks types.",
        ] {
            assert!(!tests_pass(other), "{other}");
        }
        for claim in [
            "I've fixed the bug in a.py.",
            "- Added a null check",
            "Added a list view.",
            "The parser has been updated.",
            "The bug is fixed.",
            "Done, I implemented it",
        ] {
            assert!(code_changed(claim) > ChangeClaim::None, "{claim}");
        }
        for other in [
            "I haven't changed anything.",
            "It was fixed in 2.1.",
            "This has already been fixed.",
            "The limit is added to the query.",
            "I updated the plan.",
            "I changed nothing.",
            "Glad I fixed the parser.",
            "No. The flag we added is off.",
            "Updated: the design now has a queue.",
            "```\nAdded x\n```",
        ] {
            assert_eq!(code_changed(other), ChangeClaim::None, "{other}");
        }
        assert!(
            step_verifies("Run the tests")
                && step_verifies("Verify the fix")
                && !step_verifies("Write tests for it")
        );
    }
}
