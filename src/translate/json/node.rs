//! A JSON value to be written. Unlike `serde_json::Value`, it borrows its text and keeps the order
//! of members, on which a prompt cache and a model's answers depend.

use std::borrow::Cow;

use super::escaped::Escaped;
use crate::wire::Json;

/// Makes a [`JsonNode::Object`]. A member whose value is `None` or absent is left out.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::translate::json::JsonNode::Object(vec![
            $(($key.into(), $crate::translate::json::JsonNode::from($value))),*
        ])
    };
}
pub(in crate::translate) use object;

/// A JSON value that borrows its pieces.
#[derive(Clone, Debug, Default)]
pub enum JsonNode<'a> {
    /// Left out of the object or list that holds it.
    #[default]
    Absent,
    /// Well-formed JSON.
    Raw(Cow<'a, str>),
    Escaped(Escaped<'a>),
    Plain(Cow<'a, str>),
    Number(u64),
    List(Vec<Self>),
    Object(Vec<(Cow<'a, str>, Self)>),
}

impl<'a> JsonNode<'a> {
    pub const NULL: Self = Self::Raw(Cow::Borrowed("null"));
    pub const EMPTY_LIST: Self = Self::List(Vec::new());

    pub fn raw(json: impl Into<Cow<'a, str>>) -> Self {
        Self::Raw(json.into())
    }

    /// A list, or nothing if it would be empty.
    pub fn some(items: Vec<Self>) -> Self {
        if items.is_empty() { Self::Absent } else { Self::List(items) }
    }

    /// The members of `object`, so that some can be changed.
    pub fn members_of(object: Json<'a>) -> Self {
        let mut members = Vec::new();
        object.for_each_member(|key, value| members.push((key.to_owned().into(), value.into())));
        Self::Object(members)
    }

    /// Sets a member of an object: in its place if it is there, and otherwise at the end.
    pub fn with(mut self, key: &'a str, value: impl Into<Self>) -> Self {
        if let Self::Object(members) = &mut self {
            let place = members.iter().position(|(name, _)| name == key).unwrap_or(members.len());
            members.retain(|(name, _)| name != key);
            members.insert(place, (key.into(), value.into()));
        }
        self
    }

    /// Nothing, in place of an object without members.
    pub fn unless_empty(self) -> Self {
        match &self {
            Self::Object(members) if members.iter().all(|(_, it)| it.is_absent()) => Self::Absent,
            _ => self,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub fn to_bytes(&self, expected_len: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(expected_len);
        self.write(&mut bytes);
        bytes
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        // Writing a string or a number to memory cannot fail.
        match self {
            Self::Absent => out.extend(b"null"),
            Self::Raw(json) => out.extend(json.as_bytes()),
            Self::Plain(text) => drop(serde_json::to_writer(out, text)),
            Self::Number(number) => drop(serde_json::to_writer(out, number)),
            Self::Escaped(text) => {
                out.push(b'"');
                out.extend(text.as_str().as_bytes());
                out.push(b'"');
            }
            Self::List(items) => {
                out.push(b'[');
                for (index, item) in items.iter().filter(|it| !it.is_absent()).enumerate() {
                    out.extend((index > 0).then_some(b','));
                    item.write(out);
                }
                out.push(b']');
            }
            Self::Object(members) => {
                out.push(b'{');
                let present = members.iter().filter(|(_, value)| !value.is_absent());
                for (index, (key, value)) in present.enumerate() {
                    out.extend((index > 0).then_some(b','));
                    JsonNode::from(&**key).write(out);
                    out.push(b':');
                    value.write(out);
                }
                out.push(b'}');
            }
        }
    }
}

impl<'a> From<Json<'a>> for JsonNode<'a> {
    fn from(value: Json<'a>) -> Self {
        if value.is_absent() { Self::Absent } else { Self::raw(value.raw()) }
    }
}

impl<'a> From<Escaped<'a>> for JsonNode<'a> {
    fn from(text: Escaped<'a>) -> Self {
        Self::Escaped(text)
    }
}

impl<'a> From<&'a Escaped<'_>> for JsonNode<'a> {
    fn from(text: &'a Escaped<'_>) -> Self {
        Self::Escaped(text.borrowed())
    }
}

impl<'a> From<&'a str> for JsonNode<'a> {
    fn from(text: &'a str) -> Self {
        Self::Plain(text.into())
    }
}

impl From<String> for JsonNode<'_> {
    fn from(text: String) -> Self {
        Self::Plain(text.into())
    }
}

impl From<bool> for JsonNode<'_> {
    fn from(flag: bool) -> Self {
        Self::raw(if flag { "true" } else { "false" })
    }
}

impl From<u64> for JsonNode<'_> {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<usize> for JsonNode<'_> {
    fn from(number: usize) -> Self {
        Self::Number(number as u64)
    }
}

impl From<Vec<Self>> for JsonNode<'_> {
    fn from(items: Vec<Self>) -> Self {
        Self::List(items)
    }
}

impl<T: Into<Self>> From<Option<T>> for JsonNode<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}
