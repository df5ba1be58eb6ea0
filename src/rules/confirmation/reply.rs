//! Does a reply say yes, and nothing that takes away from it?

use super::clause::{self, Clause, Kind};
use super::pieces::{self, Piece, Role};
use super::{Vocabulary, reason, remark};
use crate::rules::phrases::Reason;

/// A first name and a last.
const MAX_NAME_WORDS: usize = 2;

/// A yes that holds if its orders and topics fit the plan.
#[derive(Debug)]
pub struct Consent<'w> {
    pub yes: Reason,
    pub orders: Vec<Order<'w>>,
    /// What the remarks before the yes are about, such as "dist" in "dist is junk".
    pub topics_before: Vec<&'w str>,
    pub topics_after: Vec<&'w str>,
}

/// Such as "and then delete them".
#[derive(Debug)]
pub struct Order<'w> {
    /// The phrase right before the verb.
    pub lead_in: &'w [&'w str],
    /// The verb and what it applies to.
    pub words: Vec<&'w str>,
}

pub fn consent<'w>(words: &'w [&'w str], vocabulary: &Vocabulary) -> Result<Consent<'w>, Reason> {
    let pieces = pieces::split(words, vocabulary);
    if let Some(objection) = pieces.iter().find_map(objection) {
        return Err(objection);
    }
    let clauses = clause::split(&pieces, vocabulary);
    let clauses = without_signature(&clauses, vocabulary);
    let at = last_yes(clauses).ok_or_else(|| reason(words, "does not say yes"))?;
    let (lead_up, conclusion) = clauses.split_at(at);
    let is_directive = clauses.iter().any(|clause| directs(clause, vocabulary));
    let doubtful = lead_up
        .iter()
        .find(|it| !remark::may_lead_up(it, is_directive, vocabulary))
        .or_else(|| conclusion.iter().find(|it| !remark::may_follow(it, is_directive, vocabulary)));
    if let Some(clause) = doubtful {
        return Err(reason(&clause.words(), "may qualify the yes"));
    }
    Ok(Consent {
        yes: reason(&clauses[at].words(), "says yes"),
        orders: orders(clauses),
        topics_before: lead_up.iter().filter_map(|it| it.topic(vocabulary)).collect(),
        topics_after: conclusion.iter().filter_map(|it| it.topic(vocabulary)).collect(),
    })
}

fn orders<'w>(clauses: &[Clause<'_, 'w>]) -> Vec<Order<'w>> {
    let previous = [None].into_iter().chain(clauses.iter().map(Some));
    let orders = clauses.iter().zip(previous).filter(|(clause, _)| clause.kind == Kind::Order);
    orders
        .map(|(clause, previous)| Order {
            lead_in: previous.and_then(|it| it.pieces.last()).map_or(&[], |it| it.words),
            words: clause.own_words(),
        })
        .collect()
}

fn objection(piece: &Piece<'_>) -> Option<Reason> {
    match piece.role {
        Role::Objection(meaning) => Some(reason(piece.words, meaning)),
        _ => None,
    }
}

fn last_yes(clauses: &[Clause<'_, '_>]) -> Option<usize> {
    let outright = clauses.iter().rposition(|it| matches!(it.kind, Kind::Yes | Kind::Order));
    // "Ok, thanks" closes a conversation more often than it approves what was left on offer.
    let is_aside = clauses.iter().any(|it| {
        matches!(it.kind, Kind::Story | Kind::Support | Kind::Fragment) || it.has(Role::Thanks)
    });
    outright.or_else(|| clauses.iter().rposition(|it| it.kind == Kind::Nod && !is_aside))
}

/// Whether a clause tells the assistant to act. A mere "yeah" may only agree with a finding.
fn directs(clause: &Clause<'_, '_>, vocabulary: &Vocabulary) -> bool {
    match clause.kind {
        Kind::Order => true,
        Kind::Yes => vocabulary.directives.occurs_in(&clause.words()),
        _ => false,
    }
}

/// Drops the name of "Regards, Tom".
fn without_signature<'c, 'p, 'w>(
    clauses: &'c [Clause<'p, 'w>],
    vocabulary: &Vocabulary,
) -> &'c [Clause<'p, 'w>] {
    let is_name = |clause: &Clause<'_, '_>| {
        clause.kind == Kind::Fragment
            && clause.pieces.len() <= MAX_NAME_WORDS
            && clause.pieces.iter().all(|piece| piece.role == Role::Other)
    };
    match clauses {
        [.., sign_off, name]
            if vocabulary.sign_offs.occurs_in(&sign_off.words()) && is_name(name) =>
        {
            &clauses[..clauses.len() - 1]
        }
        _ => clauses,
    }
}
