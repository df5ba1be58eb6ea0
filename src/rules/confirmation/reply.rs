//! Does a reply say yes, and nothing that takes away from it?

use super::ConfirmationVocabulary;
use super::clause::{self, ReplyClause, ReplyClauseKind};
use super::tokenizer::{self, PhraseRole, ReplyPhrase};
use crate::rules::phrases::Reason;

/// A shorter fragment before a yes may pick out a part of the plan: "the logs, yes".
const MIN_HARMLESS_FRAGMENT: usize = 4;

/// The most words in a signature: a first name and a last.
const MAX_NAME_WORDS: usize = 2;

/// A reply that says yes, with its orders and topics, which have yet to be checked against the plan.
#[derive(Debug)]
pub struct Consent<'w> {
    pub yes: Reason,
    /// It is nothing but set phrases and orders.
    pub has_no_remark: bool,
    /// It tells the assistant to act. A mere "yeah" may only agree with a finding.
    pub is_directive: bool,
    pub orders: Vec<ReplyOrder<'w>>,
    /// The words of fragments such as "to staging", which are harmless if they only echo the ask.
    pub echoes: Vec<&'w str>,
    /// What the remarks before the yes are about, such as "dist" in "dist is junk".
    pub topics_before: Vec<&'w str>,
    pub topics_after: Vec<&'w str>,
}

/// An instruction in a reply, such as "and then delete them".
#[derive(Debug)]
pub struct ReplyOrder<'w> {
    /// The phrase right before the verb.
    pub lead_in: &'w [&'w str],
    /// A yes comes before it, so that it need not hit the plan's own verb.
    pub follows_yes: bool,
    /// The verb and what it applies to.
    pub words: Vec<&'w str>,
}

/// Reads a reply as a yes, or gives the reason why it is none.
pub fn consent<'w>(
    words: &'w [&'w str],
    vocabulary: &ConfirmationVocabulary,
) -> Result<Consent<'w>, Reason> {
    let phrases = tokenizer::split(words, vocabulary);
    if let Some(objection) = phrases.iter().find_map(objection) {
        return Err(objection);
    }

    let clauses = clause::split(&phrases, vocabulary);
    let clauses = without_signature(&clauses, vocabulary);
    let at = last_yes(clauses).ok_or_else(|| Reason::new(words, "does not say yes"))?;
    let (lead_up, conclusion) = clauses.split_at(at);
    let is_directive = clauses.iter().any(|clause| directs(clause, vocabulary));

    let is_echo = |it: &ReplyClause<'_, '_>| {
        matches!(it.kind, ReplyClauseKind::Scope | ReplyClauseKind::Fragment) && is_unqualified(it)
    };
    let qualifier =
        lead_up.iter().find(|it| !may_lead_up(it, is_directive, vocabulary)).or_else(|| {
            conclusion.iter().find(|it| !is_echo(it) && !may_follow(it, is_directive, vocabulary))
        });
    if let Some(clause) = qualifier {
        return Err(Reason::new(&clause.words(), "may qualify the yes"));
    }

    let has_no_remark = clauses.iter().all(|it| {
        matches!(
            it.kind,
            ReplyClauseKind::Yes
                | ReplyClauseKind::Acknowledgement
                | ReplyClauseKind::Courtesy
                | ReplyClauseKind::Order
        )
    });
    let echoes = conclusion.iter().filter(|it| is_echo(it)).flat_map(ReplyClause::own_words);
    Ok(Consent {
        yes: Reason::new(&clauses[at].words(), "says yes"),
        has_no_remark,
        is_directive,
        orders: orders(clauses),
        echoes: echoes.collect(),
        topics_before: lead_up.iter().filter_map(|it| it.topic(vocabulary)).collect(),
        topics_after: conclusion.iter().filter_map(|it| it.topic(vocabulary)).collect(),
    })
}

fn orders<'w>(clauses: &[ReplyClause<'_, 'w>]) -> Vec<ReplyOrder<'w>> {
    let follows_yes = || {
        let opening = clauses.iter().find(|it| it.kind != ReplyClauseKind::Courtesy);
        opening.is_some_and(|it| {
            matches!(it.kind, ReplyClauseKind::Yes | ReplyClauseKind::Acknowledgement)
        })
    };

    let previous = [None].into_iter().chain(clauses.iter().map(Some));
    clauses
        .iter()
        .zip(previous)
        .filter(|(clause, _)| clause.kind == ReplyClauseKind::Order)
        .map(|(clause, previous)| ReplyOrder {
            lead_in: previous.and_then(|it| it.phrases.last()).map_or(&[], |it| it.words),
            follows_yes: follows_yes(),
            words: clause.own_words(),
        })
        .collect()
}

fn objection(phrase: &ReplyPhrase<'_>) -> Option<Reason> {
    match phrase.role {
        PhraseRole::Objection(meaning) => Some(Reason::new(phrase.words, meaning)),
        _ => None,
    }
}

fn last_yes(clauses: &[ReplyClause<'_, '_>]) -> Option<usize> {
    let outright = clauses
        .iter()
        .rposition(|it| matches!(it.kind, ReplyClauseKind::Yes | ReplyClauseKind::Order));
    // "Ok, thanks" closes a conversation more often than it approves what was left on offer.
    let is_aside = clauses.iter().any(|it| {
        matches!(
            it.kind,
            ReplyClauseKind::Statement | ReplyClauseKind::Support | ReplyClauseKind::Fragment
        ) || it.has(PhraseRole::Thanks)
    });
    outright.or_else(|| {
        clauses.iter().rposition(|it| it.kind == ReplyClauseKind::Acknowledgement && !is_aside)
    })
}

fn directs(clause: &ReplyClause<'_, '_>, vocabulary: &ConfirmationVocabulary) -> bool {
    match clause.kind {
        ReplyClauseKind::Order => true,
        ReplyClauseKind::Yes => vocabulary.directives.occurs_in(&clause.words()),
        _ => false,
    }
}

/// Drops the name of "Regards, Tom".
fn without_signature<'c, 'p, 'w>(
    clauses: &'c [ReplyClause<'p, 'w>],
    vocabulary: &ConfirmationVocabulary,
) -> &'c [ReplyClause<'p, 'w>] {
    let is_name = |clause: &ReplyClause<'_, '_>| {
        clause.kind == ReplyClauseKind::Fragment
            && clause.phrases.len() <= MAX_NAME_WORDS
            && clause.phrases.iter().all(|phrase| phrase.role == PhraseRole::Other)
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

/// Whether a clause is harmless before the yes. People think aloud before they decide, so most
/// statements are.
fn may_lead_up(
    clause: &ReplyClause<'_, '_>,
    is_directive: bool,
    vocabulary: &ConfirmationVocabulary,
) -> bool {
    let words = clause.words();
    match clause.kind {
        ReplyClauseKind::Statement | ReplyClauseKind::Support => {
            let may_hedge = is_directive && vocabulary.subjects.occurs_in(&words);
            let qualifies =
                clause.has(PhraseRole::Caution) || (clause.has(PhraseRole::Hedge) && !may_hedge);
            !qualifies || vocabulary.recollections.occurs_in(&words)
        }
        ReplyClauseKind::Fragment if words.len() == 1 => {
            is_directive && clause.has(PhraseRole::Hedge)
        }
        ReplyClauseKind::Fragment => {
            let praises =
                clause.has(PhraseRole::Acknowledgement) && vocabulary.verdicts.occurs_in(&words);
            let names_amount = vocabulary.units.occurs_in(&words);
            is_unqualified(clause)
                && (praises || names_amount || words.len() >= MIN_HARMLESS_FRAGMENT)
        }
        ReplyClauseKind::Scope => false,
        ReplyClauseKind::Yes
        | ReplyClauseKind::Acknowledgement
        | ReplyClauseKind::Courtesy
        | ReplyClauseKind::Order => is_unqualified(clause),
    }
}

/// Whether a clause is harmless after the yes, where a remark has to speak for the plan. If the yes
/// `is_directive`, it is enough that the remark is about the plan or about the past.
fn may_follow(
    clause: &ReplyClause<'_, '_>,
    is_directive: bool,
    vocabulary: &ConfirmationVocabulary,
) -> bool {
    let words = clause.words();
    let is_idle =
        vocabulary.commentaries.begins(&words) || vocabulary.recollections.occurs_in(&words);
    match clause.kind {
        ReplyClauseKind::Scope | ReplyClauseKind::Fragment => false,
        ReplyClauseKind::Statement => is_directive && is_idle && is_unqualified(clause),
        ReplyClauseKind::Yes
        | ReplyClauseKind::Acknowledgement
        | ReplyClauseKind::Courtesy
        | ReplyClauseKind::Order
        | ReplyClauseKind::Support => is_unqualified(clause),
    }
}

fn is_unqualified(clause: &ReplyClause<'_, '_>) -> bool {
    ![PhraseRole::Caution, PhraseRole::Hedge, PhraseRole::Negation]
        .into_iter()
        .any(|role| clause.has(role))
}
