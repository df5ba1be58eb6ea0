//! Turns a reply and a proposal into words, with each mark of punctuation as a word of its own.

use std::sync::LazyLock;

use regex::Regex;

use super::ConfirmationVocabulary;
use crate::rules::phrases::{Reason, is_unspaced};
use crate::rules::sentences::{PAUSE, fold, last_clause};
use crate::rules::spelling;
use crate::text::end_of;

const STOP: &str = ".";
pub const QUESTION_MARK: &str = "?";
const FENCE: &str = "```";

/// Quotes, emphasis, and what only tints or joins an emoji.
const UNSPOKEN: &str = "\"`*“”«»¿\u{200d}🏻🏼🏽🏾🏿";

/// Of a longer proposal, only this much of its end is read.
const MAX_PROPOSAL_LEN: usize = 16_000;

/// Three words or more in brackets, or a question mark in code. Neither asks or offers anything.
static ASIDE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r" \((?:[^() \n]+ ){2}[^()\n]*\)|\?`").ok());

/// The reply without what was pasted before it. After a yes, a paste may be a new task.
pub fn of_reply(reply: &str, vocabulary: &ConfirmationVocabulary) -> Result<String, Reason> {
    let reply = reply.trim();
    let reply = reply.strip_prefix(FENCE).and_then(|it| it.strip_suffix(FENCE)).unwrap_or(reply);
    if reply.contains(FENCE) {
        return Err(Reason::new(&[], "has a block of code"));
    }

    let folded = fold(reply);
    let label = folded.split([' ', ':']).next().unwrap_or_default();
    let is_output = vocabulary.output_labels.has(label) || label.ends_with("error");
    let is_typed = |line: &&str| {
        !is_output || !line.contains(|it: char| it.is_ascii_digit() || ":$/%".contains(it))
    };
    let (pasted, last) = folded.rsplit_once('\n').unwrap_or(("", &folded));
    let written = pasted.lines().filter(is_typed).chain([last]).collect::<Vec<_>>().join("\n");
    let is_said = |token: &&str| !vocabulary.emoticons.has(token.trim_end());
    Ok(space_out(&written.split_inclusive(' ').filter(is_said).collect::<String>()))
}

pub fn of_proposal(proposal: &str) -> String {
    // A plan that is set out in a code block may end in its "Proceed?".
    let in_block = proposal.trim_end().strip_suffix("?\n```").and_then(|it| it.rsplit_once("\n\n"));
    let ask = in_block.filter(|it| !it.1.contains('\n')).map(|it| format!("\n{}?", fold(it.1)));
    // The end matters most, so a fence that lacks its mate is taken to close a block.
    let opening = if proposal.matches(FENCE).count() % 2 == 1 { FENCE } else { "" };
    let said = fold(&format!("{opening}{proposal}")) + &ask.unwrap_or_default();
    let said = end_of(&said, MAX_PROPOSAL_LEN);
    space_out(&ASIDE.as_ref().map_or(said.into(), |it| it.replace_all(said, "")))
}

/// Puts spaces around punctuation, emoji and each sign of a script that has none. Paths stay whole.
fn space_out(folded: &str) -> String {
    let mut spaced = String::new();
    let folded = folded.replace("e.g.", "eg").replace("i.e.", "ie").replace("..", " , ");
    let mut letters = folded.chars().peekable();
    while let Some(letter) = letters.next() {
        let ends_word = letters.peek().is_none_or(|next| !next.is_alphanumeric() && *next != '/');
        let is_list_number =
            || matches!(spaced.as_bytes(), [.., b'.', b' ', b'0'..=b'9'] | [b'0'..=b'9']);
        match letter {
            _ if UNSPOKEN.contains(letter) => {}
            '?' | '？' | '؟' | '❓' | '❔' => spaced.push_str(" ? "),
            '.' if ends_word && is_list_number() => spaced.push_str(" , "),
            '.' if ends_word => spaced.push_str(" . "),
            '\n' | '!' | '。' | '！' => spaced.push_str(" . "),
            '-' | '_' | ':' if ends_word => spaced.push_str(" , "),
            _ if ",，、：—–;()[]|#".contains(letter) => spaced.push_str(" , "),
            _ if letter.is_whitespace() => spaced.push(' '),
            _ if is_unspaced(letter) => spaced.extend([' ', letter, ' ']),
            _ if letter.is_ascii() || letter.is_alphanumeric() => spaced.push(letter),
            _ => spaced.extend([' ', ',', ' ', letter, ' ', ',', ' ']),
        }
    }

    // Where "a" names an option, a capital tells it from the article.
    let mut words: Vec<&str> = spaced.split_whitespace().collect();
    for at in 0..words.len() {
        let has_noun = words.get(at + 1).is_some_and(|it| it.contains(char::is_alphanumeric));
        let is_named = at > 0 && matches!(words[at - 1], "option" | "approach" | "path");
        if words[at] == "a" && (is_named || !has_noun) {
            words[at] = "A";
        }
    }
    words.join(" ")
}

/// The words of a reply with their typos corrected, a pause for each stop, and no signature.
pub fn corrected<'w>(spaced: &'w str, vocabulary: &'w ConfirmationVocabulary) -> Vec<&'w str> {
    // A space may have slipped: "goa head".
    let letters = |text: &'w str| text.bytes().filter(|letter| *letter != b' ');
    let yeses = vocabulary.yeses.like(spaced).chain(vocabulary.nods.like(spaced));
    let spaced = yeses.filter(|yes| letters(yes).eq(letters(spaced))).min().unwrap_or(spaced);

    let is_known = |word: &str| vocabulary.knows(word);
    let words = spaced.split(' ').map(|word| if word == STOP { PAUSE } else { word });
    let mut words: Vec<&str> =
        words.map(|it| spelling::corrected(it, &vocabulary.often_mistyped, is_known)).collect();
    if let [before @ .., PAUSE, name] = &words[..]
        && vocabulary.sign_offs.occurs_in(last_clause(before))
        && !is_known(name)
    {
        words.pop();
    }
    words
}

/// Splits at stops. A question keeps its mark as its last word.
pub fn sentences<'s, 'w>(words: &'s [&'w str]) -> Vec<&'s [&'w str]> {
    let trimmed = |sentence: &'s [&'w str]| {
        let is_word = |word: &&str| word.contains(char::is_alphanumeric);
        let end = sentence.iter().rposition(|word| is_word(word) || *word == QUESTION_MARK)?;
        Some(&sentence[sentence.iter().position(is_word)?..=end])
    };
    words.split_inclusive(|word| [STOP, QUESTION_MARK].contains(word)).filter_map(trimmed).collect()
}
