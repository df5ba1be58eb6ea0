//! The lists in `vocabulary.toml`, which says what each is for.

use crate::rules::phrases::vocabulary;

vocabulary! {
    include_str!("vocabulary.toml");
    delete_verbs, tidy_verbs, lone_nouns, taking_verbs, goal_verbs, run_verbs, go_aheads,
    sparing_verbs, harmless_verbs, work_verbs, harmless_means, inquiries, reporting_verbs, reports,
    requests, softeners, lead_ins, tight_joins, loose_joins, negations, everything, denials,
    conditions, people, actors, questions, doubts, later, musings, openers, retractions, troubles,
    work_participles, wants, new_things, cleanup_wishes, modals, gone, demands, articles,
    determiners, subjects, predicates, exceptions, portions, object_ends, place_words, destinations,
    purposes, fillers, pronouns, adjectives, contents, relatives, complaints, containing, sources,
    origins, file_nouns, store_nouns, media_nouns, other_nouns, documents, false_friends,
    source_names, source_extensions, file_extensions, junk_names, folder_names, junk_words,
    disk_words, size_units, file_makers, neutral_places, vague_nouns, machines, drives,
    source_folders, cleanup_commands, tools, tool_stores, cleaning_subcommands, search_commands,
    deleting_arguments, unsafe_arguments, output_marks, programs, plan_steps, offer_words, promises,
    deletion_nouns,
}

/// The words whose misspellings are mended. No list, because a list cannot be walked through.
#[rustfmt::skip]
pub const OFTEN_MISTYPED: &[&str] = &[
    "after", "anything", "archives", "artifacts", "backups", "build", "cache", "caches",
    "checkpoints", "clean", "clear", "containers", "create", "delete", "deleted", "directories",
    "directory", "docker", "done", "downloads", "duplicate", "empty", "erase", "every",
    "everything", "files", "folder", "folders", "function", "images", "implement", "install",
    "installers", "just", "nuke", "only", "please", "prune", "purge", "recordings", "refactor",
    "remove", "removed", "rename", "rid", "rotated", "screenshots", "script", "should", "space",
    "temp", "temporary", "that", "the", "them", "these", "those", "trash", "under", "unused",
    "update", "volumes", "wipe", "write",
];
