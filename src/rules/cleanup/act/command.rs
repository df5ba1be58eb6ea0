//! Recognises shell commands that do nothing but delete files.

use crate::rules::cleanup::{CleanupVocabulary, Words};

pub fn is_cleanup(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let is_move = |command: &&[&str]| matches!(command, ["cd", _]);
    let mut commands = words.split(|word| *word == "&&").skip_while(is_move).peekable();
    commands.peek().is_some()
        && commands.all(|command| {
            is_single_cleanup(command.strip_prefix(&["sudo"]).unwrap_or(command), vocabulary)
        })
}

fn is_single_cleanup(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let CleanupVocabulary { unsafe_arguments, predicates, later, .. } = vocabulary;
    let arguments = of_deleting_command(words, vocabulary)
        .or_else(|| of_cleaning_subcommand(words, vocabulary))
        .or_else(|| of_deleting_search(words, vocabulary));

    // "Rm -rf is slow on this mount" only speaks of a command.
    arguments.is_some_and(|arguments| {
        !is_bare_prose(arguments, vocabulary)
            && ![unsafe_arguments, predicates, later].iter().any(|list| list.occurs_in(arguments))
    })
}

/// The arguments of "rm -rf dist". In "rm the logs", the word is a verb like any other.
fn of_deleting_command<'s>(words: Words<'s>, vocabulary: &CleanupVocabulary) -> Option<Words<'s>> {
    let arguments = vocabulary.cleanup_commands.strip(words)?;
    let has_flag = arguments.first().is_some_and(|word| word.starts_with(['-', '/', '~', '*']));
    (has_flag || !vocabulary.delete_verbs.begins(words)).then_some(arguments)
}

/// The arguments of "docker image prune -a": a tool, perhaps its store, and a word for cleaning.
/// What an unknown tool cleans may as well be code.
fn of_cleaning_subcommand<'s>(
    words: Words<'s>,
    vocabulary: &CleanupVocabulary,
) -> Option<Words<'s>> {
    let subcommand = vocabulary.tool_stores.strip_all(vocabulary.tools.strip(words)?);
    let arguments = vocabulary.cleaning_subcommands.strip(subcommand)?;

    // "Mvn clean install" goes on to build, and "go clean up the tests" is English.
    let goes_on = vocabulary.work_verbs.begins(arguments)
        || vocabulary.articles.begins(arguments)
        || arguments.starts_with(&["up"]);
    (!goes_on).then_some(arguments)
}

/// The arguments of "find . -name *.pyc -delete".
fn of_deleting_search<'s>(words: Words<'s>, vocabulary: &CleanupVocabulary) -> Option<Words<'s>> {
    let arguments = vocabulary.search_commands.strip(words)?;
    let deletes = vocabulary.deleting_arguments.occurs_in(arguments)
        || arguments.iter().any(|word| word.starts_with("--vacuum"));
    deletes.then_some(arguments)
}

/// Whether the arguments begin with two plain words, as prose does.
fn is_bare_prose(arguments: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let is_plain = |word: &&&str| {
        word.bytes().all(|byte| byte.is_ascii_lowercase())
            && !vocabulary.fillers.has(word)
            && !vocabulary.object_ends.has(word)
    };
    arguments.iter().take_while(is_plain).count() >= 2
}
