//! Borrowed, forgiving access to JSON: nothing is copied or unescaped until it is asked for, and a
//! value of an unexpected shape reads as absent.

mod shape;

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
pub use shape::{has_distinct_keys, nests_deeper_than};

use crate::text::lossy;

/// One JSON value as it stands in its document, or nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    /// `None` unless `document` is one well-formed value.
    pub fn parse(document: &'a str) -> Option<Self> {
        serde_json::from_str::<&RawValue>(document).ok().map(|value| Self(value.get()))
    }

    /// `None` unless `document` is one well-formed object. Finds its named members in the same pass.
    pub fn parse_object<const N: usize>(
        document: &'a str,
        keys: [&str; N],
    ) -> Option<(Self, [Self; N])> {
        let members = read_object(document, keys).ok()?;
        Some((Self(document.trim()), members))
    }

    /// The value's own bytes; empty if it is absent.
    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn is_absent(self) -> bool {
        self.0.is_empty()
    }

    pub fn is_null_or_absent(self) -> bool {
        matches!(self.0, "" | "null")
    }

    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    /// This value, or `other` in place of a null or absent one.
    pub fn or(self, other: Self) -> Self {
        if self.is_null_or_absent() { other } else { self }
    }

    /// The length of a string as it is escaped; 0 for any other value.
    pub fn text_len(self) -> usize {
        if self.is_string() { self.0.len() - 2 } else { 0 }
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let escaped = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if !escaped.contains('\\') {
            return Some(escaped.into());
        }
        serde_json::from_str::<Unescaped<'a>>(self.0).ok().map(|text| text.0)
    }

    /// A count, which some upstreams write as `12.0` or `"12"`.
    pub fn count(self) -> Option<u32> {
        let number = self.0.trim_matches('"');
        number.strip_suffix(".0").unwrap_or(number).parse().ok()
    }

    pub fn get(self, key: &str) -> Self {
        let [value] = self.fields([key]);
        value
    }

    /// The named members of an object, in one pass. The last of a repeated key wins.
    pub fn fields<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let read = || read_object(self.0, keys).ok();
        self.is_object().then(read).flatten().unwrap_or([Self::default(); N])
    }

    /// Calls `each` with the named members of every object in an array, in one pass.
    pub fn for_each<const N: usize>(self, keys: [&str; N], mut each: impl FnMut([Self; N])) {
        if self.0.starts_with('[') {
            // An item that is no object ends the walk, which is all that "forgiving" can mean here.
            let _ = read_document(self.0, Items { keys, each: &mut each });
        }
    }
}

/// The named members of a document that must be one well-formed object.
pub fn read_object<'a, const N: usize>(
    document: &'a str,
    keys: [&str; N],
) -> serde_json::Result<[Json<'a>; N]> {
    read_document(document, Members { keys, list: None::<(&str, Items<'_, '_, 'a, 0>)> })
}

/// Like [`read_object`], and walks the array of objects under `list_key` in the same pass.
pub fn read_object_and_list<'a, const N: usize, const M: usize>(
    document: &'a str,
    keys: [&str; N],
    (list_key, item_keys): (&str, [&str; M]),
    mut each: impl FnMut([Json<'a>; M]),
) -> serde_json::Result<[Json<'a>; N]> {
    let items = Items { keys: item_keys, each: &mut each };
    read_document(document, Members { keys, list: Some((list_key, items)) })
}

fn read_document<'a, S: DeserializeSeed<'a>>(
    document: &'a str,
    seed: S,
) -> serde_json::Result<S::Value> {
    let mut deserializer = serde_json::Deserializer::from_str(document);
    let value = seed.deserialize(&mut deserializer)?;
    deserializer.end().map(|()| value)
}

struct Members<'k, 'f, 'a, const N: usize, const M: usize> {
    keys: [&'k str; N],
    list: Option<(&'k str, Items<'k, 'f, 'a, M>)>,
}

impl<'a, const N: usize, const M: usize> DeserializeSeed<'a> for Members<'_, '_, 'a, N, M> {
    type Value = [Json<'a>; N];

    fn deserialize<D: Deserializer<'a>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_map(self)
    }
}

impl<'a, const N: usize, const M: usize> Visitor<'a> for Members<'_, '_, 'a, N, M> {
    type Value = [Json<'a>; N];

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut values = [Json::default(); N];
        while let Some(Unescaped(key)) = map.next_key()? {
            if let Some((_, items)) = self.list.take_if(|(list_key, _)| *list_key == key) {
                map.next_value_seed(items)?;
            } else if let Some(index) = self.keys.iter().position(|wanted| *wanted == key) {
                values[index] = Json(map.next_value::<&RawValue>()?.get());
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(values)
    }
}

struct Items<'k, 'f, 'a, const N: usize> {
    keys: [&'k str; N],
    each: &'f mut dyn FnMut([Json<'a>; N]),
}

impl<'a, const N: usize> DeserializeSeed<'a> for Items<'_, '_, 'a, N> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_seq(self)
    }
}

impl<'a, const N: usize> Visitor<'a> for Items<'_, '_, 'a, N> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of objects")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        let item = || Members::<N, 0> { keys: self.keys, list: None };
        while let Some(values) = items.next_element_seed(item())? {
            (self.each)(values);
        }
        Ok(())
    }
}

/// A string read as bytes, because agents cut text between surrogates and `str` would refuse it.
/// Half a pair becomes U+FFFD, so that every escape still stands for exactly one character.
struct Unescaped<'a>(Cow<'a, str>);

impl<'a> Deserialize<'a> for Unescaped<'a> {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_bytes(Unescaped(Cow::Borrowed("")))
    }
}

impl<'a> Visitor<'a> for Unescaped<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E: de::Error>(self, bytes: &'a [u8]) -> Result<Self, E> {
        Ok(Self(lossy(bytes)))
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Self, E> {
        const SURROGATE_LEAD: u8 = 0xED;
        if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
            return Ok(Self(Cow::Owned(text.to_owned())));
        }
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            if chunk.invalid().first() == Some(&SURROGATE_LEAD) {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(Self(Cow::Owned(text)))
    }
}
