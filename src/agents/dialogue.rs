//! Finds what the human typed among all that an agent sends in the user's name.

use std::borrow::Cow;
use std::ops::Range;

use super::marks::{CANNED_REPLIES, Mark, OPENINGS, TRAILERS, WRAPPER_TAGS};
use crate::wire::{Edit, Role, Text, Turn};

const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')];

/// One message of the human's. It depends only on that message and those before it.
#[derive(Debug)]
pub struct HumanTurn<'t, 'a> {
    /// Without reminders, wrapping quotes or outer spaces.
    pub words: String,
    /// The last real assistant text, if no other human turn has answered it.
    answers: Option<&'t Turn<'a>>,
    /// The text in which the words begin, and how many characters come before them.
    start: (Text<'a>, usize),
}

impl HumanTurn<'_, '_> {
    /// What the assistant said last before this turn.
    pub fn answers(&self) -> Option<String> {
        let texts: Vec<Cow<'_, str>> = self.answers?.texts.iter().map(Text::unescape).collect();
        Some(texts.join("\n\n"))
    }

    /// Puts `preamble` right in front of the human's words, inside the same text.
    pub fn prepend(&self, preamble: &str) -> Edit {
        let (text, chars) = self.start;
        text.insert(chars, preamble)
    }
}

pub fn human_turns<'t, 'a>(turns: &'t [Turn<'a>]) -> Vec<HumanTurn<'t, 'a>> {
    let mut found = Vec::new();
    let mut last_said = None;
    let mut is_primed = false;
    for turn in turns {
        if turn.role == Role::Assistant {
            let is_canned =
                |text: &Text<'_>| CANNED_REPLIES.iter().any(|it| text.unescape().starts_with(it));
            if !(is_primed && turn.texts.iter().all(is_canned)) {
                last_said = Some(turn);
            }
            is_primed = false;
            continue;
        }
        let message = UserMessage::read(turn);
        is_primed = message.start.is_none() && message.mark == Some(Mark::Priming);
        if let Some(start) = message.start {
            let words = unquote(message.words);
            found.push(HumanTurn { words, answers: last_said.take(), start });
        }
        if message.mark == Some(Mark::SideCall) {
            break;
        }
    }
    found
}

#[derive(Default)]
struct UserMessage<'a> {
    words: String,
    start: Option<(Text<'a>, usize)>,
    /// The mark of its last text that has one.
    mark: Option<Mark>,
}

impl<'a> UserMessage<'a> {
    fn read(turn: &Turn<'a>) -> Self {
        let mut message = Self::default();
        for text in &turn.texts {
            let unescaped = text.unescape();
            for range in outside_wrappers(&unescaped) {
                let part = unescaped[range.clone()].trim();
                if let Some((_, mark)) =
                    OPENINGS.iter().find(|(opening, _)| part.starts_with(opening))
                {
                    message.mark = Some(*mark);
                    if *mark == Mark::SideCall {
                        return message;
                    }
                    break;
                }
                message
                    .start
                    .get_or_insert_with(|| (*text, unescaped[..range.start].chars().count()));
                message.words.extend([part, "\n\n"]);
            }
        }
        message
    }
}

/// The parts of `text`, none blank, that are outside wrapper elements and before any trailer.
fn outside_wrappers(text: &str) -> Vec<Range<usize>> {
    let trailers = TRAILERS
        .iter()
        .filter_map(|trailer| memchr::memmem::find(text.as_bytes(), trailer.as_bytes()));
    let text = &text[..trailers.min().unwrap_or(text.len())];
    let mut parts = Vec::new();
    let mut from = 0;
    while let Some(wrapper) = next_wrapper(text, from) {
        parts.push(from..wrapper.start);
        from = text.len() - text[wrapper.end..].trim_start().len();
    }
    parts.push(from..text.len());
    parts.retain(|part| !text[part.clone()].trim().is_empty());
    parts
}

/// An element that is never closed runs to the end: unsure text is not the human's.
fn next_wrapper(text: &str, from: usize) -> Option<Range<usize>> {
    text[from..].match_indices('<').find_map(|(offset, _)| {
        let start = from + offset;
        let element = &text[start + 1..];
        let opens = |tag: &&&str| {
            element.strip_prefix(**tag).is_some_and(|rest| rest.starts_with(['>', ' ']))
        };
        let closing = format!("</{}>", WRAPPER_TAGS.iter().find(opens)?);
        let len = element.find(&closing).map_or(element.len(), |at| at + closing.len());
        Some(start..start + 1 + len)
    })
}

fn unquote(mut words: String) -> String {
    words.truncate(words.trim_end().len());
    let inside = |(open, close): (char, char)| {
        let inside = words.strip_prefix(open)?.strip_suffix(close)?;
        (!inside.starts_with(open)).then_some(inside.trim())
    };
    QUOTES.into_iter().find_map(inside).map(str::to_owned).unwrap_or(words)
}
