//! Borrowed, forgiving access to JSON: nothing is copied or unescaped until it is asked for, and a
//! value of an unexpected shape reads as absent.

mod cursor;
pub mod escapes;
pub mod splice;

use std::borrow::Cow;
use std::collections::HashSet;

use cursor::Cursor;

use crate::text::start_of;

/// Bounds on the memory of [`has_distinct_keys`]. No API has this many keys, or one this long.
const MAX_TOP_LEVEL_KEYS: usize = 1024;
const MAX_TOP_LEVEL_KEY_LEN: usize = 1024;

/// Some routers put a signature of several kilobytes in a call's id.
const MAX_NAME_LEN: usize = 64 << 10;

/// One JSON value as it stands in its document, or nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    /// `None` unless `document` is one well-formed value.
    pub fn parse(document: &'a str) -> Option<Self> {
        let mut cursor = Cursor::new(document);
        cursor.value().filter(|_| cursor.peek().is_none())
    }

    /// The string or unsigned number that `text` starts with.
    pub fn scalar_at(text: &'a str) -> Option<Self> {
        let is_scalar = text.starts_with(|it: char| it == '"' || it.is_ascii_digit());
        is_scalar.then(|| Cursor::new(text).value())?
    }

    /// For a `document` that has been checked before. What is malformed in it reads as absent.
    pub fn unchecked(document: &'a str) -> Self {
        Self(document.trim())
    }

    /// `None` unless `document` is one well-formed object. Finds its named members in the same pass.
    pub fn parse_object<const N: usize>(
        document: &'a str,
        keys: [&str; N],
    ) -> Option<(Self, [Self; N])> {
        let members = read_object(document, keys)?;
        Some((Self::unchecked(document), members))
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
        self.word().len()
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        self.text_start(usize::MAX)
    }

    /// A string that is a keyword, such as a type, as it is written. Empty for any other value.
    pub fn word(self) -> &'a str {
        self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default()
    }

    /// The text of a key, an id or a name, which is cut where no real one is so long.
    pub fn name(self) -> Option<Cow<'a, str>> {
        self.text_start(MAX_NAME_LEN)
    }

    /// At most `max_len` bytes of a string. The rest is neither read nor copied.
    pub fn text_start(self, max_len: usize) -> Option<Cow<'a, str>> {
        let escaped = self.0.strip_prefix('"')?.strip_suffix('"')?;
        let start = start_of(escaped, max_len);
        if !start.as_bytes().contains(&b'\\') {
            return Some(start.into());
        }

        let mut text = String::with_capacity(start.len());
        escapes::unescape_onto(&mut text, escaped, max_len);
        Some(text.into())
    }

    /// A count, which some upstreams write as `12.0`, `1.2e1` or `"12"`.
    pub fn count(self) -> Option<u32> {
        let number = self.0.trim_matches('"');
        // A whole float is printed without a point.
        number.parse().ok().or_else(|| number.parse::<f64>().ok()?.to_string().parse().ok())
    }

    pub fn get(self, key: &str) -> Self {
        let [value] = self.fields([key]);
        value
    }

    /// The named members of an object, in one pass. The last of a repeated key wins.
    pub fn fields<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        read_object(self.0, keys).unwrap_or([Self::default(); N])
    }

    /// Calls `each` with the key and value of every member of an object.
    pub fn for_each_member(self, mut each: impl FnMut(&str, Self)) {
        Cursor::new(self.0).walk_object(|cursor, key| cursor.value().map(|it| each(&key, it)));
    }

    /// Calls `each` with every member of an object that is not null, until it fails.
    pub fn try_for_each_set_member<E>(
        self,
        mut each: impl FnMut(&str, Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut result = Ok(());
        self.for_each_member(|key, value| {
            if result.is_ok() && !value.is_null_or_absent() {
                result = each(key, value);
            }
        });
        result
    }

    /// The named members of each object in an array. `None` unless it is an array of at most
    /// `max_len` objects.
    pub fn objects<const N: usize>(
        self,
        keys: [&str; N],
        max_len: usize,
    ) -> Option<Vec<[Self; N]>> {
        let mut objects = Vec::new();
        Cursor::new(self.0).walk_array(|cursor| {
            objects.push(read_members(cursor, keys)?);
            (objects.len() <= max_len).then_some(())
        })?;
        Some(objects)
    }

    /// Calls `each` with every item of an array.
    pub fn for_each_item(self, mut each: impl FnMut(Self)) {
        Cursor::new(self.0).walk_array(|cursor| cursor.value().map(&mut each));
    }

    /// Calls `each` with the named members of every object in an array, in one pass.
    pub fn for_each<const N: usize>(self, keys: [&str; N], each: impl FnMut([Self; N])) {
        read_items(&mut Cursor::new(self.0), keys, each);
    }
}

/// The named members of a document that must be one well-formed object.
pub fn read_object<'a, const N: usize>(
    document: &'a str,
    keys: [&str; N],
) -> Option<[Json<'a>; N]> {
    let mut cursor = Cursor::new(document);
    read_members(&mut cursor, keys).filter(|_| cursor.peek().is_none())
}

/// What [`read_object_and_list`] finds.
pub struct ScannedObject<'a, const N: usize> {
    /// `None` unless the document is one well-formed object.
    pub members: Option<[Json<'a>; N]>,
    /// What stands under the list's key, if that is no array.
    pub non_array: Json<'a>,
    /// How deeply the document nests, as far as it could be read.
    pub depth: usize,
}

/// Like [`read_object`], and walks the array of objects under `list_key` in the same pass.
/// It stops where the document nests deeper than `max_depth`.
pub fn read_object_and_list<'a, const N: usize, const M: usize>(
    document: &'a str,
    max_depth: usize,
    keys: [&str; N],
    (list_key, item_keys): (&str, [&str; M]),
    each: impl FnMut([Json<'a>; M]),
) -> ScannedObject<'a, N> {
    let mut members = [Json::default(); N];
    let mut non_array = Json::default();
    let mut cursor = Cursor::with_max_depth(document, max_depth);

    // Only the first member named `list_key` is read as the list.
    let mut each = Some(each);
    let walked = cursor.walk_object(|cursor, key| match each.take_if(|_| key == list_key) {
        Some(each) if cursor.peek()? == b'[' => read_items(cursor, item_keys, each),
        Some(_) => cursor.value().map(|value| non_array = value),
        None => cursor.value().map(|value| store_if_wanted(value, &key, &keys, &mut members)),
    });

    let is_whole = walked.is_some() && cursor.peek().is_none();
    ScannedObject { members: is_whole.then_some(members), non_array, depth: cursor.deepest }
}

/// Whether every reader must agree on an object's members. Some take the first of a repeated key
/// and some the last, and some ignore case.
pub fn has_distinct_keys(document: &str) -> bool {
    let mut seen = HashSet::new();
    let walked = Cursor::new(document).walk_object(|cursor, key| {
        let is_distinct = key.len() <= MAX_TOP_LEVEL_KEY_LEN
            && seen.insert(key.to_lowercase())
            && seen.len() <= MAX_TOP_LEVEL_KEYS;
        cursor.value().and(is_distinct.then_some(()))
    });
    walked.is_some()
}

fn read_members<'a, const N: usize>(
    cursor: &mut Cursor<'a>,
    keys: [&str; N],
) -> Option<[Json<'a>; N]> {
    let mut members = [Json::default(); N];
    cursor.walk_object(|cursor, key| {
        cursor.value().map(|value| store_if_wanted(value, &key, &keys, &mut members))
    })?;
    Some(members)
}

/// Calls `each` with the named members of the objects in an array, up to the first item that is
/// not an object.
fn read_items<'a, const N: usize>(
    cursor: &mut Cursor<'a>,
    keys: [&str; N],
    mut each: impl FnMut([Json<'a>; N]),
) -> Option<()> {
    let mut are_objects = true;
    cursor.walk_array(|cursor| {
        are_objects &= cursor.peek()? == b'{';
        if are_objects {
            read_members(cursor, keys).map(&mut each)
        } else {
            cursor.value().map(drop)
        }
    })
}

fn store_if_wanted<'a>(value: Json<'a>, key: &str, keys: &[&str], members: &mut [Json<'a>]) {
    // Most differ in their first byte, and then need no call to compare.
    let is_match = |wanted: &&str| wanted.bytes().next() == key.bytes().next() && *wanted == key;
    if let Some(index) = keys.iter().position(is_match) {
        members[index] = value;
    }
}
