//! Steps over JSON values, and checks them on the way.
//!
//! An agent's request is mostly tool output, with an escape every few dozen bytes. `serde_json`
//! stops at each, which took a fifth of such a call's time. A property test checks that the two agree.

use std::borrow::Cow;

use super::Json;

/// How many bytes of a string are checked at once.
const BLOCK_LEN: usize = 32;

/// A position in a JSON document, which validates what it steps over.
pub struct Cursor<'a> {
    document: &'a str,
    at: usize,
    /// The closing brackets that the value being stepped over still lacks.
    unclosed: Vec<u8>,
    /// How many objects and arrays are being walked.
    depth: usize,
    pub deepest: usize,
    max_depth: usize,
}

/// Each step gives `None` where the document is malformed.
impl<'a> Cursor<'a> {
    pub fn new(document: &'a str) -> Self {
        Self::with_max_depth(document, usize::MAX)
    }

    /// A cursor that treats deeper nesting as malformed.
    pub fn with_max_depth(document: &'a str, max_depth: usize) -> Self {
        Self { document, at: 0, unclosed: Vec::new(), depth: 0, deepest: 0, max_depth }
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.document.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                next => return Some(*next),
            }
        }
    }

    /// `each` must step over the member's value.
    pub fn walk_object(
        &mut self,
        mut each: impl FnMut(&mut Self, Cow<'a, str>) -> Option<()>,
    ) -> Option<()> {
        self.walk(b'{', b'}', |cursor| {
            let key = match cursor.plain_key() {
                Some(key) => key.into(),
                None => cursor.key()?.name()?,
            };
            each(cursor, key)
        })
    }

    /// `each` must step over the item.
    pub fn walk_array(&mut self, each: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.walk(b'[', b']', each)
    }

    /// Steps over one value. It does not recurse, since an answer may nest to any depth.
    pub fn value(&mut self) -> Option<Json<'a>> {
        self.peek()?;
        let start = self.at;
        loop {
            let mut is_open = self.open_or_step_over()?;
            while let Some(&closing) = self.unclosed.last() {
                if self.skip(closing) {
                    self.unclosed.pop();
                    is_open = false;
                } else if is_open || self.skip(b',') {
                    break;
                } else {
                    return None;
                }
            }

            match self.unclosed.last().copied() {
                None => return self.value_from(start),
                Some(b'}') if self.plain_key().is_none() => drop(self.key()?),
                Some(_) => {}
            }
        }
    }

    /// Steps over a scalar or an opening bracket. True for a bracket.
    fn open_or_step_over(&mut self) -> Option<bool> {
        let first = self.peek()?;
        let bytes = self.document.as_bytes();
        let word = |word: &str| {
            bytes[self.at..].starts_with(word.as_bytes()).then_some(self.at + word.len())
        };

        self.at = match first {
            b'{' | b'[' => {
                self.unclosed.push(if first == b'{' { b'}' } else { b']' });
                self.deepest = self.deepest.max(self.depth + self.unclosed.len());
                (self.deepest <= self.max_depth).then_some(self.at + 1)?
            }
            b'"' => match short_plain_end(bytes, self.at + 1) {
                Some(quote) => quote + 1,
                None => string_end(bytes, self.at + 1)?,
            },
            b't' => word("true")?,
            b'f' => word("false")?,
            b'n' => word("null")?,
            _ => number_end(bytes, self.at)?,
        };
        Some(matches!(first, b'{' | b'['))
    }

    fn walk(
        &mut self,
        opening: u8,
        closing: u8,
        mut each: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.skip(opening).then(|| self.depth += 1)?;
        if !self.skip(closing) {
            each(self)?;
            while self.skip(b',') {
                each(self)?;
            }
            self.skip(closing).then_some(())?;
        }
        self.depth -= 1;
        Some(())
    }

    /// Steps over a key and its colon, if the key is short and has no escape, as nearly all do.
    fn plain_key(&mut self) -> Option<&'a str> {
        let bytes = self.document.as_bytes();
        let start = (self.peek()? == b'"').then_some(self.at + 1)?;
        let end = short_plain_end(bytes, start)?;
        let key = self.document.get(start..end).filter(|_| bytes.get(end + 1) == Some(&b':'))?;
        self.at = end + 2;
        Some(key)
    }

    /// Steps over a key and its colon.
    fn key(&mut self) -> Option<Json<'a>> {
        let start = self.skip(b'"').then(|| self.at - 1)?;
        self.at = string_end(self.document.as_bytes(), self.at)?;
        self.value_from(start).filter(|_| self.skip(b':'))
    }

    fn skip(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn value_from(&self, start: usize) -> Option<Json<'a>> {
        self.document.get(start..self.at).map(Json)
    }
}

/// The offset of a string's closing quote, if that comes within a block and before any escape.
fn short_plain_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    loop {
        let len = ordinary_len(*bytes.get(at..)?.first_chunk()?);
        at += len;
        if len < 8 || at - start >= BLOCK_LEN {
            return (bytes.get(at) == Some(&b'"')).then_some(at);
        }
    }
}

/// The offset just past a string. `at` is just inside the opening quote.
fn string_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        let slow_path_end = at + BLOCK_LEN;
        // A block must not begin after an escaped backslash, which it would take for an escape.
        while at < slow_path_end || bytes[at - 1] == b'\\' {
            at += bytes[at..].first_chunk().copied().map_or(0, ordinary_len);
            at += match (*bytes.get(at)?, &bytes[at + 1..]) {
                (b'"', _) => return Some(at + 1),
                (b'\\', [b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..]) => 2,
                (b'\\', [b'u', rest @ ..]) if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
                (b'\\' | ..b' ', _) => return None,
                _ => 1,
            };
        }

        while bytes[at - 1..].first_chunk().is_some_and(is_plain) {
            at += BLOCK_LEN;
        }
        at -= usize::from(bytes[at - 1] == b'\\');
    }
}

/// How many bytes come before any quote, backslash or control character.
fn ordinary_len(bytes: [u8; 8]) -> usize {
    const ONES: u64 = u64::MAX / 0xFF;
    let word = u64::from_le_bytes(bytes);
    // Sets the top bit of the first byte that is below `limit`.
    let below =
        |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    (equal(b'"') | equal(b'\\') | below(word, b' ')).trailing_zeros() as usize / 8
}

/// Whether all but the first byte are text or a common escape. It has no branch, so that it becomes SIMD.
#[expect(clippy::needless_bitwise_bool, reason = "no branch")]
fn is_plain(block: &[u8; BLOCK_LEN + 1]) -> bool {
    let mut special_bytes = 0;
    for at in 0..BLOCK_LEN {
        let is_escaped = block[at] == b'\\';
        let byte = block[at + 1];
        let is_common = (byte == b'"') | (byte == b'n') | (byte == b't') | (byte == b'r');
        special_bytes |=
            u8::from((is_escaped & !is_common) | (!is_escaped & (byte == b'"')) | (byte < b' '));
    }
    special_bytes == 0
}

fn number_end(bytes: &[u8], at: usize) -> Option<usize> {
    let past = |at: usize, any_of: &[u8]| {
        at + usize::from(bytes.get(at).is_some_and(|it| any_of.contains(it)))
    };
    let past_digits = |at: usize| {
        let count = bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(at + count)
    };

    let start = past(at, b"-");
    let mut end = if bytes.get(start) == Some(&b'0') { start + 1 } else { past_digits(start)? };
    if past(end, b".") > end {
        end = past_digits(end + 1)?;
    }
    if past(end, b"eE") > end {
        end = past_digits(past(end + 1, b"+-"))?;
    }
    Some(end)
}

#[cfg(test)]
mod tests;
