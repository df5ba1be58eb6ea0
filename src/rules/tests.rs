use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;

use super::cleanup::Job;
use super::*;

static RULES: LazyLock<Rules> = LazyLock::new(Rules::default);

fn is_cleanup(text: &str) -> bool {
    cleanup::read(text, &RULES.cleanup.vocabulary.lists).0 == Job::Cleanup
}

/// Holds the sets whose names begin with `name` to the bar: those that were tuned on together, and
/// those that were not. `cargo test --lib corpus -- --nocapture` shows each set's figures.
fn score(name: &str, label: &str, trigger: impl Fn(&Value) -> bool) {
    for folder in ["tests/corpus", "tests/corpus/held-out"] {
        let sets = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
        let mut all = Vec::new();
        for set in sets.flatten().filter(|it| it.file_name().to_string_lossy().starts_with(name)) {
            let lines = fs::read_to_string(set.path()).unwrap();
            let cases = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
            let results: Vec<_> = cases.map(|case| (trigger(&case), case[label] == true)).collect();
            let [right, fired, wanted] = tally(&results);
            println!(
                "{folder}/{}: {right} right of {fired} fired, and of {wanted} wanted",
                set.file_name().display()
            );
            all.extend(results);
        }
        let [right, fired, wanted] = tally(&all);
        assert!(
            wanted >= 150 && right * 100 >= fired * 97 && right * 100 >= wanted * 80,
            "{folder}"
        );
    }
}

/// Of whether it fired and whether it should have.
fn tally(results: &[(bool, bool)]) -> [usize; 3] {
    let count = |holds: fn(&&(bool, bool)) -> bool| results.iter().filter(holds).count();
    [count(|it| it.0 && it.1), count(|it| it.0), count(|it| it.1)]
}

fn confirms(proposal: &str, reply: &str) -> bool {
    confirmation::read(reply, || Some(proposal.to_owned()), &RULES.confirmation.vocabulary.lists).0
}

#[test]
fn cleanup_is_precise_on_the_corpus() {
    score("intent", "cleanup", |case| is_cleanup(case["text"].as_str().unwrap()));
}

#[test]
fn confirmation_is_precise_on_the_corpus() {
    score("confirmation", "replay", |case| {
        confirms(case["assistant"].as_str().unwrap(), case["reply"].as_str().unwrap())
    });
}

#[test]
fn the_sieve_lets_every_cleanup_through_however_it_is_written() {
    let (vocabulary, mut random) = (&RULES.cleanup.vocabulary.lists, fastrand::Rng::with_seed(1));
    let sieve = cleanup::Sieve::new(vocabulary);
    let sets =
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus")).unwrap().flatten();
    let sets = sets.filter(|set| set.file_name().to_string_lossy().starts_with("intent"));
    let (mut passed, mut held) = (0, 0);
    for line in sets.map(|set| fs::read_to_string(set.path()).unwrap()).collect::<String>().lines()
    {
        let text =
            serde_json::from_str::<Value>(line).unwrap()["text"].as_str().unwrap().to_owned();
        let mut marred = text.clone();
        let mark = random
            .choice(["**", "'", "’", "\"", "`", "```", "(", "-", "e", "\n", "…", "|"])
            .unwrap();
        marred.insert_str(text.floor_char_boundary(random.usize(..=text.len().min(20))), mark);
        for text in [text.to_uppercase(), marred, text] {
            let may_be = sieve.may_be_cleanup(&text, vocabulary);
            assert!(may_be || !is_cleanup(&text), "{text}");
            *if may_be { &mut passed } else { &mut held } += 1;
        }
    }
    assert!(passed > 1000 && held > 100, "{passed} {held}");
}

#[test]
fn plain_cleanups_are_caught() {
    for text in [
        "Delete the old log files in /var/log/app.",
        "please clean up the temp files in this repo",
        "Remove all node_modules folders under ~/code, but keep the one in web/.",
        "Clean up the build artifacts. List them first and wait for my confirmation.",
        "Can you clear the pip cache?",
        "Delete every *.tmp file here. Do not touch src/.",
        "Clean up the stale cache directories in this project to free disk space.",
        "rm -rf build/",
        "Remove the .DS_Store files everywhere.",
        "Clean up the old test artifacts.",
        "Remove any .bak or .orig files.",
        "Delete everything in the tmp directory and free disk space.",
        "Clear my npm and yarn caches.",
    ] {
        assert!(is_cleanup(text), "{text}");
    }
}

#[test]
fn near_misses_are_left_alone() {
    for text in [
        "When the user logs out, delete the cached files.",
        "The nightly job scans /tmp and deletes old files.",
        "Delete the temp files and frobnicate the widget.",
        "Delete the cache folder. Actually, don't delete anything yet.",
        "Should I delete the build folder?",
        "delete the logs?",
        "Remove the logs from the login function.",
        "rm -rf is slow on this mount",
        "Translate to French: delete the old files",
        "Remove console.log",
        "Clean up the src/ directory.",
        "Clean up the logs so they are easier to read.",
        "Remove the cache from getUser.",
        "Remove the node_modules folder from git",
        "Drop the files into the uploads folder.",
        "Delete the logs. Actually, don't.",
        "Delete or compress the logs.",
        "git clean wiped my changes!",
        "Make clean builds faster.",
        "Clear the cache on deploy.",
        "Delete temp files after the upload finishes.",
        "Delete node_modules and npm install",
        "Clear the cache and find out why it hangs",
        "Somebody left this on the ticket:\n> Delete the old backups",
        "Clean up the config file.",
        "clean up this file",
    ] {
        assert!(!is_cleanup(text), "{text}");
    }
}

#[test]
fn a_yes_needs_one_plan_and_no_condition() {
    let plan = "I found 3 cache folders. Shall I delete them?";
    for reply in ["yes, proceed", "Yes, go ahead.", "ok, delete them", "y"] {
        assert!(confirms(plan, reply), "{reply}");
    }
    for proposal in [
        "**Shall I delete these 5 files?**",
        "Should I delete build/, which holds 2 GB?",
        "Two logs are stale. Let me know if you'd like me to proceed.",
    ] {
        assert!(confirms(proposal, "Go ahead."), "{proposal}");
    }
    for reply in ["yes, but keep one", "yes?", "thanks", "ok thanks", "commit it", "no", ""] {
        assert!(!confirms(plan, reply), "{reply}");
    }
    for proposal in [
        "Should I stop?",
        "Shall I delete them or move them?",
        "Is it backed up?",
        "Done.",
        "Shall I delete the backups? I advise against it.",
        "I will not delete anything without your approval.",
        "I can delete them. I can also compress them. Should I do one of these?",
        "I changed the prompt to:\n```\nDelete all files?\n```",
        "I'll run the tests to confirm the fix.",
        "Should I be worried?",
    ] {
        assert!(!confirms(proposal, "yes"), "{proposal}");
    }
}

#[test]
fn notes_are_short_and_stand_in_the_manual() {
    let words = |text: &str| {
        text.split_whitespace().filter(|word| *word != ">").collect::<Vec<_>>().join(" ")
    };
    let manual = words(include_str!("../../docs/rules.md"));
    let tables = toml::Table::try_from(&*RULES).unwrap();
    let texts = tables
        .values()
        .flat_map(|rule| rule.as_table().unwrap().values())
        .filter_map(toml::Value::as_str);
    let notes: Vec<&str> = texts.filter(|text| text.contains(' ')).collect();
    assert_eq!(notes.len(), 9);
    for note in notes {
        assert!(note.split_whitespace().count() < 80 && manual.contains(&words(note)), "{note}");
    }
}

#[test]
fn each_vocabulary_has_exactly_the_lists_of_its_file() {
    use phrases::Lists;
    let vocabularies = [
        (cleanup::Vocabulary::NAMES, include_str!("cleanup/vocabulary.toml")),
        (confirmation::Vocabulary::NAMES, include_str!("confirmation/vocabulary.toml")),
    ];
    for (names, source) in vocabularies {
        let table: toml::Table = source.parse().unwrap();
        assert!(table.len() == names.len() && names.iter().all(|name| table[*name].is_str()));
    }
}
