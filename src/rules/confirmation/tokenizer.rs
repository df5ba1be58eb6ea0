//! Splits a reply into words, and those into known phrases, each with its role.

use super::ConfirmationVocabulary;
use crate::rules::phrases::Phrases;
use crate::rules::sentences::PAUSE;
use crate::rules::spelling;

/// With so many letters, "go ahead" is still itself when one of them is wrong.
const MIN_LEN_FOR_ANY_TYPO: usize = 8;

/// The role that a phrase has in a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhraseRole {
    Pause,
    Yes,
    /// "Ok" or "nice", which may or may not be a yes.
    Acknowledgement,
    Thanks,
    Filler,
    Joiner,
    /// A reason to go ahead.
    Support,
    /// Rules out a plain yes wherever it stands.
    Objection(&'static str),
    /// Qualifies a yes or an order, but is harmless in a statement about the past.
    Caution,
    /// A milder caution.
    Hedge,
    Negation,
    /// Points at the plan without naming anything new.
    Reference,
    Other,
}

/// A phrase of a reply with its role. A word that is in no list is a phrase by itself.
#[derive(Clone, Copy, Debug)]
pub struct ReplyPhrase<'w> {
    pub role: PhraseRole,
    pub words: &'w [&'w str],
}

/// Each list with its role. Of two phrases of the same length, the later list wins.
fn roles(vocabulary: &ConfirmationVocabulary) -> [(&Phrases, PhraseRole); 18] {
    [
        (&vocabulary.references, PhraseRole::Reference),
        (&vocabulary.supports, PhraseRole::Support),
        (&vocabulary.fillers, PhraseRole::Filler),
        (&vocabulary.joiners, PhraseRole::Joiner),
        (&vocabulary.thanks, PhraseRole::Thanks),
        (&vocabulary.nods, PhraseRole::Acknowledgement),
        (&vocabulary.negations, PhraseRole::Negation),
        (&vocabulary.hedges, PhraseRole::Hedge),
        (&vocabulary.cautions, PhraseRole::Caution),
        (&vocabulary.refusals, PhraseRole::Objection("refuses")),
        (&vocabulary.conditions, PhraseRole::Objection("sets a condition")),
        (&vocabulary.limits, PhraseRole::Objection("limits or changes the plan")),
        (&vocabulary.delays, PhraseRole::Objection("puts it off")),
        (&vocabulary.doubts, PhraseRole::Objection("has a doubt or a question")),
        (&vocabulary.additions, PhraseRole::Objection("adds another task")),
        (&vocabulary.sarcasms, PhraseRole::Objection("may not mean it")),
        (&vocabulary.foreign_yeses, PhraseRole::Yes),
        (&vocabulary.yeses, PhraseRole::Yes),
    ]
}

/// The yes that has these letters, wherever their spaces are: "goa head".
fn misspelt_yes<'v>(text: &str, vocabulary: &'v ConfirmationVocabulary) -> Option<&'v str> {
    let letters = text.bytes().filter(|letter| *letter != b' ');
    let is_spelt =
        |phrase: &&str| phrase.bytes().filter(|letter| *letter != b' ').eq(letters.clone());
    let is_near = |phrase: &&str| {
        text.len() >= MIN_LEN_FOR_ANY_TYPO && strsim::osa_distance(text, phrase) == 1
    };

    let spelt = vocabulary.yeses.iter().chain(vocabulary.nods.iter()).filter(is_spelt).min();
    spelt.or_else(|| vocabulary.directives.iter().filter(is_near).min())
}

fn is_known(word: &str, vocabulary: &ConfirmationVocabulary) -> bool {
    let others = [&vocabulary.often_mistyped, &vocabulary.subjects, &vocabulary.lookalikes];
    let mut lists = roles(vocabulary).into_iter().map(|(list, _)| list).chain(others);
    lists.any(|list| list.has(word)) || vocabulary.is_verb(word)
}

/// Folded text with a `PAUSE` for any punctuation and around each emoji.
pub fn space_out(folded: &str, vocabulary: &ConfirmationVocabulary) -> String {
    let mut spaced = String::new();
    for token in folded.split_inclusive(char::is_whitespace) {
        let token = if vocabulary.emoticons.has(token.trim_end()) { PAUSE } else { token };
        for c in token.replace("...", PAUSE).chars() {
            match c {
                '"' | '`' | '*' | '“' | '”' | '«' | '»' | '\u{200d}' | '🏻'..='🏿' => {}
                '\n' | ',' | ';' | ':' | '!' | '(' | ')' | '…' | '–' | '—' => {
                    spaced.push_str(" , ");
                }
                _ if c.is_ascii() || c.is_alphanumeric() || c.is_whitespace() => spaced.push(c),
                _ => spaced.extend([' ', ',', ' ', c, ' ', ',', ' ']),
            }
        }
    }
    spaced
}

/// Splits the output of [`space_out`] into words, and corrects their typos.
///
/// A dot or a dash is punctuation only at the end of a token, so that paths stay whole.
pub fn words<'w>(spaced: &'w str, vocabulary: &'w ConfirmationVocabulary) -> Vec<&'w str> {
    let with_pause = |token: &'w str| {
        let word = token.trim_end_matches(['.', '-']);
        let meant = spelling::corrected(word.trim_matches('_'), &vocabulary.often_mistyped, |it| {
            is_known(it, vocabulary)
        });
        [meant, if word == token { "" } else { PAUSE }]
    };

    if let Some(yes) = misspelt_yes(spaced, vocabulary) {
        return yes.split(' ').collect();
    }
    spaced.split_whitespace().flat_map(with_pause).filter(|word| !word.is_empty()).collect()
}

/// Groups words into phrases. The longest phrase wins, so "no problem" is no refusal.
pub fn split<'w>(
    mut words: &'w [&'w str],
    vocabulary: &ConfirmationVocabulary,
) -> Vec<ReplyPhrase<'w>> {
    let mut phrases = Vec::new();
    while let Some(first) = words.first() {
        let matches = roles(vocabulary)
            .into_iter()
            .filter_map(|(list, role)| Some((words.len() - list.strip(words)?.len(), role)));
        let unknown = (1, unlisted_role(first));
        let (len, role) = matches.max_by_key(|(len, _)| *len).unwrap_or(unknown);

        let (phrase, rest) = words.split_at(len);
        phrases.push(ReplyPhrase { role, words: phrase });
        words = rest;
    }
    phrases
}

fn unlisted_role(word: &str) -> PhraseRole {
    let is_emoji = !word.is_ascii() && !word.chars().any(char::is_alphanumeric);
    if word == PAUSE || is_emoji { PhraseRole::Pause } else { PhraseRole::Other }
}

pub fn words_of<'w>(phrases: &[ReplyPhrase<'w>]) -> Vec<&'w str> {
    phrases.iter().flat_map(|phrase| phrase.words).copied().collect()
}
