//! Changes to a JSON document that leave every other byte where it is.

use std::ops::Range;

use bytes::Bytes;

use super::Json;

/// A replacement of one range of a request body. An empty range inserts.
#[derive(Clone, Debug)]
pub struct Edit {
    range: Range<usize>,
    text: Bytes,
}

impl Edit {
    /// Puts `text` in place of `part`, which must be a slice of `document`.
    pub(in crate::wire) fn replace(document: &str, part: &str, text: String) -> Self {
        let start = part.as_ptr().addr() - document.as_ptr().addr();
        Self { range: start..start + part.len(), text: text.into() }
    }

    pub(in crate::wire) fn with_text(&self, text: String) -> Self {
        Self { range: self.range.clone(), text: text.into() }
    }

    /// Sets `path` to `value` below `member`, the top-level value of `key`, making objects on the
    /// way and keeping their other members. `None` if something else than an object is in the way.
    pub(in crate::wire) fn set(
        document: &str,
        (key, member): (&str, Json<'_>),
        path: &[&str],
        value: &str,
    ) -> Option<Self> {
        Self::set_in(document, document.trim_end(), (key, member), path, value)
    }

    fn set_in(
        document: &str,
        object: &str,
        (key, member): (&str, Json<'_>),
        path: &[&str],
        value: &str,
    ) -> Option<Self> {
        let nested =
            || path.iter().rfold(value.to_owned(), |inner, key| format!(r#"{{"{key}":{inner}}}"#));

        if member.is_absent() {
            let members = object.strip_suffix('}')?;
            let comma = if members.trim_end().ends_with('{') { "" } else { "," };
            let text = format!(r#"{comma}"{key}":{}"#, nested());
            return Some(Self::replace(document, &members[members.len()..], text));
        }

        match path.split_first() {
            Some((next, rest)) if member.is_object() => {
                Self::set_in(document, member.raw(), (next, member.get(next)), rest, value)
            }
            Some(_) if !member.is_null_or_absent() => None,
            _ => Some(Self::replace(document, member.raw(), nested())),
        }
    }
}

/// The edited body as pieces that share the original's memory. The edits must not overlap.
pub fn apply<'e>(body: &Bytes, edits: impl IntoIterator<Item = &'e Edit>) -> Vec<Bytes> {
    let mut edits: Vec<&Edit> = edits.into_iter().collect();
    edits.sort_by_key(|edit| edit.range.start);

    let mut pieces = Vec::with_capacity(2 * edits.len() + 1);
    let mut kept_from = 0;
    for edit in edits {
        pieces.extend([body.slice(kept_from..edit.range.start), edit.text.clone()]);
        kept_from = edit.range.end;
    }
    pieces.push(body.slice(kept_from..));
    pieces
}
