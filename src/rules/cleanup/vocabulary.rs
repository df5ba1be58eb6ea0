//! The lists in `vocabulary.toml`, which says what each is for.

use crate::rules::phrases::vocabulary;
use crate::rules::spelling;

vocabulary! {
    /// The word lists of the cleanup trigger.
    CleanupVocabulary from include_str!("vocabulary.toml");
    delete_verbs, tidy_verbs, lone_nouns, taking_verbs, goal_verbs, run_verbs, go_aheads,
    sparing_verbs, harmless_verbs, work_verbs, inquiries, reporting_verbs, reports, requests,
    softeners, lead_ins, tight_joins, loose_joins, negations, everything, denials, conditions,
    people, actors, questions, doubts, later, openers, retractions, troubles, work_participles,
    wants, new_things, modals, gone, demands, articles, determiners, subjects, predicates,
    exceptions, portions, object_ends, place_words, destinations, purposes, fillers, pronouns,
    adjectives, contents, relatives, complaints, containing, sources, origins, often_mistyped,
    file_nouns, store_nouns, media_nouns, other_nouns, documents, false_friends, source_names,
    source_extensions, file_extensions, junk_names, folder_names, junk_words, disk_words,
    size_units, file_makers, neutral_places, vague_nouns, machines, drives, source_folders,
    cleanup_commands, tools, tool_stores, cleaning_subcommands, search_commands, deleting_arguments,
    unsafe_arguments, output_marks, programs, plan_steps, promises, deletion_nouns, asides, labels,
    headlines, advice, compounds, code_work, build_commands, other_jobs,
}

impl CleanupVocabulary {
    /// The word with any typo corrected.
    pub(super) fn corrected<'w>(&'w self, word: &'w str) -> &'w str {
        let known = [
            &self.work_verbs,
            &self.file_nouns,
            &self.junk_names,
            &self.other_nouns,
            &self.predicates,
        ];
        spelling::corrected(word, &self.often_mistyped, |word| {
            known.iter().any(|list| list.has(word))
        })
    }
}
