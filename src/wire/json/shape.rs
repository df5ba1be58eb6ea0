//! Checks on the shape of a well-formed document.

use std::collections::HashSet;
use std::fmt;

use serde::de::{self, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::Unescaped;

/// No API has this many; the bound keeps the check's memory small.
const MAX_TOP_LEVEL_KEYS: usize = 1024;

pub fn nests_deeper_than(document: &str, limit: usize) -> bool {
    let bytes = document.as_bytes();
    if memchr::memchr2_iter(b'[', b'{', bytes).nth(limit).is_none() {
        return false;
    }
    let is_unescaped =
        |at: &usize| bytes[..*at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0;
    let mut quotes = memchr::memchr_iter(b'"', bytes).filter(is_unescaped);
    let (mut depth, mut from) = (0_usize, 0);
    loop {
        let string_start = quotes.next().unwrap_or(bytes.len());
        for byte in &bytes[from..string_start] {
            match byte {
                b'[' | b'{' if depth == limit => return true,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        let Some(string_end) = quotes.next() else { return false };
        from = string_end;
    }
}

/// Whether every reader must agree on an object's members. Some take the first of a repeated key
/// and some the last, and some ignore case.
pub fn has_distinct_keys(document: &str) -> bool {
    serde_json::Deserializer::from_str(document).deserialize_map(DistinctKeys).is_ok()
}

struct DistinctKeys;

impl<'a> Visitor<'a> for DistinctKeys {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with distinct keys")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        while let Some((Unescaped(key), IgnoredAny)) = map.next_entry()? {
            if !seen.insert(key.to_lowercase()) || seen.len() > MAX_TOP_LEVEL_KEYS {
                return Err(de::Error::custom("a key is repeated"));
            }
        }
        Ok(())
    }
}
