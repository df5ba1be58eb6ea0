//! What is said in a conversation, the same in every dialect, borrowed from the request.

use std::borrow::Cow;

use crate::wire::json::splice::Edit;
use crate::wire::json::{Json, escapes};

const TEXT_SEPARATOR: &str = "\n\n";

/// Who sent a message.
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
    /// Its texts, with blank lines between them.
    pub fn text(&self) -> String {
        let mut joined = String::with_capacity(self.max_text_len());
        for (index, text) in self.texts.iter().enumerate() {
            joined.push_str(if index == 0 { "" } else { TEXT_SEPARATOR });
            escapes::unescape_onto(&mut joined, text.escaped(), usize::MAX);
        }
        joined
    }

    /// A bound on the length of [`Self::text`], which costs no reading.
    pub fn max_text_len(&self) -> usize {
        self.texts.iter().map(|text| text.escaped().len() + TEXT_SEPARATOR.len()).sum()
    }
}

impl Role {
    pub(in crate::wire) fn read(role: Json<'_>) -> Option<Self> {
        match &*role.name()? {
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
    pub(in crate::wire) fn new(document: &'a str, string: Json<'a>) -> Option<Self> {
        string.is_string().then_some(Self { document, string })
    }

    pub fn unescape(&self) -> Cow<'a, str> {
        self.string.text().unwrap_or_default()
    }

    /// At most its first `max_len` bytes.
    pub fn unescape_start(&self, max_len: usize) -> Cow<'a, str> {
        self.string.text_start(max_len).unwrap_or_default()
    }

    /// As it stands between its quotes, without a copy.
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
            rest = escapes::split_first(rest).map_or(rest, |(_, after)| after);
        }
        self.insert_before(rest, addition)
    }

    fn insert_before(&self, rest: &str, addition: &str) -> Edit {
        let escaped = serde_json::Value::from(addition).to_string();
        Edit::replace(self.document, &rest[..0], escaped[1..escaped.len() - 1].to_owned())
    }
}
