//! Checks on the shape of a well-formed document.

use std::collections::HashSet;
use std::ops::Range;
use std::{fmt, iter};

use serde::de::{self, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::Unescaped;

/// No API has this many; the bound keeps the check's memory small.
const MAX_TOP_LEVEL_KEYS: usize = 1024;

/// `strings` are where some of its strings stand, in order. They need not be looked into.
pub fn nests_deeper_than(document: &str, strings: &[Range<usize>], limit: usize) -> bool {
    let (bytes, end) = (document.as_bytes(), document.len()..document.len());
    let rest = || {
        let starts = iter::once(0).chain(strings.iter().map(|string| string.end));
        starts
            .zip(strings.iter().chain([&end]))
            .filter_map(|(start, next)| bytes.get(start..next.start))
    };
    let (mut depth, mut in_string, mut is_escaped) = (0_usize, false, false);
    let may_nest = rest()
        .map(|part| memchr::memchr2_iter(b'[', b'{', part).take(limit + 1).count())
        .sum::<usize>()
        > limit;
    may_nest
        && rest().flatten().any(|byte| {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' => is_escaped = true,
                b'"' => in_string = !in_string,
                b'[' | b'{' if !in_string => depth += 1,
                b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth > limit
        })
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
