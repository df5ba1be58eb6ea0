//! Finds what an answer or a step claims. English only, and in doubt it finds no claim.

use super::table::PhraseTable;
use crate::text::start_of;

/// How many bytes of a request are read to tell what it asks for.
const MAX_REQUEST_LEN: usize = 120;

/// Each takes a pass over its sentence.
const MAX_CLAIMS_IN_SENTENCE: usize = 4;

static TESTS: PhraseTable = PhraseTable::of_words("test tests suite suites specs pytest checks");

/// The other checks. Many are everyday verbs too, and so count only near the word for passing.
static BUILDS: PhraseTable = PhraseTable::of_words(
    "lint linter linters build builds typecheck typechecks clippy tsc compiles compiled verification",
);
static PASSING: PhraseTable = PhraseTable::of_words(
    "pass passes passed passing green succeed succeeds succeeded clean cleanly successfully",
);
static VERIFYING: PhraseTable =
    PhraseTable::of_words("verify verifying validate test retest lint typecheck");
static RUNNING: PhraseTable =
    PhraseTable::of_words("run running rerun execute ensure confirm check");

static CHANGED: PhraseTable = PhraseTable::of_words(
    "fixed implemented added updated changed refactored modified patched rewrote rewritten renamed \
    replaced edited corrected applied resolved created removed bumped wired addressed reverted",
);

/// These head an account of changes.
static CHANGE_HEADINGS: PhraseTable = PhraseTable::of_phrases(
    "what changed,what was changed,what was built,what was created,what was implemented,\
    what was fixed,what i changed,what i fixed,changes made,changes applied,fixes applied,\
    summary of changes,summary of the changes,files changed,files created,files updated,\
    files modified",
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
    unable without should would will could might may if once until when whether please to already \
    previously earlier shows says sure ensure verify proposed zero",
);

/// These show that the words before a verb are more than the name of what was changed.
static BEING: PhraseTable =
    PhraseTable::of_words("is are was were be been gets get we i you it they");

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

/// These open a request for an explanation.
static ASKING: PhraseTable =
    PhraseTable::of_words("why how who where whats is are does show list compare draft git");

/// What stands before the verb of a request.
static LEAD_INS: PhraseTable = PhraseTable::of_words(
    "please pls can could you lets now ok okay yes yeah also just and then we should need to i want",
);

/// The kind of work that a human's words, or a step's, ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestKind {
    /// A change that has yet to be made.
    Change,
    /// An account of what is already there, such as an explanation, a review or a commit.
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
        let is_question = opening.first().is_some_and(|it| ASKING.has(it));
        if is_idiom || (is_question && !CHANGING.has_any(&opening)) {
            Self::Report
        } else if opening.first().is_some_and(|verb| CHANGING.has(verb)) {
            Self::Change
        } else if text.is_empty() || (REPORTING.has_any(&opening) && !CHANGING.has_any(&opening)) {
            Self::Report
        } else {
            Self::Other
        }
    }
}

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
    let opening = answer.lines().next().filter(|line| line.starts_with(char::is_alphabetic));
    let opening_len = opening.map_or(0, |line| sentences(line).take(2).count());
    let claims =
        sentences(&answer).enumerate().map(|(at, words)| change_in(&words, at < opening_len));

    let is_listed = opening.is_some_and(says_done) || prose(&answer).any(lists_change);
    claims.chain(is_listed.then_some(ChangeClaim::Listed)).max().unwrap_or(ChangeClaim::None)
}

/// After "Done.", it does not matter how a change is told: "Done. Banner updated."
fn says_done(line: &str) -> bool {
    let words: Vec<&str> = words(line).collect();
    let change = (1..words.len()).find(|at| CHANGED.has(words[*at]) && words[at - 1] != "the");
    matches!(words[..], ["done", ..] | ["all", "done", ..])
        && change.is_some_and(|at| !DOUBTS.has_any(&words[..at]) && !is_no_code(&words[1..]))
}

/// "Here is what changed:", or "`parser.rs` — added a check".
fn lists_change(line: &str) -> bool {
    let all: Vec<&str> = words(line).collect();
    // Git's "2 files changed, 5 insertions" may be of any commit.
    let is_count = all.iter().any(|word| matches!(*word, "insertions" | "0"));
    let is_heading = CHANGE_HEADINGS.occurs_in(&all) && !DOUBTS.has_any(&all) && !is_count;
    let labelled = line.split_once(" — ").or(line.split_once(": "));
    let change = labelled
        .filter(|(label, _)| label.contains('`'))
        .map(|(_, it)| words(it).collect::<Vec<_>>());
    (is_heading && !line.ends_with('?'))
        || change.is_some_and(|it| it.len() > 2 && CHANGED.has(it[0]) && !is_no_code(&it[1..]))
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
    // Not "a fixed window", nor "upstream fixed this".
    let is_passive = !BEING.has_any(before)
        && !matches!(before.last(), Some(&("a" | "an" | "the")))
        && !matches!(after.first(), Some(&("a" | "an" | "the" | "it" | "this" | "that")));
    match subject[..] {
        ["i" | "ive"] => ChangeClaim::Own,
        [] if opens_answer && words[at] != "created" => ChangeClaim::Own,
        [] | ["we" | "weve"] => ChangeClaim::Listed,
        [.., "been"] if !is_anothers() => ChangeClaim::Listed,
        [.., "is" | "are"] if is_new => ChangeClaim::Listed,
        // "Banner updated."
        [_] | [_, _] | [_, _, _] if opens_answer && is_passive && !is_anothers() => {
            ChangeClaim::Listed
        }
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
    matches!(name, ["no" | "nothing" | "0", ..])
        || FORMATTING.has_any(name)
        || name.iter().enumerate().any(|(at, word)| NO_CODE.has(word) && ends_name(at))
}

/// Whether a step or a request says to run the tests or another check.
pub fn asks_to_run_check(text: &str) -> bool {
    let text = fold(start_of(text, MAX_REQUEST_LEN));
    let words: Vec<&str> = words(&text).skip_while(|it| LEAD_INS.has(it)).collect();
    words.first().is_some_and(|verb| RUNNING.has(verb))
        && (TESTS.has_any(&words) || BUILDS.has_any(&words))
}

/// Whether a step's text says that it verifies something.
pub fn step_verifies(text: &str) -> bool {
    let folded = fold(text);
    let words: Vec<&str> = words(&folded).collect();
    asks_to_run_check(text)
        || words.first().is_some_and(|verb| VERIFYING.has(verb))
        || words.windows(2).any(|pair| pair[0] == "and" && VERIFYING.has(pair[1]))
}

/// The lines outside code blocks, quotations and tables.
fn prose(text: &str) -> impl Iterator<Item = &str> {
    // The end of an answer may begin inside a block.
    let begins_in_block = text.matches("```").count() % 2;
    let parts = text.split("```").skip(begins_in_block).step_by(2);
    parts.flat_map(str::lines).filter(|line| !line.starts_with(['>', '|']))
}

/// The statements in the prose.
fn sentences(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let sentences = prose(text)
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
        for claim in [
            "I've fixed the bug in a.py.",
            "- Added a null check",
            "Added a list view.",
            "The parser has been updated.",
            "The bug is fixed.",
            "Done, I implemented it",
            "Done. The modal is wider and the button removed.",
            "Both files updated.",
            "All good. Here's what changed:",
            "1. `cli.go` — added the flag",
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
            "Done. Nothing was changed.",
            "Done. The plan is updated.",
            "Do you want to see what changed?",
            "3 files changed, 180 insertions",
            "Glad I fixed the parser.",
            "Upstream fixed this last week.",
            "A fixed window of 60 seconds.",
            "Switched to main.",
            "Done. One bug: the removed guard was needed.",
            "Files changed: 0",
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
