//! Finds what the human typed among all that an agent sends in the user's name.

use std::ops::Range;

use super::profile::TextKind;
use super::profiles::from_all_profiles;
use crate::wire::{Text, Turn};

const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’')];

/// A user message, reduced to the words that the human typed.
#[derive(Default)]
pub struct UserMessage<'a> {
    /// Without reminders, wrapping quotes or outer spaces.
    pub words: String,
    /// The text in which the words begin, and how many characters come before them.
    pub start: Option<(Text<'a>, usize)>,
    /// The kind of its last text that is not the human's.
    pub kind: Option<TextKind>,
}

impl<'a> UserMessage<'a> {
    /// The first `skills` texts of `turn` are the instructions of skills that have just been
    /// loaded.
    pub fn read(turn: &Turn<'a>, skills: usize) -> Self {
        let message = Self::gather(turn, skills);
        Self { words: unquote(message.words), ..message }
    }

    fn gather(turn: &Turn<'a>, mut skills: usize) -> Self {
        let mut message = Self::default();
        for text in &turn.texts {
            let unescaped = text.unescape();
            // What follows a notice in the same text belongs to it.
            if unescaped.starts_with('<') && agent_text_kind(&unescaped) == Some(TextKind::Aside) {
                message.kind = Some(TextKind::Aside);
                continue;
            }

            for range in outside_wrappers(&unescaped) {
                let range = inside_envelope(&unescaped, range);
                let part = unescaped[range.clone()].trim();
                let is_skill = skills > 0;
                skills -= usize::from(is_skill);

                if let Some(kind) = agent_text_kind(part).or(is_skill.then_some(TextKind::Aside)) {
                    message.kind = Some(kind);
                    if kind == TextKind::SideCall {
                        return message;
                    }
                    break;
                }

                message
                    .start
                    .get_or_insert_with(|| (*text, unescaped[..range.start].chars().count()));
                // Without this, the blank line would make a long text move to twice the room.
                message.words.reserve(part.len() + 2);
                message.words.extend([part, "\n\n"]);
            }
        }
        message
    }
}

/// What `text` is, if a profile knows it as the agent's own.
fn agent_text_kind(text: &str) -> Option<TextKind> {
    // A human may begin with a tag, but hardly closes it too.
    let is_closed = |opening: &str| {
        opening.strip_prefix('<').is_none_or(|tag| text.contains(&format!("</{tag}")))
    };

    let opened = from_all_profiles(|it| it.openings)
        .find(|(opening, _)| text.starts_with(opening) && is_closed(opening));
    opened
        .or_else(|| from_all_profiles(|it| it.whole_texts).find(|(whole, _)| text == *whole))
        .map(|(_, kind)| *kind)
}

/// The parts of `text`, none blank, that are outside wrapper elements and before any trailer.
fn outside_wrappers(text: &str) -> Vec<Range<usize>> {
    let trailers = from_all_profiles(|it| it.trailers)
        .filter(|trailer| text.contains(**trailer))
        .filter_map(|trailer| text.find(trailer));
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

/// `part` itself, unless all of it is one element whose content is the human's.
fn inside_envelope(text: &str, part: Range<usize>) -> Range<usize> {
    let inside = |tag: &&str| {
        let rest = text[part.clone()].trim_start().strip_prefix('<')?.strip_prefix(tag)?;
        let content = rest.split_once('>').filter(|_| rest.starts_with(['>', ' ']))?.1;
        let words = content.trim_end().strip_suffix('>')?.strip_suffix(tag)?.strip_suffix("</")?;
        let start = part.end - content.len();
        Some(start..start + words.len())
    };
    from_all_profiles(|it| it.envelopes).find_map(inside).unwrap_or(part.clone())
}

/// Finds the next wrapper element. One that is never closed runs to the end, so that text in doubt
/// is not taken for the human's.
fn next_wrapper(text: &str, from: usize) -> Option<Range<usize>> {
    text[from..].match_indices('<').find_map(|(offset, _)| {
        let start = from + offset;
        let element = &text[start + 1..];
        let opens = |tag: &&&str| {
            element.strip_prefix(**tag).is_some_and(|rest| rest.starts_with(['>', ' ']))
        };
        let closing = format!("</{}>", from_all_profiles(|it| it.wrappers).find(opens)?);
        let len = element.find(&closing).map_or(element.len(), |at| at + closing.len());
        Some(start..start + 1 + len)
    })
}

fn unquote(mut words: String) -> String {
    words.truncate(words.trim_end().len());
    let inside = |(open, close): (char, char)| {
        let inside = words.strip_prefix(open)?.strip_suffix(close)?;
        let start = open.len_utf8() + inside.len() - inside.trim_start().len();
        (!inside.starts_with(open)).then_some(start..start + inside.trim().len())
    };

    if let Some(inside) = QUOTES.into_iter().find_map(inside) {
        words.truncate(inside.end);
        words.drain(..inside.start);
    }
    words
}
