//! Reads a reply as a yes, harmless remarks, and orders that have yet to be checked against the plan.

use super::vocabulary::PhraseRole::{
    self, Caution, Hedge, Joiner, Limit, Nod, Other, Pause, Reference, Refusal, Support, Thanks,
    Yes,
};
use super::{ConfirmationVocabulary, Firmness};
use crate::rules::phrases::Reason;

/// A reply that refuses nothing.
#[derive(Debug, Default)]
pub struct HumanReply<'w> {
    pub words: &'w [&'w str],
    /// `None` if it has no yes, and so approves only an offer that it names.
    pub firmness: Option<Firmness>,
    pub orders: Vec<ReplyOrder<'w>>,
    /// The things that its remarks name, such as "dist" in "dist is junk".
    pub topics: Vec<&'w str>,
    pub has_remark: bool,
}

/// A clause that is neither a yes nor a remark: "and then delete them", "on staging".
#[derive(Debug)]
pub struct ReplyOrder<'w> {
    /// Without the set phrases.
    pub words: Vec<&'w str>,
    /// Those of its words that limit it, such as "only" or "first".
    pub qualifiers: Vec<&'w str>,
    /// "And" or "then" makes it a further step.
    pub is_sequel: bool,
    /// A yes comes before it, so that it need not hit the plan's own words.
    pub follows_yes: bool,
}

/// A phrase of a reply with its role. A word that is in no list is a phrase by itself.
type Phrase<'w> = (PhraseRole, &'w [&'w str]);

/// One clause: the set phrases that it opens with, and the rest, in the writer's own words.
struct ReplyClause<'p, 'w> {
    opening: &'p [Phrase<'w>],
    rest: &'p [Phrase<'w>],
    firmness: Option<Firmness>,
    is_order: bool,
}

impl<'w> HumanReply<'w> {
    pub fn read(words: &'w [&'w str], vocabulary: &ConfirmationVocabulary) -> Result<Self, Reason> {
        let phrases = vocabulary.phrases(words);
        if let Some((_, words)) = phrases.iter().find(|(role, _)| *role == Refusal) {
            return Err(Reason::new(words, "refuses, asks or puts it off"));
        }

        let clauses = clauses(&phrases, vocabulary);
        let is_yes = |it: &ReplyClause<'_, '_>| it.is_order || it.firmness >= Some(Firmness::Yes);
        let last_yes = clauses.iter().rposition(is_yes).unwrap_or(0);
        let is_directive =
            clauses.iter().any(|it| it.is_order || it.firmness == Some(Firmness::Order));

        let mut reply = Self { words, ..Self::default() };
        for (at, clause) in clauses.iter().enumerate() {
            reply.firmness = reply.firmness.max(clause.firmness);
            if clause.is_remark(at < last_yes, is_directive, vocabulary) {
                reply.has_remark = true;
                let own = words_of(clause.rest, |role| role == Other).into_iter();
                reply.topics.extend(own.filter(|it| !vocabulary.subjects.has(it)));
            } else if !clause.rest.is_empty() {
                reply.orders.push(clause.order(reply.firmness.is_some(), vocabulary));
            }
        }

        if is_directive {
            reply.firmness = Some(Firmness::Order);
        } else if reply.has_remark
            || (has(&phrases, Thanks) && !vocabulary.directives.occurs_in(words))
        {
            // "Ok, thanks" closes a conversation more often than it approves what was left on offer.
            reply.firmness = reply.firmness.filter(|it| *it > Firmness::Nod);
        }
        let may_approve = reply.firmness.is_some() || !reply.orders.is_empty();
        may_approve.then_some(reply).ok_or_else(|| Reason::new(words, "does not say yes"))
    }
}

/// Splits at pauses, and at an "and" or a "so" that a new clause follows.
fn clauses<'p, 'w>(
    phrases: &'p [Phrase<'w>],
    vocabulary: &ConfirmationVocabulary,
) -> Vec<ReplyClause<'p, 'w>> {
    let has_subject = |(_, words): &Phrase<'_>| vocabulary.subjects.begins(words);
    let opens_clause =
        |it: &Phrase<'_>| it.0.is_set_phrase() || vocabulary.is_verb(it.1[0]) || has_subject(it);
    // "You can" nods before a verb, but "I am" does not in "I am logged in".
    let is_statement = |run: &[Phrase<'_>]| match run {
        [first @ (Nod, _), next, ..] => has_subject(first) && !vocabulary.is_verb(next.1[0]),
        _ => false,
    };

    let mut clauses = Vec::new();
    for mut run in phrases.split(|(role, _)| *role == Pause) {
        while !run.is_empty() {
            let start = (0..run.len())
                .take_while(|at| run[*at].0.is_set_phrase() && !is_statement(&run[*at..]))
                .count();
            let joint =
                run[start..].windows(2).position(|it| it[0].0 == Joiner && opens_clause(&it[1]));
            let (clause, after) = run.split_at(joint.map_or(run.len(), |it| start + it));
            clauses.push(ReplyClause::new(clause, start, vocabulary));
            run = after;
        }
    }
    clauses
}

impl<'p, 'w> ReplyClause<'p, 'w> {
    fn new(phrases: &'p [Phrase<'w>], start: usize, vocabulary: &ConfirmationVocabulary) -> Self {
        let is_order = vocabulary.starts_with_verb(&words_of(&phrases[start..], |_| true));
        let only_points =
            !is_order && phrases.iter().all(|it| it.0.is_set_phrase() || it.0 == Reference);
        let (opening, rest) = phrases.split_at(if only_points { phrases.len() } else { start });

        let words = words_of(opening, |_| true);
        let firmness = match (has(opening, Yes), has(opening, Nod)) {
            (true, _) if vocabulary.directives.occurs_in(&words) => Some(Firmness::Order),
            (true, _) => Some(Firmness::Yes),
            (_, true) if vocabulary.verdicts.occurs_in(&words) => Some(Firmness::Yes),
            (_, nods) => {
                (nods && !matches!(opening, [.., (Reference, _)])).then_some(Firmness::Nod)
            }
        };
        Self { opening, rest, firmness, is_order }
    }

    /// Whether it takes nothing from the yes. People think aloud before they decide, so most
    /// statements there are harmless. After the yes, a remark has to speak for the plan.
    fn is_remark(
        &self,
        leads_up: bool,
        may_hedge: bool,
        vocabulary: &ConfirmationVocabulary,
    ) -> bool {
        let words = words_of(self.rest, |_| true);
        let has = |role| has(self.rest, role);
        let is_statement =
            has(Support) || (words.len() > 2 && vocabulary.subjects.occurs_in(&words));
        let supports =
            has(Support) && (self.rest[0].0 != Other || vocabulary.subjects.begins(&words));
        let thinks_aloud = leads_up && (is_statement || has(Nod));
        let hedges = has(Hedge) && !(leads_up && is_statement && may_hedge);
        let qualifies = hedges || has(Limit) || has(Caution) || vocabulary.scopes.begins(&words);
        (supports || thinks_aloud) && !self.is_order && !qualifies
    }

    fn order(&self, follows_yes: bool, vocabulary: &ConfirmationVocabulary) -> ReplyOrder<'w> {
        let (first, rest) = self.rest.split_at(1);
        ReplyOrder {
            words: [first[0].1, &words_of(rest, |role| !role.is_set_phrase())].concat(),
            qualifiers: words_of(self.rest, |role| matches!(role, Limit | Caution | Hedge)),
            is_sequel: self.opening.last().is_some_and(|it| vocabulary.sequels.begins(it.1)),
            follows_yes,
        }
    }
}

fn has(phrases: &[Phrase<'_>], role: PhraseRole) -> bool {
    phrases.iter().any(|phrase| phrase.0 == role)
}

fn words_of<'w>(phrases: &[Phrase<'w>], keeps: fn(PhraseRole) -> bool) -> Vec<&'w str> {
    phrases.iter().filter(|it| keeps(it.0)).flat_map(|it| it.1).copied().collect()
}
