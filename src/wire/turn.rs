//! What is said in a conversation, the same in every dialect, borrowed from the request.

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

impl Turn<'_> {
    pub fn text(&self) -> String {
        self.texts.iter().map(Text::unescape).collect::<Vec<_>>().join("\n\n")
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
    pub(super) fn new(document: &'a str, string: Json<'a>) -> Option<Self> {
        string.is_string().then_some(Self { document, string })
    }

    pub fn unescape(&self) -> Cow<'a, str> {
        self.string.text().unwrap_or_default()
    }

    /// As it stands between its quotes, for a look that should not cost a copy.
    pub fn escaped(&self) -> &'a str {
        let quoted = self.string.raw();
        &quoted[1..quoted.len() - 1]
    }

    pub fn append(&self, addition: &str) -> Edit {
        self.insert_before(&self.escaped()[self.escaped().len()..], addition)
    }

    /// Inserts `addition` after the first `chars` characters of the unescaped text.
    pub fn insert(&self, chars: usize, addition: &str) -> Edit {
        let mut rest = self.escaped();
        for _ in 0..chars {
            rest = &rest[escaped_char_len(rest)..];
        }
        self.insert_before(rest, addition)
    }

    fn insert_before(&self, rest: &str, addition: &str) -> Edit {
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
