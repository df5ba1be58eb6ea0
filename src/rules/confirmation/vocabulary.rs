//! The lists in `vocabulary.toml`, which says what each is for.

use crate::rules::phrases::vocabulary;

vocabulary! {
    /// The word lists of the confirmation trigger.
    ConfirmationVocabulary from include_str!("vocabulary.toml");
    yeses, directives, go_orders, steps, nods, verdicts, thanks, sign_offs, fillers, emoticons,
    joiners, sequels, references, supports, subjects, scopes, hedges, cautions, refusals,
    conditions, limits, delays, doubts, additions, sarcasms, often_mistyped, output_labels,
    executions, general_verbs, deletions, deletion_forms, actions, auxiliaries, offers,
    elliptic_offers, passive_offers, participles, bare_asks, approval_asks, gates, ask_fillers,
    objections, second_person, question_words, open_offers, intents, proposals, reports,
    requests_for_leave, invitations, first_person, solicitations, errands, alternatives, selections,
    idle_alternatives, embedders, misgivings, options, picks, deferrals, corrections, remark_asks,
    adverbs, inactions, look_like_inactions, sparings, enumerations, english, portuguese,
    foreign_question_words,
}

/// The role that a phrase has in a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhraseRole {
    Pause,
    Yes,
    Nod,
    Thanks,
    Filler,
    Joiner,
    Support,
    /// Rules out a plain yes wherever it stands.
    Refusal,
    /// Does so too, unless it only repeats the offer.
    Limit,
    Caution,
    Hedge,
    Reference,
    Other,
}

impl PhraseRole {
    /// Whether it names nothing, and could open any reply.
    pub fn is_set_phrase(self) -> bool {
        matches!(self, Self::Yes | Self::Nod | Self::Thanks | Self::Filler | Self::Joiner)
    }
}

impl ConfirmationVocabulary {
    /// Groups a reply's words into phrases. The longest phrase wins, so "no problem" is no refusal.
    pub(super) fn phrases<'w>(&self, mut words: &'w [&'w str]) -> Vec<(PhraseRole, &'w [&'w str])> {
        // Of two phrases of the same length, the later list wins.
        let roles = [
            (&self.references, PhraseRole::Reference),
            (&self.supports, PhraseRole::Support),
            (&self.fillers, PhraseRole::Filler),
            (&self.joiners, PhraseRole::Joiner),
            (&self.thanks, PhraseRole::Thanks),
            (&self.nods, PhraseRole::Nod),
            (&self.hedges, PhraseRole::Hedge),
            (&self.cautions, PhraseRole::Caution),
            (&self.limits, PhraseRole::Limit),
            (&self.additions, PhraseRole::Limit),
            (&self.conditions, PhraseRole::Refusal),
            (&self.refusals, PhraseRole::Refusal),
            (&self.delays, PhraseRole::Refusal),
            (&self.doubts, PhraseRole::Refusal),
            (&self.sarcasms, PhraseRole::Refusal),
            (&self.yeses, PhraseRole::Yes),
        ];

        let mut phrases = Vec::new();
        while let Some(first) = words.first() {
            let is_word = first.contains(|it: char| it.is_alphanumeric());
            let unlisted = (if is_word { PhraseRole::Other } else { PhraseRole::Pause }, 1);
            let listed = roles
                .iter()
                .filter_map(|(list, role)| Some((*role, words.len() - list.strip(words)?.len())));
            let (role, len) = listed.max_by_key(|(_, len)| *len).unwrap_or(unlisted);
            phrases.push((role, &words[..len]));
            words = &words[len..];
        }
        phrases
    }

    /// Whether a word stands in its own right, and so is no typo.
    pub(super) fn knows(&self, word: &str) -> bool {
        let is_listed = self.phrases(&[word]).iter().any(|(role, _)| *role != PhraseRole::Other);
        is_listed || self.is_verb(word) || self.subjects.has(word)
    }

    /// "Fix" is a verb in "fix it", but not in "fix looks good".
    pub(super) fn starts_with_verb(&self, words: &[&str]) -> bool {
        let [first, rest @ ..] = words else { return false };
        let is_noun = self.references.has(first)
            && (self.verdicts.begins(rest) || self.nods.begins(rest) || rest.starts_with(&["is"]));
        self.is_verb(first) && !is_noun
    }

    pub(super) fn deletes(&self, words: &[&str]) -> bool {
        self.deletions.occurs_in(words) || self.deletion_forms.occurs_in(words)
    }

    /// The words of an action that do more than point at the plan, or say to do it.
    pub(super) fn things<'w>(&self, action: &[&'w str]) -> Vec<&'w str> {
        let verbs = [&self.executions, &self.deletions, &self.general_verbs];
        let mut words = verbs.iter().find_map(|it| it.strip(action)).unwrap_or(action);
        let mut things = Vec::new();
        while let [thing, rest @ ..] = self.references.strip_all(words) {
            things.extend(thing.contains(|it: char| it != ',' && it != '?').then_some(thing));
            words = rest;
        }
        things
    }

    pub(super) fn is_inaction(&self, words: &[&str]) -> bool {
        self.inactions.begins(words) && !self.look_like_inactions.begins(words)
    }

    pub(super) fn is_verb(&self, word: &str) -> bool {
        [&self.actions, &self.deletions, &self.executions].iter().any(|list| list.has(word))
    }
}
