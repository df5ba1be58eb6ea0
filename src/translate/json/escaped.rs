//! Text in the form that it has between the quotes of a JSON string.

use std::borrow::Cow;

use serde_json::Value;

use crate::wire::{Json, escapes};

/// Text with its JSON escapes still in it. Nearly all of a call is such text, and it crosses as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Escaped<'a>(Cow<'a, str>);

impl<'a> Escaped<'a> {
    /// Empty unless `value` is a string.
    pub fn of(value: Json<'a>) -> Self {
        let inside = value.raw().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        Self(inside.unwrap_or_default().into())
    }

    /// A string's text, or the JSON of any other value. Empty for null.
    pub fn of_any(value: Json<'a>) -> Self {
        if value.is_string() || value.is_null_or_absent() {
            Self::of(value)
        } else {
            Self::plain(value.raw())
        }
    }

    pub fn plain(text: &str) -> Self {
        let mut quoted = Value::from(text).to_string();
        quoted.pop();
        quoted.remove(0);
        Self(quoted.into())
    }

    /// The `texts` as paragraphs of one.
    pub fn paragraphs<'t: 'a>(texts: impl IntoIterator<Item = &'a Escaped<'t>>) -> Self {
        let mut joined = Self::default();
        for text in texts {
            if joined.is_empty() {
                joined = Self(text.as_str().into());
            } else {
                joined.0.to_mut().extend([r"\n\n", text.as_str()]);
            }
        }
        joined
    }

    pub fn concat(texts: &[&Escaped<'_>]) -> Self {
        Self(texts.iter().map(|text| text.as_str()).collect())
    }

    pub fn borrowed(&self) -> Escaped<'_> {
        self.since(0)
    }

    pub fn to_static(&self) -> Escaped<'static> {
        Escaped(self.0.to_string().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_blank(&self) -> bool {
        let mut rest = self.as_str();
        while let Some((first, after)) = escapes::split_first(rest) {
            if !first.is_whitespace() {
                return false;
            }
            rest = after;
        }
        true
    }

    pub fn push(&mut self, more: &Escaped<'_>) {
        self.0.to_mut().push_str(more.as_str());
    }

    /// What has been pushed since the text was `len` bytes long.
    pub fn since(&self, len: usize) -> Escaped<'_> {
        Escaped(self.0.get(len..).unwrap_or_default().into())
    }

    /// The media type and the data of a `data:` URL in base64.
    pub fn split_data_url(url: Json<'a>) -> Option<(Self, Self)> {
        let inside = url.raw().strip_prefix("\"data:")?.strip_suffix('"')?;
        let (media_type, data) = inside.split_once(";base64,")?;
        Some((Self(media_type.into()), Self(data.into())))
    }

    pub fn unescaped(&self) -> String {
        let mut text = String::with_capacity(self.0.len());
        escapes::unescape_onto(&mut text, &self.0, usize::MAX);
        text
    }

    /// The JSON object that the text spells, on one line. `None` if it spells anything else.
    pub fn to_object(&self) -> Option<String> {
        let text = self.unescaped();
        let object = Json::parse(&text).filter(|it| it.is_object())?;
        Some(object.raw().replace(['\n', '\r'], " "))
    }
}
