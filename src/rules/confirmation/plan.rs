//! Checks that a reply is firm enough for an offer, and that its orders only say the plan again.

use std::collections::HashSet;

use super::offer::{NEAR_SENTENCES, Offer, OfferKind};
use super::reply::{HumanReply, ReplyOrder};
use super::words::QUESTION_MARK;
use super::{ConfirmationVocabulary, Firmness, Words, ask};
use crate::rules::phrases::Reason;
use crate::rules::sentences::PAUSE;
use crate::text::start_of;

/// One offer, with the words that a reply may repeat.
#[derive(Debug)]
pub struct ProposedPlan<'p> {
    vocabulary: &'p ConfirmationVocabulary,
    offer: &'p Offer<'p>,
    offered: Stems<'p>,
    /// The sentences around the offer.
    near: Stems<'p>,
    /// The whole proposal, without what it spares.
    mentioned: Stems<'p>,
    deletes: bool,
    /// Files may go, so whatever the reply names may be all that it allows.
    is_risky: bool,
}

impl<'p> ProposedPlan<'p> {
    pub fn new(
        proposal: &[Words<'p>],
        offer: &'p Offer<'p>,
        vocabulary: &'p ConfirmationVocabulary,
    ) -> Self {
        let [mentioned, near] = [0, offer.at.saturating_sub(NEAR_SENTENCES)].map(|from| {
            let clauses = proposal[from..].iter().flat_map(|it| it.split(|word| *word == PAUSE));
            clauses.flat_map(|it| vocabulary.sparings.before(it)).copied().collect::<Vec<_>>()
        });
        let deletes = vocabulary.deletes(&mentioned);
        let action = ask::offered(offer.words, vocabulary).unwrap_or_default();
        // No action is found in another language, but a step such as "PR" shows what it is about.
        let names_step =
            vocabulary.steps.occurs_in(offer.words) && !offer.words.concat().is_ascii();
        let is_vague = vocabulary.things(action).is_empty() && !names_step;
        let is_risky = vocabulary.deletes(offer.words) || (deletes && is_vague);

        let [offered, near, mentioned] = [offer.words, &near, &mentioned].map(Stems::of);
        Self { vocabulary, offer, offered, near, mentioned, deletes, is_risky }
    }

    pub fn check(&self, reply: &HumanReply<'_>) -> Result<(), Reason> {
        let named: Vec<&str> =
            reply.orders.iter().flat_map(|it| self.vocabulary.things(&it.words)).collect();
        let has_parts = self.vocabulary.enumerations.occurs_in(self.offer.words);
        let is_singled_out = |it: &&&str| {
            self.is_risky && self.mentioned.has(it) && (has_parts || !self.offered.has(it))
        };

        if let Some(order) = reply.orders.iter().find(|order| !self.covers(order)) {
            Err(Reason::new(&order.words, "asks for something other than the plan"))
        } else if let Some(part) = self.part_left_out(reply, &named) {
            Err(Reason::new(part, "is a part that the reply leaves out"))
        } else if let Some(topic) = reply.topics.iter().find(is_singled_out) {
            Err(Reason::new(&[topic], "singles out a part of the plan"))
        } else if self.is_firm_enough(reply, &named) {
            Ok(())
        } else {
            Err(Reason::new(self.offer.words, "takes a firmer yes"))
        }
    }

    fn is_firm_enough(&self, reply: &HumanReply<'_>, named: &[&str]) -> bool {
        let is_offered = |word: &&str| self.offered.has(word);
        let is_own_verb =
            |word: &&str| *word != "do" && self.vocabulary.is_verb(word) && is_offered(word);
        let is_quoted =
            reply.words.iter().all(|word| *word == PAUSE || self.offer.words.contains(word));
        let is_echo = named.iter().all(is_offered);
        let names_offer =
            is_quoted || (is_echo && (!named.is_empty() || reply.words.iter().any(is_own_verb)));
        // Without a yes or a verb, only "phase 3" or a word in another language can be an order.
        let is_label = |it: &&str| (it.len() == 1 && named.len() > 1) || !it.is_ascii();
        let is_meant = reply.firmness.is_some()
            || self.vocabulary.deletes(reply.words)
            || (!self.vocabulary.deletes(self.offer.words) && named.iter().any(is_label));
        let firmness =
            if names_offer && is_meant { Some(Firmness::Naming) } else { reply.firmness };

        // Only a plain ask leaves room for remarks, and for words that it does not have.
        let is_plain = is_quoted || (is_echo && !reply.has_remark);
        match self.offer.kind {
            OfferKind::Ask(Firmness::Nod) => firmness.is_some(),
            OfferKind::Ask(takes) => is_plain && firmness >= Some(takes),
            OfferKind::Proposal => is_plain && self.vocabulary.go_orders.occurs_in(reply.words),
        }
    }

    /// Whether the plan includes an order.
    fn covers(&self, order: &ReplyOrder<'_>) -> bool {
        let vocabulary = self.vocabulary;
        let words = &order.words[..];
        // "It" in the offer may be anything that was just spoken of.
        let ends_in_it = self.offer.words.ends_with(&["it", QUESTION_MARK]);
        let mut new = vocabulary.things(words);
        new.retain(|it| !(self.offered.has(it) || (ends_in_it && self.near.has(it))));

        // After a yes, people borrow words from elsewhere in the proposal. A step or an option is more.
        let is_step = |it: &&str| vocabulary.steps.has(it) || it.len() == 1 || it.contains('/');
        let may_borrow =
            order.follows_yes && !order.is_sequel && !self.is_risky && !new.iter().any(is_step);
        let is_known = |it: &&str| may_borrow && self.mentioned.has(it);

        let is_covered = if vocabulary.starts_with_verb(words) {
            self.proposes_verb(order, may_borrow || new.is_empty())
                && new.iter().all(|it| *it == words[0] || is_known(it))
        } else {
            // "Merged" and "it is on staging" tell, and name nothing.
            let tells = vocabulary.subjects.begins(words)
                || words.iter().any(|it| matches!(*it, "is" | "are") || it.ends_with("ed"));
            let is_name = words.len() < 3 && !vocabulary.scopes.begins(words);
            // In another language, a yes may be a verb: "make a backup" is no leave to delete it.
            let may_invert = vocabulary.deletes(self.offer.words) && !vocabulary.deletes(words);
            !tells && !may_invert && new.iter().all(|it| is_name && is_known(it))
        };
        is_covered && order.qualifiers.iter().all(|it| self.offered.has(it))
    }

    /// "Run it" fits any plan, but "and run it" is a further step unless the plan has that verb.
    fn proposes_verb(&self, order: &ReplyOrder<'_>, may_be_general: bool) -> bool {
        let ConfirmationVocabulary { actions, deletions, executions, general_verbs, .. } =
            self.vocabulary;
        let words = &order.words[..];
        let is_near =
            self.near.has(words[0]) && (order.follows_yes || !actions.occurs_in(self.offer.words));
        let stands_for_plan = executions.begins(words)
            || (deletions.begins(words) && self.deletes)
            || (general_verbs.begins(words) && may_be_general && !self.is_risky);
        self.offered.has(words[0])
            || (is_near && !self.is_risky)
            || (stands_for_plan && !order.is_sequel)
    }

    /// A part of the offer that the reply skips while it names another: "commit" after "commit and push".
    fn part_left_out(&self, reply: &HumanReply<'_>, named: &[&str]) -> Option<Words<'p>> {
        let vocabulary = self.vocabulary;
        let said: Vec<&str> = reply.orders.iter().flat_map(|it| &it.words).copied().collect();
        let is_whole = match &reply.orders[..] {
            [] => true,
            _ if self.is_risky => {
                named.is_empty()
                    && (vocabulary.deletes(&said) || vocabulary.executions.begins(&said))
            }
            // "Yes, fix it" sums the offer up, where "yes, commit" picks a step from it.
            [only] if only.follows_yes && vocabulary.starts_with_verb(&only.words) => {
                !vocabulary.steps.begins(&only.words)
            }
            _ => named.is_empty(),
        };

        let offered = ask::offered(self.offer.words, vocabulary).unwrap_or(self.offer.words);
        let is_joint =
            |it: &&str| vocabulary.enumerations.has(it) || (self.is_risky && *it == PAUSE);
        if is_whole || !offered.iter().any(is_joint) {
            return None;
        }

        let said = Stems::of(&said);
        let names_thing = named.iter().any(|it| !vocabulary.is_verb(it));
        offered.split(is_joint).find(|part| {
            let (kept, skipped): (Vec<_>, Vec<_>) =
                vocabulary.things(part).into_iter().partition(|it| said.has(it));
            if self.is_risky {
                !skipped.is_empty()
                    || (vocabulary.deletes(part) && !vocabulary.deletes(reply.words))
            } else {
                !skipped.is_empty()
                    && kept.is_empty()
                    && (names_thing || vocabulary.starts_with_verb(part))
            }
        })
    }
}

/// The stems of some words, and of each part of a path or a compound among them.
#[derive(Debug)]
struct Stems<'w>(HashSet<&'w str>);

impl<'w> Stems<'w> {
    fn of(words: &[&'w str]) -> Self {
        let parts = words.iter().flat_map(|word| word.split(['-', '/', '.', ':']).chain([*word]));
        Self(parts.map(stem).collect())
    }

    fn has(&self, word: &str) -> bool {
        self.0.contains(stem(word))
    }
}

/// A rough stem, which is the same for "drop", "drops", "dropped" and "dropping".
fn stem(word: &str) -> &str {
    const MIN_LEN: usize = 3;
    const MAX_LEN: usize = 6;

    let endings = ["ing", "ed", "es", "s", "e"].into_iter();
    let mut stems = endings.filter_map(|ending| word.strip_suffix(ending));
    let stem = stems.find(|stem| stem.len() >= MIN_LEN).unwrap_or(word);
    match stem.as_bytes() {
        [.., before, last] if before == last && last.is_ascii() => &stem[..stem.len() - 1],
        _ if stem.bytes().all(|it| it.is_ascii_alphabetic()) => start_of(stem, MAX_LEN),
        _ => stem,
    }
}
