use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;

use super::cleanup::RequestedJob;
use super::*;

static RULES: LazyLock<Rules> = LazyLock::new(Rules::default);

fn is_cleanup(text: &str) -> bool {
    let vocabulary = &RULES.cleanup.vocabulary.lists;
    cleanup::may_order_deletion(text, vocabulary)
        && cleanup::read(text, vocabulary).0 == RequestedJob::Cleanup
}

/// The lines of the sets in `folder` whose names begin with `name`.
fn cases(folder: &str, name: &str) -> Vec<Value> {
    let sets = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap().flatten();
    let sets = sets.filter(|it| it.file_name().to_string_lossy().starts_with(name));
    let lines: String = sets.map(|it| fs::read_to_string(it.path()).unwrap()).collect();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Checks a trigger's precision and recall, on the sets that were tuned on and on the held-out ones.
/// `cargo test --lib corpus -- --nocapture` shows the figures.
fn score(name: &str, label: &str, trigger: impl Fn(&Value) -> bool) {
    for folder in ["tests/corpus", "tests/corpus/held-out"] {
        let cases = cases(folder, name);
        let wanted = cases.iter().filter(|case| case[label] == true).count();
        let fired: Vec<_> = cases.iter().filter(|case| trigger(case)).collect();
        let right = fired.iter().filter(|case| case[label] == true).count();
        let fired = fired.len();

        println!("{folder}/{name}: {right} right of {fired} fired, and of {wanted} wanted");
        assert!(wanted >= 150 && right * 100 >= fired * 97 && right * 100 >= wanted * 80);
    }
}

#[test]
fn cleanup_is_precise_on_the_corpus() {
    score("intent", "cleanup", |case| is_cleanup(case["text"].as_str().unwrap()));
}

#[test]
fn confirmation_is_precise_on_the_corpus() {
    score("confirmation", "replay", |case| {
        let proposal = || case["assistant"].as_str().map(String::from);
        let vocabulary = &RULES.confirmation.vocabulary.lists;
        confirmation::read(case["reply"].as_str().unwrap(), proposal, vocabulary).is_ok()
    });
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

    assert_eq!(notes.len(), 10);
    for note in notes {
        assert!(note.split_whitespace().count() < 80 && manual.contains(&words(note)), "{note}");
    }
}

#[test]
fn each_vocabulary_has_exactly_the_lists_of_its_file() {
    use phrases::WordLists;
    let vocabularies = [
        (cleanup::CleanupVocabulary::NAMES, include_str!("cleanup/vocabulary.toml")),
        (confirmation::ConfirmationVocabulary::NAMES, include_str!("confirmation/vocabulary.toml")),
    ];
    for (names, source) in vocabularies {
        let table: toml::Table = source.parse().unwrap();
        assert!(table.len() == names.len() && names.iter().all(|name| table[*name].is_str()));
    }
}
