//! The words of a reply as known phrases, each with the part that it plays.

use super::Vocabulary;
use crate::rules::phrases::Phrases;
use crate::rules::sentences::PAUSE;
use crate::rules::spelling;

/// With so many letters, "go ahead" is still itself when one of them is wrong.
const MIN_LEN_FOR_ANY_SLIP: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhraseRole {
    Pause,
    Yes,
    Nod,
    Thanks,
    Filler,
    Joiner,
    /// A reason to go ahead.
    Support,
    /// Rules out a plain yes wherever it stands.
    Objection(&'static str),
    /// Qualifies a yes or an order, but is harmless in a story.
    Caution,
    /// A milder caution.
    Hedge,
    Negation,
    Reference,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct ReplyPhrase<'w> {
    pub role: PhraseRole,
    pub words: &'w [&'w str],
}

impl Vocabulary {
    /// Of two phrases of the same length, the later list wins.
    fn roles(&self) -> [(&Phrases, PhraseRole); 18] {
        [
            (&self.references, PhraseRole::Reference),
            (&self.supports, PhraseRole::Support),
            (&self.fillers, PhraseRole::Filler),
            (&self.joiners, PhraseRole::Joiner),
            (&self.thanks, PhraseRole::Thanks),
            (&self.nods, PhraseRole::Nod),
            (&self.negations, PhraseRole::Negation),
            (&self.hedges, PhraseRole::Hedge),
            (&self.cautions, PhraseRole::Caution),
            (&self.refusals, PhraseRole::Objection("refuses")),
            (&self.conditions, PhraseRole::Objection("sets a condition")),
            (&self.limits, PhraseRole::Objection("limits or changes the plan")),
            (&self.delays, PhraseRole::Objection("puts it off")),
            (&self.doubts, PhraseRole::Objection("has a doubt or a question")),
            (&self.additions, PhraseRole::Objection("adds another task")),
            (&self.sarcasms, PhraseRole::Objection("may not mean it")),
            (&self.foreign_yeses, PhraseRole::Yes),
            (&self.yeses, PhraseRole::Yes),
        ]
    }

    /// The yes that has these letters, wherever their spaces are: "goa head".
    fn yes_spelt(&self, text: &str) -> Option<&[String]> {
        let letters = text.bytes().filter(|letter| *letter != b' ');
        let is_spelt =
            |phrase: &&[String]| phrase.iter().flat_map(|word| word.bytes()).eq(letters.clone());
        let is_near = |phrase: &&[String]| {
            text.len() >= MIN_LEN_FOR_ANY_SLIP && strsim::osa_distance(text, &phrase.join(" ")) == 1
        };
        let spelt = self.yeses.iter().chain(self.nods.iter()).filter(is_spelt).min();
        spelt.or_else(|| self.directives.iter().filter(is_near).min())
    }

    fn knows(&self, word: &str) -> bool {
        let others = [&self.often_mistyped, &self.subjects, &self.lookalikes];
        let mut lists = self.roles().into_iter().map(|(list, _)| list).chain(others);
        lists.any(|list| list.has(word)) || self.is_verb(word)
    }

    /// A verb that is in no list is known by its object: "repoint it".
    pub(super) fn starts_with_verb(&self, words: &[&str]) -> bool {
        let Some((first, rest)) = words.split_first() else {
            return false;
        };
        let is_bare_form = !["ed", "ing", "s", "ly"].iter().any(|ending| first.ends_with(ending));
        let is_other_word = [&self.auxiliaries, &self.subjects, &self.recollections]
            .iter()
            .any(|list| list.has(first));
        self.is_verb(first) || (is_bare_form && !is_other_word && self.object_openers.begins(rest))
    }

    pub(super) fn is_verb(&self, word: &str) -> bool {
        [&self.actions, &self.deletions, &self.executions].iter().any(|list| list.has(word))
    }
}

/// Folded text with a `PAUSE` for any punctuation and around each emoji.
pub fn space_out(folded: &str, vocabulary: &Vocabulary) -> String {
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

/// A dot or a dash is punctuation only at the end of a token, so that paths stay whole.
pub fn words<'w>(spaced: &'w str, vocabulary: &'w Vocabulary) -> Vec<&'w str> {
    let with_pause = |token: &'w str| {
        let word = token.trim_end_matches(['.', '-']);
        let meant = spelling::corrected(word.trim_matches('_'), &vocabulary.often_mistyped, |it| {
            vocabulary.knows(it)
        });
        [meant, if word == token { "" } else { PAUSE }]
    };
    if let Some(yes) = vocabulary.yes_spelt(spaced) {
        return yes.iter().map(String::as_str).collect();
    }
    spaced.split_whitespace().flat_map(with_pause).filter(|word| !word.is_empty()).collect()
}

/// The longest phrase wins, which is how "no problem" comes to be no refusal.
pub fn split<'w>(mut words: &'w [&'w str], vocabulary: &Vocabulary) -> Vec<ReplyPhrase<'w>> {
    let mut pieces = Vec::new();
    while let Some(first) = words.first() {
        let matches = vocabulary
            .roles()
            .into_iter()
            .filter_map(|(list, role)| Some((words.len() - list.strip(words)?.len(), role)));
        let unknown = (1, unlisted_role(first));
        let (len, role) = matches.max_by_key(|(len, _)| *len).unwrap_or(unknown);
        let (phrase, rest) = words.split_at(len);
        pieces.push(ReplyPhrase { role, words: phrase });
        words = rest;
    }
    pieces
}

fn unlisted_role(word: &str) -> PhraseRole {
    let is_emoji = !word.is_ascii() && !word.chars().any(char::is_alphanumeric);
    if word == PAUSE || is_emoji { PhraseRole::Pause } else { PhraseRole::Other }
}

pub fn words_of<'w>(pieces: &[ReplyPhrase<'w>]) -> Vec<&'w str> {
    pieces.iter().flat_map(|piece| piece.words).copied().collect()
}
