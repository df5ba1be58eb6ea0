//! Recognises a request for work that is no cleanup.

use crate::rules::cleanup::CleanupVocabulary;
use crate::rules::cleanup::syntax::clause::{Clause, ClauseLink};
use crate::rules::cleanup::syntax::noun::NounKind;

/// Whether a clause opens with a known verb of work, or with any word that stands where a verb
/// would: "frobnicate the widget".
pub fn is_ordered(clause: &Clause<'_>, vocabulary: &CleanupVocabulary) -> bool {
    let Some(object) = vocabulary.work_verbs.strip(clause.words) else {
        return is_unknown_order(clause.words, vocabulary);
    };
    if clause.is_addressed || vocabulary.determiners.begins(object) {
        return true;
    }

    // Many verbs are nouns too: "build dirs", "test runs are slow", "Update:".
    let is_label = object.is_empty() && clause.ends_in_pause && clause.link != ClauseLink::Tight;
    let subject = vocabulary.object_ends.before(object);
    !is_label && !names_files(clause.words, vocabulary) && !vocabulary.predicates.occurs_in(subject)
}

/// Whether an order follows a condition without a comma: "when done build the page".
pub fn follows_condition(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    words.windows(3).any(|words| {
        let is_told = words[0] == "to" || vocabulary.subjects.has(words[0]);
        !is_told && vocabulary.work_verbs.has(words[1]) && vocabulary.articles.has(words[2])
    })
}

/// Whether a deletion's object brings in work: "or compress", "by moving them", "&& make".
pub fn is_mixed_in(object: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let is_means = |pair: &[&str]| {
        pair[0] == "by"
            && pair[1].ends_with("ing")
            && pair[1] != "running"
            && !vocabulary.delete_verbs.has(pair[1])
    };
    object.first() == Some(&"or") || object.contains(&"&&") || object.windows(2).any(is_means)
}

/// Whether what looks like a verb only says which files are meant: "build output".
pub fn names_files(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    vocabulary.junk_words.begins(words)
        && words.get(1).is_some_and(|word| NounKind::of(word, vocabulary).may_be_files())
}

fn is_unknown_order(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let [verb, object @ ..] = words else { return false };
    let CleanupVocabulary { subjects, determiners, object_ends, predicates, fillers, .. } =
        vocabulary;
    let may_be_verb = verb.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
        && !["ed", "ing", "ly", "s"].iter().any(|ending| verb.ends_with(ending))
        && ![subjects, determiners, object_ends, predicates, fillers].iter().any(|it| it.has(verb))
        && NounKind::of(verb, vocabulary) == NounKind::Unknown;
    may_be_verb && vocabulary.articles.begins(object) && !predicates.occurs_in(object)
}

/// Whether work is asked for indirectly: "I need a script", "I want the blog ported", "the exporter
/// should stream its rows".
pub fn is_requested_indirectly(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let CleanupVocabulary { work_verbs, delete_verbs, harmless_verbs, reports, .. } = vocabulary;
    let is_work = |wanted: &[&str]| {
        let head = vocabulary.object_ends.before(wanted).last();
        let is_part = head.is_some_and(|it| reports.has(it) || delete_verbs.has(it));
        (vocabulary.new_things.begins(wanted) && !is_part)
            || wanted.iter().skip(1).any(|word| is_inflected_work(word, vocabulary))
    };
    let is_behaviour = |demand: &[&str]| {
        let is_verb = [work_verbs, delete_verbs, harmless_verbs].iter().any(|it| it.begins(demand));
        is_work(demand) || (is_verb && demand[0] != "be")
    };
    // "That should free enough" only hopes.
    let subject = vocabulary.demands.before(words);
    let hopes = matches!(subject, [.., "that" | "which" | "this" | "you"])
        || vocabulary.denials.begins(words);
    vocabulary.wants.strip(words).is_some_and(is_work)
        || (!hopes && vocabulary.demands.after(words).is_some_and(is_behaviour))
}

/// "Ported", "updating", "rewritten".
fn is_inflected_work(word: &str, vocabulary: &CleanupVocabulary) -> bool {
    let stem = word.strip_suffix("ed").or(word.strip_suffix("ing"));
    let is_verb =
        |stem: &str| [stem, &format!("{stem}e")].iter().any(|it| vocabulary.work_verbs.has(it));
    stem.is_some_and(is_verb) || vocabulary.work_participles.has(word)
}
