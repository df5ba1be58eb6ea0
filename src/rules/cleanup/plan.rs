//! Reads an assistant's plan, by taking what it offers as orders.

use super::signals::OTHER_WORK;
use super::target::{DeletionTarget, TextContext};
use super::{CleanupVocabulary, reader};
use crate::rules::sentences::{Sentence, fold, sentences};
use crate::text::end_of;

/// Of a longer plan, only this much of its end is read.
const MAX_PLAN_LEN: usize = 16_000;

/// A plan makes its offer in its closing sentences.
const CLOSING_SENTENCES: usize = 3;

/// Whether the plan speaks of files and of deleting, apart from what it promises to spare.
pub fn speaks_of_deleting_files(text: &str, vocabulary: &CleanupVocabulary) -> bool {
    // Fences are opened, because the files or the command are often listed in one.
    let folded = fold(&text.replace("```", "\n"));
    let plan = sentences(end_of(&folded, MAX_PLAN_LEN));
    let mut said = plan.iter().map(|sentence| vocabulary.promises.before(&sentence.words));

    let deletions = [&vocabulary.delete_verbs, &vocabulary.deletion_nouns];
    said.clone().any(|words| deletions.iter().any(|list| list.occurs_in(words)))
        && said.any(|it| TextContext::default().topic_of(it, vocabulary) == DeletionTarget::Files)
}

/// Whether a plan's closing sentences, or the `actions` that it offers, are work that is no cleanup.
pub fn offers_other_work(text: &str, actions: &str, vocabulary: &CleanupVocabulary) -> bool {
    let folded = fold(text);
    let mut plan = sentences(end_of(&folded, MAX_PLAN_LEN));
    plan.drain(..plan.len().saturating_sub(CLOSING_SENTENCES));
    plan.retain(|sentence| !sentence.is_question);
    plan.extend(sentences(actions));
    for Sentence { words, .. } in &mut plan {
        words.retain(|word| !vocabulary.plan_steps.has(word));
        // "Tell me when to upload it" offers to upload.
        let infinitive =
            words.windows(2).position(|it| it[0] == "to" && vocabulary.work_verbs.has(it[1]));
        words.drain(..infinitive.map_or(0, |at| at + 1));
    }
    reader::signals(&plan, TextContext::of(actions, vocabulary), vocabulary).has(OTHER_WORK)
}
