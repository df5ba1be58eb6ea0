//! A conversation, the same in every dialect, borrowed from the request.

use std::borrow::Cow;

use super::json::Json;
use super::splice::Edit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Sent in the user's name, which does not mean that a human typed it.
    User,
    Assistant,
}

/// The texts of a user's or assistant's message: its string, or its text blocks.
/// System prompts, tool calls, tool results, reasoning and images are not turns.
#[derive(Debug)]
pub struct Turn<'a> {
    pub role: Role,
    pub texts: Vec<Text<'a>>,
}

impl<'a> Turn<'a> {
    /// Reads a message whose content is a string or a list of blocks. `None` if it has no text.
    pub(super) fn read(document: &'a str, role: Role, content: Json<'a>) -> Option<Self> {
        let mut texts = Vec::from_iter(Text::new(document, content));
        content.for_each(["type", "text"], |[kind, text]| {
            if matches!(kind.text().as_deref(), Some("text" | "input_text" | "output_text")) {
                texts.extend(Text::new(document, text));
            }
        });
        (!texts.is_empty()).then_some(Self { role, texts })
    }
}

impl Role {
    pub(super) fn read(role: Json<'_>) -> Option<Self> {
        match &*role.text()? {
            "user" => Some(Self::User),
            "assistant" => Some(Self::Assistant),
            _ => None,
        }
    }
}

/// A string in the request, still escaped.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    document: &'a str,
    string: Json<'a>,
}

impl<'a> Text<'a> {
    fn new(document: &'a str, string: Json<'a>) -> Option<Self> {
        (string.text_len() > 0).then_some(Self { document, string })
    }

    pub fn unescape(&self) -> Cow<'a, str> {
        self.string.text().unwrap_or_default()
    }

    /// Without unescaping anything, so `opening` must need no escapes.
    pub fn opens_with(&self, opening: &str) -> bool {
        self.string.raw()[1..].starts_with(opening)
    }

    /// Inserts `addition` after the first `chars` characters of the unescaped text.
    pub fn insert(&self, chars: usize, addition: &str) -> Edit {
        let quoted = self.string.raw();
        let mut rest = &quoted[1..quoted.len() - 1];
        for _ in 0..chars {
            rest = &rest[escaped_char_len(rest)..];
        }
        let escaped = serde_json::Value::from(addition).to_string();
        Edit::replace(self.document, &rest[..0], escaped[1..escaped.len() - 1].to_owned())
    }
}

/// How many bytes of well-formed JSON text stand for its first character.
fn escaped_char_len(escaped: &str) -> usize {
    let code_unit = |at: usize| {
        let digits = escaped.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    match code_unit(0) {
        Some(0xD800..=0xDBFF) if matches!(code_unit(6), Some(0xDC00..=0xDFFF)) => 12,
        Some(_) => 6,
        None if escaped.starts_with('\\') => 2,
        None => escaped.chars().next().map_or(0, char::len_utf8),
    }
}
