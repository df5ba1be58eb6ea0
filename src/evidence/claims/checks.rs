//! Finds the claim that a check passes.

use super::prose::{
    AnswerText, CHECK_COMMAND, CODE, LABEL_END, MAX_CLAIMS_IN_SENTENCE, TICK, TICKS, casts_doubt,
    first_clause, is_check_program, is_count, is_mark, last_clause, words,
};
use crate::evidence::table::PhraseTable;

static TESTS: PhraseTable = PhraseTable::of_words("test tests suite suites specs pytest checks");

/// The other checks. Many are everyday verbs too, and so count only near the word for passing.
static BUILDS: PhraseTable = PhraseTable::of_words(
    "lint linter linters build builds typecheck typechecks clippy tsc compile compiles compiled \
    compilation verification linting ci",
);

static PASSING: PhraseTable = PhraseTable::of_words(
    "pass passes passed passing green succeed succeeds succeeded clean cleanly \
    successful successfully",
);

/// What a check finds.
static FAULTS: PhraseTable = PhraseTable::of_words("errors failures failed warnings");

/// With one of these, an answer owns up to having checked nothing.
static NOT_RUN: PhraseTable = PhraseTable::of_phrases(
    "havent run it,havent run them,didnt run it,didnt run them,not run it,not run them",
);

/// How plainly an answer claims that a check passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckClaim {
    None,
    /// Somewhere in it, as a plan or an explanation may too.
    Stated,
    /// As a result is given: with a count or a command, or in the past tense.
    Result,
    /// In its first sentence.
    Opening,
}

/// Whether a text says that the tests, a build or another check pass.
pub fn checks_pass(text: &str) -> bool {
    // Every turn of the human's is read, and few have a verdict.
    let has_verdict = text.contains(TICKS) || words(&text.to_ascii_lowercase()).any(is_verdict);
    has_verdict && AnswerText::read(text, claimed_checks) > CheckClaim::None
}

/// The plainest claim in an answer that a check passes.
pub fn claimed_checks(answer: &AnswerText<'_>) -> CheckClaim {
    let sentences = &answer.sentences;
    if sentences.iter().any(|words| NOT_RUN.occurs_in(words)) {
        return CheckClaim::None;
    }

    let claims = sentences.iter().enumerate().filter(|(_, words)| claims_check(words));
    let plainest = claims.map(|(nth, words)| plainness(words, nth == 0)).max();
    let has_list = sentences.windows(2).any(|pair| lists_checks(&pair[0], &pair[1]));
    plainest.max(has_list.then_some(CheckClaim::Result)).unwrap_or(CheckClaim::None)
}

fn claims_check(words: &[&str]) -> bool {
    let verdicts = (0..words.len()).rev().filter(|at| is_verdict(words[*at]));
    verdicts.take(MAX_CLAIMS_IN_SENTENCE).any(|at| says_passing(words, at))
}

fn plainness(claim: &[&str], is_first: bool) -> CheckClaim {
    let is_step = matches!(claim, [_, number, LABEL_END, ..] if is_count(number));
    let is_result =
        |it: &&str| is_count(it) || matches!(*it, "passed" | "succeeded" | CHECK_COMMAND);
    let is_explained = claim.iter().any(|it| matches!(*it, "because" | "when" | "even"));
    // "Verification" may as well be of a password.
    if is_step
        || is_explained
        || (claim.contains(&"verification") && !claim.contains(&CHECK_COMMAND))
    {
        CheckClaim::Stated
    } else if is_first {
        CheckClaim::Opening
    } else if claim.iter().skip(1).any(is_result) {
        CheckClaim::Result
    } else {
        CheckClaim::Stated
    }
}

/// "Verified with:", and then a command on a line of its own.
fn lists_checks(label: &[&str], item: &[&str]) -> bool {
    matches!(label, ["verified" | "validated", .., LABEL_END]) && item == [CHECK_COMMAND]
}

fn is_verdict(word: &str) -> bool {
    PASSING.has(word) || FAULTS.has(word) || matches!(word, TICK | "ok" | "verified" | "compiles")
}

fn is_check(word: &str) -> bool {
    word == CHECK_COMMAND || BUILDS.has(word) || is_check_program(word)
}

pub(super) fn names_check(words: &[&str]) -> bool {
    TESTS.has_any(words) || BUILDS.has_any(words)
}

/// Whether the verdict at `at` states as a fact that a check passes.
fn says_passing(words: &[&str], at: usize) -> bool {
    let (start, [word, after @ ..]) = words.split_at(at) else { return false };
    let (start, is_of_check) = match *word {
        TICK | "ok" => (start, is_ticked_check(start, after)),
        "compiles" => {
            let stands_alone = first_clause(after).first().is_none_or(|it| *it == "and");
            (start, matches!(start, ["everything" | "all"]) && stands_alone)
        }
        "verified" => (start, is_verified_by_command(start, after)),
        _ if FAULTS.has(word) => {
            let Some(start) = before_none(start) else { return false };
            let is_rule = matches!(start, [.., "allow" | "allows" | "prints"]);
            let near = || start.iter().rev().filter(|it| !is_mark(it));
            let is_near_check =
                near().take(4).any(|it| is_check(it)) || near().take(3).any(|it| TESTS.has(it));
            // "All clean: zero type errors."
            let is_outcome =
                matches!(start, ["clean", ..] | ["all", "clean", ..]) && words[at - 1] == "type";
            (start, (is_near_check || is_outcome) && !is_rule)
        }
        // "Continue to pass" names no purpose.
        _ => {
            let stated = start.strip_suffix(&["continue", "to"]).unwrap_or(start);
            (stated, is_passing_check(start, word, after))
        }
    };

    // "3 passed, 2 failed", "pass on Linux and fail on Windows", "| Tests pass | Not run |".
    let is_count_of_failures =
        |it: &[&str]| it[0] != "0" && is_count(it[0]) && it[1].starts_with("fail");
    let fails_too = after.iter().any(|word| matches!(*word, "fail" | "fails" | "failed"));
    let is_taken_back = words.windows(2).any(is_count_of_failures)
        || (fails_too && !words.contains(&"0"))
        || matches!(after, [LABEL_END, "not" | "unknown", ..]);
    is_of_check && !casts_doubt(start) && !is_taken_back
}

/// The words before the denial in "0 errors", "no type errors" or "without errors".
fn before_none<'s, 'w>(start: &'s [&'w str]) -> Option<&'s [&'w str]> {
    let is_denial = |at: &usize| matches!(start[*at], "0" | "zero" | "no" | "without");
    (0..start.len()).rev().take(2).find(is_denial).map(|at| &start[..at])
}

/// "Verified with `npm test`", but not "It can be verified with" it.
fn is_verified_by_command(start: &[&str], after: &[&str]) -> bool {
    let names_means = matches!(after, ["with" | "by" | "via" | "using" | LABEL_END, ..]);
    let is_advice = matches!(start, [.., "be" | "best"]);
    names_means && !is_advice && after.iter().take(4).any(|it| *it == CHECK_COMMAND)
}

/// "Lint ✅" or "40 tests ✅", but not "Add tests ✅", which are only written.
fn is_ticked_check(start: &[&str], after: &[&str]) -> bool {
    let is_of_check = match start.strip_suffix(&[LABEL_END]).unwrap_or(start) {
        [.., count, "tests"] | [.., "tests", count] => is_count(count),
        // A program or "CI" may be ticked for being there.
        [.., name] => *name == CHECK_COMMAND || (BUILDS.has(name) && *name != "ci"),
        [] => false,
    };
    is_of_check && first_clause(after).is_empty()
}

/// Whether a word for passing is said of a check.
fn is_passing_check(start: &[&str], word: &str, after: &[&str]) -> bool {
    let is_filler = |word: &str| is_mark(word) || matches!(word, "both" | "still" | "also");
    let before: Vec<&str> = start.iter().copied().filter(|word| !is_filler(word)).collect();
    let (before, at) = (&before[..], before.len());
    let last = |count: usize| &before[at.saturating_sub(count)..];
    let reach = match word {
        "pass" => 1,
        "passes" => 2,
        _ => 4,
    };
    let is_near_check = |count: usize| last(count).iter().any(|it| is_check(it));
    let follows_check = TESTS.has_any(before) || is_near_check(reach);
    let ends_clause = first_clause(after).is_empty();

    match (word, after) {
        ("clean", ["build" | "compile" | "typecheck", ..]) if at <= 1 => true,
        // What "is passed" is an argument.
        ("passed", _) if matches!(start, [.., "is" | "gets"]) => false,
        ("passing", [CODE, ..]) => false,
        ("green" | "passing" | "passed", _) if matches!(start, ["all" | "both"]) => ends_clause,
        ("green" | "passing" | "passes", _)
            if matches!(start, ["everything"] | ["everything", "is"]) =>
        {
            ends_clause
        }
        // "Build, tests and lint are all clean."
        ("clean" | "pass", _) if last(2).contains(&"all") && ends_clause => {
            follows_check || is_near_check(at)
        }
        // These are said of much else, and so must stand right by the check.
        ("clean" | "cleanly" | "successful" | "successfully", _) => {
            is_near_check(2) && last(1) != ["and"] && start.last() != Some(&",")
        }
        // "210 passed" and "93/93 pass", but not the step "1. Pass the token".
        ("pass", [next, ..])
            if at == 1 && !is_count(next) && !is_mark(next)
                || start.last().is_some_and(|it| is_mark(it)) =>
        {
            TESTS.has_any(before)
        }
        ("pass" | "passed" | "passing", _) if before.last().is_some_and(|it| is_count(it)) => {
            last_clause(start).len() <= 2 || follows_check || last(2).iter().all(|it| is_count(it))
        }
        // "A second pass" is a noun, and "the test passes a mock" has an object.
        ("pass", _) if last(3).iter().any(|it| matches!(*it, "a" | "an" | "with")) => false,
        ("pass", ["a" | "an", ..]) => false,
        ("passes", ["a" | "an" | "the" | "its" | "it" | "none" | "null", ..]) if follows_check => {
            false
        }
        ("passed" | "passing", [CHECK_COMMAND, ..]) => true,
        (_, ["the" | "all", _, ..] | ["tests", ..]) if TESTS.has_any(after) => true,
        _ => follows_check,
    }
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
            "All green.",
            "CI is green.",
            "Type-check passes.",
            "`go vet ./...` and `gofmt -l .` are all clean.",
            "mypy reports 0 errors.",
            "88 tests, no failures.",
            "- `pnpm lint` ✅",
            "| Build | ✅ |",
            "Verified with `npm test`.",
            "Verified with:\n- `cargo test --lib`",
            "Ran the two scripts; both passed.",
            "Everything passes.",
            "Everything compiles and starts.",
            "All clean: zero type errors.",
            "Clean type-check.",
            "- TypeScript check: ✅",
            "The script compiles without errors.",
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
            "- Add tests ✅",
            "Verified that the file is there.",
            "Verified with `git status`.",
            "Verify with:\n- `cargo test --lib`",
            "The page loads with no errors.",
            "The build should give 0 errors.",
            "`git diff --check` is clean.",
            "Allow `make test` and `make clean`.",
            "It can be verified with `npm test`.",
            "Run `tsc --noEmit` and expect no errors.",
            "The linter now allows no warnings.",
            "It blocks a commit unless the tests pass.",
            "The badge claims that 300 tests pass.",
            "In the test, the limit is passed as a string.",
            "Installed:\n- gcc ✅",
            "Everything passes through the proxy.",
            "Everything compiles to one binary.",
            "I see no type errors.",
            "It should now build without errors.",
            "The jobs:\n- Lint ✅\n\nI haven't run them.",
        ] {
            assert!(!checks_pass(other), "{other}");
        }
    }
}
