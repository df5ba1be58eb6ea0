//! Does a reply say yes, and nothing that takes away from it?

use super::Vocabulary;
use super::clause::{self, Clause, Kind};
use super::pieces::{self, Piece, Role};
use crate::rules::phrases::Reason;

/// A shorter fragment before a yes may pick out a part of the plan: "the logs, yes".
const MIN_HARMLESS_FRAGMENT: usize = 4;

/// A first name and a last.
const MAX_NAME_WORDS: usize = 2;

/// A yes that holds if its orders and topics fit the plan.
#[derive(Debug)]
pub struct Consent<'w> {
    pub yes: Reason,
    /// It is nothing but set phrases and orders.
    pub has_no_remark: bool,
    /// It tells the assistant to act. A mere "yeah" may only agree with a finding.
    pub is_directive: bool,
    pub orders: Vec<Order<'w>>,
    /// Of fragments such as "to staging", which are harmless if they only echo the ask.
    pub echoes: Vec<&'w str>,
    /// What the remarks before the yes are about, such as "dist" in "dist is junk".
    pub topics_before: Vec<&'w str>,
    pub topics_after: Vec<&'w str>,
}

/// Such as "and then delete them".
#[derive(Debug)]
pub struct Order<'w> {
    /// The phrase right before the verb.
    pub lead_in: &'w [&'w str],
    /// A yes comes before it, so that it need not hit the plan's own verb.
    pub follows_yes: bool,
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
    let at = last_yes(clauses).ok_or_else(|| Reason::new(words, "does not say yes"))?;
    let (lead_up, conclusion) = clauses.split_at(at);
    let is_directive = clauses.iter().any(|clause| directs(clause, vocabulary));
    let is_echo =
        |it: &Clause<'_, '_>| matches!(it.kind, Kind::Scope | Kind::Fragment) && is_unqualified(it);
    let doubtful =
        lead_up.iter().find(|it| !may_lead_up(it, is_directive, vocabulary)).or_else(|| {
            conclusion.iter().find(|it| !is_echo(it) && !may_follow(it, is_directive, vocabulary))
        });
    if let Some(clause) = doubtful {
        return Err(Reason::new(&clause.words(), "may qualify the yes"));
    }
    Ok(Consent {
        yes: Reason::new(&clauses[at].words(), "says yes"),
        has_no_remark: clauses
            .iter()
            .all(|it| matches!(it.kind, Kind::Yes | Kind::Nod | Kind::Courtesy | Kind::Order)),
        is_directive,
        orders: orders(clauses),
        echoes: conclusion.iter().filter(|it| is_echo(it)).flat_map(Clause::own_words).collect(),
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
            follows_yes: clauses
                .iter()
                .find(|it| it.kind != Kind::Courtesy)
                .is_some_and(|it| matches!(it.kind, Kind::Yes | Kind::Nod)),
            words: clause.own_words(),
        })
        .collect()
}

fn objection(piece: &Piece<'_>) -> Option<Reason> {
    match piece.role {
        Role::Objection(meaning) => Some(Reason::new(piece.words, meaning)),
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

/// People think aloud before they decide, so a story is harmless if a yes has the last word.
fn may_lead_up(clause: &Clause<'_, '_>, is_directive: bool, vocabulary: &Vocabulary) -> bool {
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
fn may_follow(clause: &Clause<'_, '_>, is_directive: bool, vocabulary: &Vocabulary) -> bool {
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
