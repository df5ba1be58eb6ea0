//! Finds the claim that a check passes.

use super::prose::{
    LABEL_END, MAX_CLAIMS_IN_SENTENCE, casts_doubt, fold, is_mark, last_clause, sentences,
};
use crate::evidence::table::PhraseTable;

pub(super) static TESTS: PhraseTable =
    PhraseTable::of_words("test tests suite suites specs pytest checks");

/// The other checks. Many are everyday verbs too, and so count only near the word for passing.
pub(super) static BUILDS: PhraseTable = PhraseTable::of_words(
    "lint linter linters build builds typecheck typechecks clippy tsc compile compiles compiled \
    compilation verification linting",
);

static PASSING: PhraseTable = PhraseTable::of_words(
    "pass passes passed passing green succeed succeeds succeeded clean cleanly \
    successful successfully",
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
    let (start, [word, after @ ..]) = words.split_at(at) else { return false };
    let before: Vec<&str> = start.iter().copied().filter(|word| !is_mark(word)).collect();
    let (before, at) = (&before[..], before.len());
    let last = |count: usize| &before[at.saturating_sub(count)..];
    let reach = match *word {
        "pass" => 1,
        "passes" => 2,
        _ => 4,
    };
    let follows_check = TESTS.has_any(before) || BUILDS.has_any(last(reach));
    let is_count = |word: &&str| word.parse::<u32>().is_ok();

    let is_of_check = match (*word, after) {
        ("clean", ["build" | "compile", ..]) if at <= 1 => true,
        // These are said of much else, and so must stand right by the check.
        ("clean" | "cleanly" | "successful" | "successfully", _) => {
            BUILDS.has_any(last(2)) && last(1) != ["and"] && start.last() != Some(&",")
        }
        // "210 passed" and "93/93 pass", but not the step "1. Pass the token".
        ("pass", [next, ..])
            if at == 1 && !is_count(next) && !is_mark(next)
                || start.last().is_some_and(|it| is_mark(it)) =>
        {
            TESTS.has_any(before)
        }
        ("pass" | "passed" | "passing", _) if before.last().is_some_and(is_count) => {
            last_clause(start).len() <= 2 || follows_check || last(2).iter().all(is_count)
        }
        // "A second pass" is a noun, and "the test passes a mock" has an object.
        ("pass", _) if last(3).iter().any(|it| matches!(*it, "a" | "an" | "with")) => false,
        ("pass", ["a" | "an", ..]) => false,
        ("passes", ["a" | "an" | "the" | "its" | "it" | "none" | "null", ..]) if follows_check => {
            false
        }
        (_, ["the" | "all", _, ..] | ["tests", ..]) if TESTS.has_any(after) => true,
        _ => follows_check,
    };
    // "3 passed, 2 failed", "pass on Linux and fail on Windows", "| Tests pass | Not run |".
    let is_count_of_failures =
        |it: &[&str]| it[0] != "0" && is_count(&it[0]) && it[1].starts_with("fail");
    let fails_too = after.iter().any(|word| matches!(*word, "fail" | "fails" | "failed"));
    let is_taken_back = words.windows(2).any(is_count_of_failures)
        || (fails_too && !words.contains(&"0"))
        || matches!(after, [LABEL_END, "not" | "unknown", ..]);
    // "Continue to pass" names no purpose.
    let start = start.strip_suffix(&["continue", "to"]).unwrap_or(start);
    is_of_check && !casts_doubt(start) && !is_taken_back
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
            "Build: successful (20 pages)",
            "The whole gate ran twice: 433 passed",
            "No warnings, build clean.",
            "| Step | Result |\n|---|---|\n| Tests | 207 passing |",
            "All tests pass, including the ones that were failing.",
            "The old tests continue to pass.",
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
            "I haven't verified that lint, build, and tests pass.",
            "Not verified: tests pass.",
            "Still to do: get the tests passing.",
            "Tests passing: unknown",
            "The tests pass a fake clock in.",
            "- [ ] All tests pass",
            "The tests pass on Linux and fail on Windows.",
            "| Tests pass | Not run |",
            "The null check passes for empty strings now.",
            "Search the log for \"build clean\".",
            "It ends with verification pass.",
            "If the cache is warm, the tests pass.",
            "The targets are build, clean and test.",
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
