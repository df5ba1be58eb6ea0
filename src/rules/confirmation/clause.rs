//! What one clause of a reply does.

use super::Vocabulary;
use super::pieces::{PhraseRole, ReplyPhrase, words_of};

/// A shorter remark is more likely a fragment that picks something out than a story.
const MIN_STORY_WORDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyClauseKind {
    Yes,
    /// "Ok" or "nice": a yes only if nothing gives it another sense.
    Nod,
    Courtesy,
    /// Tells the assistant to do something, which had better be the plan.
    Order,
    /// Gives a reason to go ahead.
    Support,
    /// Any other statement.
    Story,
    /// Says where or when: "on staging".
    Scope,
    Fragment,
}

#[derive(Debug)]
pub struct ReplyClause<'p, 'w> {
    pub kind: ReplyClauseKind,
    pub pieces: &'p [ReplyPhrase<'w>],
}

/// Splits at pauses, and wherever a yes gives way to other words without one.
pub fn split<'p, 'w>(
    pieces: &'p [ReplyPhrase<'w>],
    vocabulary: &Vocabulary,
) -> Vec<ReplyClause<'p, 'w>> {
    let opens_clause = |piece: &ReplyPhrase<'_>| {
        matches!(
            piece.role,
            PhraseRole::Yes | PhraseRole::Nod | PhraseRole::Filler | PhraseRole::Thanks
        ) || piece
            .words
            .first()
            .is_some_and(|it| vocabulary.is_verb(it) || vocabulary.subjects.has(it))
    };
    pieces
        .split(|piece| piece.role == PhraseRole::Pause)
        .flat_map(|run| {
            run.chunk_by(|it, next| it.role != PhraseRole::Joiner || !opens_clause(next))
        })
        .flat_map(|run| split_off_opening(run, vocabulary))
        .filter(|clause| !clause.pieces.is_empty())
        .collect()
}

/// Reads "yeah sure, those are junk" alike with or without its comma.
fn split_off_opening<'p, 'w>(
    pieces: &'p [ReplyPhrase<'w>],
    vocabulary: &Vocabulary,
) -> [ReplyClause<'p, 'w>; 2] {
    let formulas = pieces.iter().take_while(|piece| is_formula(piece)).count();
    let is_plain = pieces.iter().all(|it| is_formula(it) || it.role == PhraseRole::Reference)
        && !is_order(&pieces[formulas..], vocabulary);
    let len = if is_plain { pieces.len() } else { formulas };
    let (opening, rest) = pieces.split_at(len);
    [
        ReplyClause { kind: formula_kind(opening, vocabulary), pieces: opening },
        ReplyClause { kind: free_kind(rest, vocabulary), pieces: rest },
    ]
}

fn is_formula(piece: &ReplyPhrase<'_>) -> bool {
    matches!(
        piece.role,
        PhraseRole::Yes
            | PhraseRole::Nod
            | PhraseRole::Thanks
            | PhraseRole::Filler
            | PhraseRole::Joiner
    )
}

fn has(pieces: &[ReplyPhrase<'_>], role: PhraseRole) -> bool {
    pieces.iter().any(|piece| piece.role == role)
}

/// For a clause that is all set phrases.
fn formula_kind(pieces: &[ReplyPhrase<'_>], vocabulary: &Vocabulary) -> ReplyClauseKind {
    if has(pieces, PhraseRole::Yes) || passes_verdict(pieces, vocabulary) {
        ReplyClauseKind::Yes
    } else if has(pieces, PhraseRole::Nod) && pieces.last().is_some_and(is_formula) {
        ReplyClauseKind::Nod
    } else {
        ReplyClauseKind::Courtesy
    }
}

/// "Sounds good" or "good idea".
fn passes_verdict(pieces: &[ReplyPhrase<'_>], vocabulary: &Vocabulary) -> bool {
    pieces.iter().rposition(|piece| piece.role == PhraseRole::Nod).is_some_and(|at| {
        let (before, from_nod) = pieces.split_at(at);
        vocabulary.verdicts.occurs_in(&words_of(before))
            || vocabulary.plan_names.occurs_in(&words_of(from_nod))
    })
}

fn is_order(pieces: &[ReplyPhrase<'_>], vocabulary: &Vocabulary) -> bool {
    let words = words_of(pieces);
    match (pieces.first().map(|piece| piece.role), &words[..]) {
        (Some(PhraseRole::Other), _) => vocabulary.starts_with_verb(&words),
        // "Fix" is a verb in "fix it", but not in "fix looks good".
        (Some(PhraseRole::Reference), [first, rest @ ..]) => {
            vocabulary.is_verb(first) && (rest.is_empty() || vocabulary.object_openers.begins(rest))
        }
        _ => false,
    }
}

/// For a clause in the writer's own words.
fn free_kind(pieces: &[ReplyPhrase<'_>], vocabulary: &Vocabulary) -> ReplyClauseKind {
    let words = words_of(pieces);
    if is_order(pieces, vocabulary) {
        ReplyClauseKind::Order
    } else if vocabulary.scopes.begins(&words) {
        ReplyClauseKind::Scope
    } else if has(pieces, PhraseRole::Support) {
        ReplyClauseKind::Support
    } else if words.len() >= MIN_STORY_WORDS && vocabulary.subjects.occurs_in(&words) {
        ReplyClauseKind::Story
    } else {
        ReplyClauseKind::Fragment
    }
}

impl<'w> ReplyClause<'_, 'w> {
    pub fn has(&self, role: PhraseRole) -> bool {
        has(self.pieces, role)
    }

    pub fn words(&self) -> Vec<&'w str> {
        words_of(self.pieces)
    }

    /// The thing that a remark in favour of the plan begins by naming.
    pub fn topic(&self, vocabulary: &Vocabulary) -> Option<&'w str> {
        let head = self.pieces.iter().find(|piece| !vocabulary.articles.begins(piece.words))?;
        let names_thing = head.role == PhraseRole::Other && !vocabulary.subjects.begins(head.words);
        head.words.first().copied().filter(|_| self.kind == ReplyClauseKind::Support && names_thing)
    }

    /// Without the set phrases, which leaves of an order its verb and what that applies to.
    pub fn own_words(&self) -> Vec<&'w str> {
        let own = self.pieces.iter().filter(|piece| !is_formula(piece));
        own.flat_map(|piece| piece.words).copied().collect()
    }
}
