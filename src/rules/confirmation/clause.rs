//! Splits a reply into clauses, and says what each does.

use super::ConfirmationVocabulary;
use super::tokenizer::{PhraseRole, ReplyPhrase, words_of};

/// A shorter remark is more likely a fragment that picks something out than a statement.
const MIN_STATEMENT_WORDS: usize = 3;

/// What one clause of a reply does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyClauseKind {
    Yes,
    /// "Ok" or "nice": a yes only if nothing gives it another sense.
    Acknowledgement,
    Courtesy,
    /// Tells the assistant to do something, which had better be the plan.
    Order,
    /// Gives a reason to go ahead.
    Support,
    /// Any other statement.
    Statement,
    /// Says where or when: "on staging".
    Scope,
    Fragment,
}

/// One clause of a reply: its kind and its phrases.
#[derive(Debug)]
pub struct ReplyClause<'p, 'w> {
    pub kind: ReplyClauseKind,
    pub phrases: &'p [ReplyPhrase<'w>],
}

/// Splits at pauses, and wherever a yes gives way to other words without one.
pub fn split<'p, 'w>(
    phrases: &'p [ReplyPhrase<'w>],
    vocabulary: &ConfirmationVocabulary,
) -> Vec<ReplyClause<'p, 'w>> {
    let opens_clause = |phrase: &ReplyPhrase<'_>| {
        let is_opener = matches!(
            phrase.role,
            PhraseRole::Yes | PhraseRole::Acknowledgement | PhraseRole::Filler | PhraseRole::Thanks
        );
        let is_verb_or_subject =
            |word: &&str| vocabulary.is_verb(word) || vocabulary.subjects.has(word);
        is_opener || phrase.words.first().is_some_and(is_verb_or_subject)
    };

    phrases
        .split(|phrase| phrase.role == PhraseRole::Pause)
        .flat_map(|run| {
            run.chunk_by(|it, next| it.role != PhraseRole::Joiner || !opens_clause(next))
        })
        .flat_map(|run| split_off_opening(run, vocabulary))
        .filter(|clause| !clause.phrases.is_empty())
        .collect()
}

/// Splits the opening set phrases from the rest, so that "yeah sure, those are junk" reads alike
/// with or without its comma.
fn split_off_opening<'p, 'w>(
    phrases: &'p [ReplyPhrase<'w>],
    vocabulary: &ConfirmationVocabulary,
) -> [ReplyClause<'p, 'w>; 2] {
    let set_phrases = phrases.iter().take_while(|phrase| is_set_phrase(phrase)).count();
    let is_plain = phrases.iter().all(|it| is_set_phrase(it) || it.role == PhraseRole::Reference)
        && !is_order(&phrases[set_phrases..], vocabulary);
    let len = if is_plain { phrases.len() } else { set_phrases };

    let (opening, rest) = phrases.split_at(len);
    [
        ReplyClause { kind: set_phrase_kind(opening, vocabulary), phrases: opening },
        ReplyClause { kind: free_text_kind(rest, vocabulary), phrases: rest },
    ]
}

fn is_set_phrase(phrase: &ReplyPhrase<'_>) -> bool {
    matches!(
        phrase.role,
        PhraseRole::Yes
            | PhraseRole::Acknowledgement
            | PhraseRole::Thanks
            | PhraseRole::Filler
            | PhraseRole::Joiner
    )
}

fn has(phrases: &[ReplyPhrase<'_>], role: PhraseRole) -> bool {
    phrases.iter().any(|phrase| phrase.role == role)
}

/// The kind of a clause that is all set phrases.
fn set_phrase_kind(
    phrases: &[ReplyPhrase<'_>],
    vocabulary: &ConfirmationVocabulary,
) -> ReplyClauseKind {
    if has(phrases, PhraseRole::Yes) || passes_verdict(phrases, vocabulary) {
        ReplyClauseKind::Yes
    } else if has(phrases, PhraseRole::Acknowledgement) && phrases.last().is_some_and(is_set_phrase)
    {
        ReplyClauseKind::Acknowledgement
    } else {
        ReplyClauseKind::Courtesy
    }
}

/// "Sounds good" or "good idea".
fn passes_verdict(phrases: &[ReplyPhrase<'_>], vocabulary: &ConfirmationVocabulary) -> bool {
    phrases.iter().rposition(|phrase| phrase.role == PhraseRole::Acknowledgement).is_some_and(
        |at| {
            let (before, from_acknowledgement) = phrases.split_at(at);
            vocabulary.verdicts.occurs_in(&words_of(before))
                || vocabulary.plan_names.occurs_in(&words_of(from_acknowledgement))
        },
    )
}

fn is_order(phrases: &[ReplyPhrase<'_>], vocabulary: &ConfirmationVocabulary) -> bool {
    let words = words_of(phrases);
    match (phrases.first().map(|phrase| phrase.role), &words[..]) {
        (Some(PhraseRole::Other), _) => vocabulary.starts_with_verb(&words),
        // "Fix" is a verb in "fix it", but not in "fix looks good".
        (Some(PhraseRole::Reference), [first, rest @ ..]) => {
            vocabulary.is_verb(first) && (rest.is_empty() || vocabulary.object_openers.begins(rest))
        }
        _ => false,
    }
}

/// The kind of a clause in the writer's own words.
fn free_text_kind(
    phrases: &[ReplyPhrase<'_>],
    vocabulary: &ConfirmationVocabulary,
) -> ReplyClauseKind {
    let words = words_of(phrases);
    if is_order(phrases, vocabulary) {
        ReplyClauseKind::Order
    } else if vocabulary.scopes.begins(&words) {
        ReplyClauseKind::Scope
    } else if has(phrases, PhraseRole::Support) {
        ReplyClauseKind::Support
    } else if words.len() >= MIN_STATEMENT_WORDS && vocabulary.subjects.occurs_in(&words) {
        ReplyClauseKind::Statement
    } else {
        ReplyClauseKind::Fragment
    }
}

impl<'w> ReplyClause<'_, 'w> {
    pub fn has(&self, role: PhraseRole) -> bool {
        has(self.phrases, role)
    }

    pub fn words(&self) -> Vec<&'w str> {
        words_of(self.phrases)
    }

    /// The thing that a remark in favour of the plan begins by naming.
    pub fn topic(&self, vocabulary: &ConfirmationVocabulary) -> Option<&'w str> {
        let head = self.phrases.iter().find(|phrase| !vocabulary.articles.begins(phrase.words))?;
        let names_thing = head.role == PhraseRole::Other && !vocabulary.subjects.begins(head.words);
        head.words.first().copied().filter(|_| self.kind == ReplyClauseKind::Support && names_thing)
    }

    /// The words without the set phrases. Of an order, that leaves its verb and its object.
    pub fn own_words(&self) -> Vec<&'w str> {
        let own = self.phrases.iter().filter(|phrase| !is_set_phrase(phrase));
        own.flat_map(|phrase| phrase.words).copied().collect()
    }
}
