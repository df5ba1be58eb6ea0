//! Orders to delete that are no plain imperatives: "the old builds can go", "I want them gone".

use super::work;
use crate::rules::cleanup::syntax::clause::Clause;
use crate::rules::cleanup::syntax::noun::NounKind;
use crate::rules::cleanup::{CleanupVocabulary, Words};

/// The words that turn a verb of taking into one of deleting: "throw them away".
pub const PARTICLES: [&str; 4] = ["off", "away", "out", "back"];

/// What a clause indirectly asks to have deleted, if anything.
pub fn object<'s>(clause: &Clause<'s>, vocabulary: &CleanupVocabulary) -> Option<Words<'s>> {
    let words = clause.words;
    let object =
        wanted_gone(words, vocabulary).or_else(|| taken_away(words, vocabulary)).or_else(|| {
            due_to_go(words, vocabulary).filter(|_| !work::is_ordered(clause, vocabulary))
        })?;
    (!vocabulary.denials.occurs_in(object)).then_some(object)
}

/// What is deleted as the means to an end: "tidy the box by deleting the tarballs".
pub fn means<'s>(words: Words<'s>, vocabulary: &CleanupVocabulary) -> Option<Words<'s>> {
    let goal = vocabulary.goal_verbs.strip(words)?;
    let at = goal.iter().position(|word| *word == "by")?;
    let is_software = goal[..at].iter().any(|word| NounKind::of(word, vocabulary).is_software());
    vocabulary.delete_verbs.strip(&goal[at + 1..]).filter(|_| !is_software)
}

/// "I need the rotated logs removed."
fn wanted_gone<'s>(words: Words<'s>, vocabulary: &CleanupVocabulary) -> Option<Words<'s>> {
    let wanted = vocabulary.wants.strip(words)?;
    let (object, state) = wanted.split_at(vocabulary.gone.position(wanted)?);

    // "I want the deleted files back" and "the files that I deleted" only describe them.
    let last = object.last()?;
    let rest = vocabulary.fillers.strip_all(vocabulary.gone.strip(state)?);
    let describes = !(rest.is_empty() || vocabulary.object_ends.begins(rest))
        || vocabulary.actors.has(last)
        || vocabulary.predicates.has(last);

    // "I want a script that gets the logs deleted" wants a script.
    (!describes && !vocabulary.new_things.begins(object)).then_some(object)
}

/// "Get those ISOs off my disk", "throw them away", "get me 10 GB back".
fn taken_away<'s>(words: Words<'s>, vocabulary: &CleanupVocabulary) -> Option<Words<'s>> {
    let taken = vocabulary.taking_verbs.strip(words).or(vocabulary.wants.strip(words))?;
    let at = taken.iter().position(|word| PARTICLES.contains(word))?;
    let object = &taken[..at];
    let from = &taken[at + 1..];
    let last = object.last()?;

    let is_away = match taken[at] {
        "off" => {
            (vocabulary.disk_words.occurs_in(from) || vocabulary.machines.occurs_in(from))
                && !vocabulary.destinations.occurs_in(from)
        }
        "back" => vocabulary.size_units.has(last),
        _ => vocabulary.fillers.strip_all(from).is_empty(),
    };
    (is_away && !vocabulary.new_things.begins(object)).then_some(object)
}

/// "The exports folder can go", "those need to be deleted".
fn due_to_go<'s>(words: Words<'s>, vocabulary: &CleanupVocabulary) -> Option<Words<'s>> {
    let is_going = |fate: &[&str]| match fate {
        // Not "can go in the archive".
        ["go", after @ ..] => vocabulary.fillers.strip_all(after).is_empty(),
        ["be", "empty", ..] => true,
        ["be" | "get", state @ ..] | state => vocabulary.gone.begins(state),
    };

    let at =
        (0..words.len()).find(|at| vocabulary.modals.strip(&words[*at..]).is_some_and(is_going));
    at.map(|at| &words[..at])
}
