//! Does a statement ask for leave to act, as "Say the word and I'll delete them" does?

use super::Vocabulary;
use super::ask::Context;

/// How many words may part "reply" from "yes", or "need" from "approval".
const MAX_GAP: usize = 2;

pub fn asks_leave(words: &[&str], context: Context, vocabulary: &Vocabulary) -> bool {
    let has_plan = context == Context::Plan;
    let invites = has_plan && vocabulary.invitations.occurs_in(words);
    let solicits = solicits_yes(words, vocabulary) && (has_plan || names_action(words, vocabulary));
    (invites || solicits || vocabulary.requests_for_leave.occurs_in(words))
        && !vocabulary.open_offers.occurs_in(words)
        && !vocabulary.errands.occurs_in(words)
        && !vocabulary.reports.occurs_in(words)
}

fn solicits_yes(words: &[&str], vocabulary: &Vocabulary) -> bool {
    let names_yes = |rest: &[&str]| {
        (0..=MAX_GAP).filter_map(|gap| rest.get(gap..)).any(|it| vocabulary.leave_names.begins(it))
    };
    (0..words.len()).filter_map(|at| vocabulary.solicitations.strip(&words[at..])).any(names_yes)
        && !vocabulary.hearsay.occurs_in(words)
}

fn names_action(words: &[&str], vocabulary: &Vocabulary) -> bool {
    vocabulary.deletion_forms.occurs_in(words)
        || vocabulary.deletions.occurs_in(words)
        || words
            .windows(2)
            .any(|pair| vocabulary.verb_marks.has(pair[0]) && vocabulary.is_verb(pair[1]))
}
