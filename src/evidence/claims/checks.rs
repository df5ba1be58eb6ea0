//! Finds the claim that a check passes.

use super::prose::{DOUBTS, fold, sentences};
use crate::evidence::table::PhraseTable;

/// Each takes a pass over its sentence.
const MAX_CLAIMS_IN_SENTENCE: usize = 4;

pub(super) static TESTS: PhraseTable =
    PhraseTable::of_words("test tests suite suites specs pytest checks");

/// The other checks. Many are everyday verbs too, and so count only near the word for passing.
pub(super) static BUILDS: PhraseTable = PhraseTable::of_words(
    "lint linter linters build builds typecheck typechecks clippy tsc compiles compiled verification",
);

static PASSING: PhraseTable = PhraseTable::of_words(
    "pass passes passed passing green succeed succeeds succeeded clean cleanly successfully",
);

/// Whether an answer claims that the tests, a build or another check pass.
pub fn checks_pass(answer: &str) -> bool {
    // Every turn of the human's is checked too, and few have any of these words.
    let lowercase = answer.to_ascii_lowercase();
    if !PASSING.rows().any(|word| lowercase.contains(word)) {
        return false;
    }

    sentences(&fold(answer)).any(|words| {
        let candidates = (0..words.len()).rev().filter(|at| PASSING.has(words[*at]));
        candidates.take(MAX_CLAIMS_IN_SENTENCE).any(|at| says_passing(&words, at))
    })
}

/// Whether the word for passing at `at` is said of a check.
fn says_passing(words: &[&str], at: usize) -> bool {
    let (before, [word, after @ ..]) = words.split_at(at) else { return false };
    let last = |count: usize| &before[at.saturating_sub(count)..];
    let reach = if *word == "passes" { 2 } else { 4 };
    let follows_check = TESTS.has_any(before) || BUILDS.has_any(last(reach));
    let is_count = |word: &&str| word.parse::<u32>().is_ok();

    let is_of_check = match (*word, after) {
        ("clean", ["build" | "compile", ..]) if at <= 1 => true,
        // These are said of much else, and so must stand right by the check.
        ("clean" | "cleanly" | "successfully", _) => BUILDS.has_any(last(2)) && last(1) != ["and"],
        // "210 passed" and "93/93 pass", but not the step "1. Pass the token".
        ("pass", [next, ..]) if at == 1 && !is_count(next) => TESTS.has_any(before),
        ("pass" | "passed" | "passing", _) if before.last().is_some_and(is_count) => {
            at <= 2 || follows_check || last(2).iter().all(is_count)
        }
        // "A second pass" is a noun, and "the test passes a mock" has an object.
        ("pass", _) if last(3).iter().any(|it| matches!(*it, "a" | "an")) => false,
        ("passes", ["a" | "an" | "the" | "its" | "it" | "none" | "null", ..]) if follows_check => {
            false
        }
        (_, ["the" | "all", _, ..] | ["tests", ..]) if TESTS.has_any(after) => true,
        _ => follows_check,
    };
    let says_failing = after.iter().any(|word| word.starts_with("fail")) && !words.contains(&"0");
    is_of_check && !DOUBTS.has_any(before) && !says_failing
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_statement_claims_that_checks_pass() {
        for claim in [
            "All 12 tests pass.",
            "Done! The test suite is green",
            "Tests: 8 passed, 0 failed",
            "All green: the tests pass.",
            "The failing tests now pass.",
            "Clean build, no type errors.",
            "It compiles cleanly.",
            "`tsc --noEmit` passes.",
            "210 passed, 0 failures.",
        ] {
            assert!(checks_pass(claim), "{claim}");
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
            "Run a clean build first.",
            "Run the build and make sure it compiles cleanly.",
            "The handler now builds the payload and passes it to `send()`.",
            "That keeps the tests clean.",
            "The build step now passes `--release` to cargo.",
            "Next step: verify the build succeeds.",
            "The targets are `build` and `clean`.",
            "1) Pass the token in the header",
            "The plan is a typecheck and a review pass.",
            "The build folder is gone and the tree is clean.",
        ] {
            assert!(!checks_pass(other), "{other}");
        }
    }
}
