//! The lists in `vocabulary.toml`, which says what each is for.

use crate::rules::phrases::vocabulary;

vocabulary! {
    include_str!("vocabulary.toml");
    yeses, foreign_yeses, directives, nods, verdicts, thanks, sign_offs, fillers, emoticons,
    joiners, sequels, narrowers, references, wholes, supports, commentaries, recollections, units,
    subjects, scopes, negations, hedges, cautions, refusals, conditions, limits, delays, doubts,
    additions, sarcasms, often_mistyped, lookalikes, output_labels, executions, deletions,
    deletion_forms, actions, auxiliaries, object_openers, verb_marks, articles, offers,
    elliptic_offers, passive_offers, participles, resumptions, wishes, bare_asks, approval_asks,
    ask_fillers, plan_names, second_person, question_words, rhetorical, open_offers, intents,
    reports, requests_for_leave, invitations, solicitations, leave_names, hearsay, errands,
    alternatives, idle_alternatives, possibilities, further_offers, misgivings, adverbs, waits,
    inactions, look_like_inactions, halts, running_things, sparings, enumerations, english,
    foreign_choices, foreign_question_words, options, picks, deferrals, checks, corrections, plurals, first_person,
    general_verbs,
}
