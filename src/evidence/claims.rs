//! What an answer or a step says of itself. English only, and in doubt it says nothing.

use crate::text::start_of;

const TESTS: &str = "test tests suite specs pytest checks";
const PASSING: &str = "pass passes passed passing green succeed succeeded";
const CHECKS: &str = "test tests suite specs pytest lint linter linters build typecheck clippy tsc";
const VERIFYING: &str = "verify verifying validate test retest lint typecheck";
const RUNNING: &str = "run running rerun execute ensure confirm check";

const CHANGED: &str = "fixed implemented added updated changed refactored modified patched rewrote rewritten renamed \
    replaced edited corrected applied resolved created removed";

/// What can be changed without a file's changing.
const NO_CODE: &str =
    "todo todos plan list mind understanding summary below following proposal suggestion";

/// These make a sentence a denial, a wish, a condition or advice.
const DOUBTS: &str = "not no never nothing none cannot cant couldnt didnt dont doesnt havent hasnt isnt arent wasnt wont \
    unable without should would will could might may if once until when whether please to already previously earlier";

const LOOKING_BACK: &str =
    "what which why how where did summarise summarize summary explain recap describe thanks thank";

pub fn tests_pass(answer: &str) -> bool {
    sentences(answer).any(|words| {
        let Some(at) = words.iter().position(|word| is_in(PASSING, word)) else { return false };
        let says_failing = words.iter().any(|word| word.starts_with("fail"))
            && !words.iter().any(|word| word == "0");
        any_in(TESTS, &words) && !any_in(DOUBTS, &words[..at]) && !says_failing
    })
}

pub fn code_changed(answer: &str) -> bool {
    sentences(answer).any(|words| {
        let Some(at) = words.iter().position(|word| is_in(CHANGED, word)) else { return false };
        let (before, after) = (&words[..at], &words[at + 1..]);
        let subject = before
            .iter()
            .rev()
            .find(|word| !is_in("have also now just successfully then done and", word));
        let is_own = match subject.map(String::as_str) {
            None | Some("i" | "ive" | "we" | "weve") => true,
            Some("been") => !any_in("by in since had", &words),
            Some("is" | "are") => {
                is_in("fixed resolved", &words[at]) || before.last().is_some_and(|it| it == "now")
            }
            Some(_) => false,
        };
        is_own
            && !any_in(DOUBTS, before)
            && !any_in(NO_CODE, after)
            && !after.first().is_some_and(|it| is_in("no nothing", it))
    })
}

pub fn step_verifies(text: &str) -> bool {
    let words = words(text);
    words.first().is_some_and(|verb| {
        is_in(VERIFYING, verb) || (is_in(RUNNING, verb) && any_in(CHECKS, &words))
    }) || words.windows(2).any(|pair| pair[0] == "and" && is_in(VERIFYING, &pair[1]))
}

/// Whether the human only asks about what was done.
pub fn looks_back(text: &str) -> bool {
    let opening = start_of(text, 80);
    words(opening).iter().take(3).any(|word| is_in(LOOKING_BACK, word))
}

/// The statements outside code blocks and quotations.
fn sentences(text: &str) -> impl Iterator<Item = Vec<String>> {
    let lines =
        text.split("```").step_by(2).flat_map(str::lines).filter(|line| !line.starts_with('>'));
    let sentences = lines
        .flat_map(|line| line.split(". "))
        .flat_map(|part| part.split_inclusive(['?', '!', ';']));
    sentences.filter(|sentence| !sentence.ends_with('?')).map(words)
}

fn words(text: &str) -> Vec<String> {
    let folded = text.to_lowercase().replace(['\'', '’'], "");
    folded
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn is_in(list: &str, word: &str) -> bool {
    list.contains(word) && list.split_ascii_whitespace().any(|listed| listed == word)
}

fn any_in(list: &str, words: &[String]) -> bool {
    words.iter().any(|word| is_in(list, word))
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
