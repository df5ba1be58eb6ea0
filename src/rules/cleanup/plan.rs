//! Reads an assistant's plan, which proposes where a human's text orders.

use super::act::{command, work};
use super::syntax::clause::{clauses, is_join};
use super::target::{DeletionTarget, TextContext};
use super::{CleanupVocabulary, Words};
use crate::rules::sentences::{Sentence, fold, sentences};
use crate::text::end_of;

/// Of a longer plan, only this much of its end is read.
const MAX_PLAN_LEN: usize = 16_000;

/// A plan makes its offer in its closing sentences.
const CLOSING_SENTENCES: usize = 3;

/// A verb and what it is aimed at take no more words than these.
const MAX_PHRASE_LEN: usize = 12;

/// Whether the plan proposes deleting files.
pub fn speaks_of_deleting_files(text: &str, vocabulary: &CleanupVocabulary) -> bool {
    // Fences are opened, because the files or the command are often listed in one.
    let folded = fold(&text.replace("```", "\n"));
    let plan = sentences(end_of(&folded, MAX_PLAN_LEN));
    let names_files = plan
        .iter()
        .any(|it| TextContext::default().topic_of(&it.words, vocabulary) == DeletionTarget::Files);

    let mut phrases = plan.iter().flat_map(|sentence| proposed_phrases(sentence, vocabulary));
    phrases.any(|phrase| match deletion(phrase, vocabulary) {
        Some(DeletionTarget::Files) => true,
        Some(DeletionTarget::Unknown) if names_files => true,
        _ => begins_with_cleanup_command(phrase, vocabulary),
    })
}

/// Whether the closing sentences offer work that is no cleanup.
pub fn offers_other_work(text: &str, vocabulary: &CleanupVocabulary) -> bool {
    let folded = fold(text);
    let plan = sentences(end_of(&folded, MAX_PLAN_LEN));
    let topic = last_topic(&plan, vocabulary);

    let is_other_job = |phrase: &[&str]| {
        let target = deletion(phrase, vocabulary)
            .map(|it| if it == DeletionTarget::Unknown { topic } else { it });
        vocabulary.offer_words.strip(phrase).is_some_and(|offer| is_other_work(offer, vocabulary))
            || target == Some(DeletionTarget::Other)
    };

    plan.iter().rev().take(CLOSING_SENTENCES).any(|sentence| {
        proposed_phrases(sentence, vocabulary).any(is_other_job)
            || is_step_of_work(sentence, vocabulary)
    })
}

/// What "it" in a closing offer would mean, ignoring what the plan promises to spare.
fn last_topic(plan: &[Sentence<'_>], vocabulary: &CleanupVocabulary) -> DeletionTarget {
    let mut topics = plan.iter().rev().take(CLOSING_SENTENCES).map(|Sentence { words, .. }| {
        TextContext::default().topic_of(vocabulary.promises.before(words), vocabulary)
    });
    topics.find(|topic| *topic != DeletionTarget::Unknown).unwrap_or_default()
}

/// Whether a sentence is a step of other work. Steps are written as orders: "2. Add a retention rule".
fn is_step_of_work(sentence: &Sentence<'_>, vocabulary: &CleanupVocabulary) -> bool {
    clauses(&sentence.words, vocabulary).first().is_some_and(|clause| {
        work::is_ordered(clause, vocabulary) && is_other_work(clause.words, vocabulary)
    })
}

fn is_other_work(offer: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let CleanupVocabulary { delete_verbs, harmless_verbs, plan_steps, work_verbs, .. } = vocabulary;
    if [delete_verbs, harmless_verbs, plan_steps].iter().any(|verbs| verbs.begins(offer)) {
        return false;
    }
    match vocabulary.run_verbs.strip(offer) {
        Some(program) => is_other_program(program, vocabulary),
        None => work_verbs.begins(offer) && !work::names_files(offer, vocabulary),
    }
}

/// "The tests", but not "it", "the cleanup" or `rm -rf dist`.
fn is_other_program(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    let CleanupVocabulary { delete_verbs, deletion_nouns, harmless_verbs, plan_steps, .. } =
        vocabulary;
    let name = vocabulary.object_ends.before(words);
    let is_named = |word: &&str| {
        !is_join(word, vocabulary)
            && !vocabulary.pronouns.has(word)
            && !vocabulary.fillers.has(word)
    };

    name.iter().any(is_named)
        && !begins_with_cleanup_command(words, vocabulary)
        && ![delete_verbs, deletion_nouns, harmless_verbs, plan_steps]
            .iter()
            .any(|it| it.occurs_in(name))
}

/// What is deleted, if `words` begin with a word for deleting.
fn deletion(words: &[&str], vocabulary: &CleanupVocabulary) -> Option<DeletionTarget> {
    let object = vocabulary.delete_verbs.strip(words).or(vocabulary.deletion_nouns.strip(words))?;
    let clause = clauses(object, vocabulary).into_iter().next();
    Some(clause.map_or(DeletionTarget::Unknown, |it| {
        DeletionTarget::of(it.words, TextContext::default(), vocabulary)
    }))
}

/// Whether any prefix of `words` is a cleanup command, since prose may go on after one.
fn begins_with_cleanup_command(words: &[&str], vocabulary: &CleanupVocabulary) -> bool {
    (1..=words.len().min(MAX_PHRASE_LEN)).any(|len| command::is_cleanup(&words[..len], vocabulary))
}

/// A phrase from each word of a sentence on, except where a clause tells what will be spared.
fn proposed_phrases<'s>(
    sentence: &'s Sentence<'_>,
    vocabulary: &'s CleanupVocabulary,
) -> impl Iterator<Item = Words<'s>> {
    sentence.words.chunk_by(|_, next| !is_join(next, vocabulary)).flat_map(|clause| {
        let end = vocabulary.promises.before(clause).len();
        (0..end).map(move |at| &clause[at..end.min(at + MAX_PHRASE_LEN)])
    })
}
