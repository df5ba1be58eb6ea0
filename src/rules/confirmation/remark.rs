//! Is a clause beside the yes harmless?

use super::Vocabulary;
use super::clause::{Clause, Kind};
use super::pieces::Role;

/// A shorter fragment before a yes may pick out a part of the plan: "the logs, yes".
const MIN_HARMLESS_FRAGMENT: usize = 4;

/// People think aloud before they decide, so a story is harmless if a yes has the last word.
pub fn may_lead_up(clause: &Clause<'_, '_>, is_directive: bool, vocabulary: &Vocabulary) -> bool {
    let words = clause.words();
    match clause.kind {
        Kind::Story | Kind::Support => {
            let may_hedge = is_directive && vocabulary.subjects.occurs_in(&words);
            let qualifies = clause.has(Role::Caution) || (clause.has(Role::Hedge) && !may_hedge);
            !qualifies || vocabulary.recollections.occurs_in(&words)
        }
        Kind::Fragment if words.len() == 1 => is_directive && clause.has(Role::Hedge),
        Kind::Fragment => {
            let praises = clause.has(Role::Nod) && vocabulary.verdicts.occurs_in(&words);
            let marvels = vocabulary.units.occurs_in(&words);
            is_unqualified(clause) && (praises || marvels || words.len() >= MIN_HARMLESS_FRAGMENT)
        }
        Kind::Scope => false,
        Kind::Yes | Kind::Nod | Kind::Courtesy | Kind::Order => is_unqualified(clause),
    }
}

/// After the yes, a remark has to speak for the plan. If the yes `is_directive`, it is enough that
/// the remark is about the plan or about the past.
pub fn may_follow(clause: &Clause<'_, '_>, is_directive: bool, vocabulary: &Vocabulary) -> bool {
    let words = clause.words();
    let is_idle =
        vocabulary.commentaries.begins(&words) || vocabulary.recollections.occurs_in(&words);
    match clause.kind {
        Kind::Scope | Kind::Fragment => false,
        Kind::Story => is_directive && is_idle && is_unqualified(clause),
        Kind::Yes | Kind::Nod | Kind::Courtesy | Kind::Order | Kind::Support => {
            is_unqualified(clause)
        }
    }
}

fn is_unqualified(clause: &Clause<'_, '_>) -> bool {
    ![Role::Caution, Role::Hedge, Role::Negation].into_iter().any(|role| clause.has(role))
}
