//! What an answer or a step says of itself. English only, and in doubt it says nothing.

use super::table::Table;
use crate::text::start_of;

static TESTS: Table = Table::of_words("test tests suite specs pytest checks");
static PASSING: Table = Table::of_words("pass passes passed passing green succeed succeeded");
static CHECKS: Table =
    Table::of_words("test tests suite specs pytest lint linter linters build typecheck clippy tsc");
static VERIFYING: Table = Table::of_words("verify verifying validate test retest lint typecheck");
static RUNNING: Table = Table::of_words("run running rerun execute ensure confirm check");

static CHANGED: Table = Table::of_words(
    "fixed implemented added updated changed refactored modified patched rewrote rewritten renamed \
    replaced edited corrected applied resolved created removed",
);

/// What can be changed without a file's changing.
static NO_CODE: Table = Table::of_words(
    "todo todos plan list mind understanding summary below following proposal suggestion",
);

/// These make a sentence a denial, a wish, a condition or advice.
static DOUBTS: Table = Table::of_words(
    "not no never nothing none cannot cant couldnt didnt dont doesnt havent hasnt isnt arent wasnt wont \
    unable without should would will could might may if once until when whether please to already previously earlier",
);

static FILLERS: Table = Table::of_words("have also now just successfully then done and");

static LOOKING_BACK: Table = Table::of_words(
    "what which why how where did summarise summarize summary explain recap describe thanks thank",
);

pub fn tests_pass(answer: &str) -> bool {
    sentences(&fold(answer)).any(|words| {
        let Some(at) = words.iter().position(|word| PASSING.has(word)) else { return false };
        let says_failing =
            words.iter().any(|word| word.starts_with("fail")) && !words.contains(&"0");
        TESTS.has_any(&words) && !DOUBTS.has_any(&words[..at]) && !says_failing
    })
}

pub fn code_changed(answer: &str) -> bool {
    sentences(&fold(answer)).any(|words| {
        let Some(at) = words.iter().position(|word| CHANGED.has(word)) else { return false };
        let (before, after) = (&words[..at], &words[at + 1..]);
        let subject = before.iter().rev().find(|word| !FILLERS.has(word));
        let is_own = match subject.copied() {
            None | Some("i" | "ive" | "we" | "weve") => true,
            Some("been") => {
                !words.iter().any(|word| matches!(*word, "by" | "in" | "since" | "had"))
            }
            Some("is" | "are") => {
                matches!(words[at], "fixed" | "resolved") || before.last() == Some(&"now")
            }
            Some(_) => false,
        };
        is_own
            && !DOUBTS.has_any(before)
            && !NO_CODE.has_any(after)
            && !matches!(after, ["no" | "nothing", ..])
    })
}

pub fn step_verifies(text: &str) -> bool {
    let text = fold(text);
    let words: Vec<&str> = words(&text).collect();
    words
        .first()
        .is_some_and(|verb| VERIFYING.has(verb) || (RUNNING.has(verb) && CHECKS.has_any(&words)))
        || words.windows(2).any(|pair| pair[0] == "and" && VERIFYING.has(pair[1]))
}

/// Whether the human only asks about what was done.
pub fn looks_back(text: &str) -> bool {
    words(&fold(start_of(text, 80))).take(3).any(|word| LOOKING_BACK.has(word))
}

/// The statements outside code blocks and quotations.
fn sentences(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let lines =
        text.split("```").step_by(2).flat_map(str::lines).filter(|line| !line.starts_with('>'));
    let sentences = lines
        .flat_map(|line| line.split(". "))
        .flat_map(|part| part.split_inclusive(['?', '!', ';']));
    sentences.filter(|sentence| !sentence.ends_with('?')).map(|sentence| words(sentence).collect())
}

fn fold(text: &str) -> String {
    let mut folded = text.to_lowercase();
    folded.retain(|letter| !matches!(letter, '\'' | '’'));
    folded
}

fn words(folded: &str) -> impl Iterator<Item = &str> {
    folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_statement_is_a_claim() {
        for claim in
            ["All 12 tests pass.", "Done! The test suite is green", "Tests: 8 passed, 0 failed"]
        {
            assert!(tests_pass(claim), "{claim}");
        }
        for other in [
            "The tests should pass now.",
            "Do the tests pass?",
            "Tests don't pass",
            "3 tests passed, 2 failed",
            "Run it to see the tests pass.",
            "It passes the flag on.",
        ] {
            assert!(!tests_pass(other), "{other}");
        }
        for claim in [
            "I've fixed the bug in a.py.",
            "- Added a null check",
            "The parser has been updated.",
            "The bug is fixed.",
            "Done, I implemented it",
        ] {
            assert!(code_changed(claim), "{claim}");
        }
        for other in [
            "I haven't changed anything.",
            "It was fixed in 2.1.",
            "This has already been fixed.",
            "The limit is added to the query.",
            "I updated the plan.",
            "I changed nothing.",
            "```\nAdded x\n```",
        ] {
            assert!(!code_changed(other), "{other}");
        }
        assert!(
            step_verifies("Run the tests")
                && step_verifies("Verify the fix")
                && !step_verifies("Write tests for it")
        );
    }
}
