//! The lists in `vocabulary.toml`, which says what each is for.

use crate::rules::phrases::vocabulary;

vocabulary! {
    /// The word lists of the confirmation trigger.
    ConfirmationVocabulary from include_str!("vocabulary.toml");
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
    foreign_choices, foreign_question_words, options, picks, deferrals, corrections, checks, waiting, plurals, first_person,
    general_verbs, foreign_endings, foreign_negations, prompts, embedders, remark_asks, own_turns, go_orders, proposals,
}

impl ConfirmationVocabulary {
    /// Whether `words` begin with a verb. One that is in no list is known by its object: "repoint it".
    pub(super) fn starts_with_verb(&self, words: &[&str]) -> bool {
        let Some((first, rest)) = words.split_first() else {
            return false;
        };

        let is_bare_form = !["ed", "ing", "s", "ly"].iter().any(|ending| first.ends_with(ending));
        let is_other_word = [&self.auxiliaries, &self.subjects, &self.recollections]
            .iter()
            .any(|list| list.has(first));
        self.is_verb(first) || (is_bare_form && !is_other_word && self.object_openers.begins(rest))
    }

    pub(super) fn is_verb(&self, word: &str) -> bool {
        [&self.actions, &self.deletions, &self.executions].iter().any(|list| list.has(word))
    }
}
