//! Clients' text that records keep: session ids, model names and tags.

use std::collections::BTreeMap;

use crate::text::{is_path_segment, start_of};

pub const MAX_LEN: usize = 256;
pub const MAX_TAGS: usize = 32;

/// Routers pack their own state into these. Postgres can index no more than about 2,700 bytes.
const MAX_RESPONSE_ID_LEN: usize = 2000;

/// A call's tags, as names and values.
pub type Tags = BTreeMap<String, String>;

/// Labels reach logs and terminals, where a control character could pass for something else.
fn is_label(text: &str) -> bool {
    is_printable_within(text, MAX_LEN)
}

fn is_printable_within(text: &str, max_len: usize) -> bool {
    text.len() <= max_len && !text.contains(char::is_control)
}

/// Makes a label of text that cannot be refused.
pub fn to_label(text: &str) -> String {
    start_of(text, MAX_LEN).replace(char::is_control, "\u{fffd}")
}

/// Whether a response's id can be kept. It is never cut, or a later call could not name it.
pub fn is_response_id(id: &str) -> bool {
    is_printable_within(id, MAX_RESPONSE_ID_LEN)
}

/// It must be able to stand in a URL's path.
pub fn session_id(text: &str) -> Result<String, String> {
    match text.trim() {
        id if is_label(id) && is_path_segment(id) => Ok(id.to_owned()),
        _ => Err(format!("expected 1 to {MAX_LEN} bytes of printable UTF-8, and not `.` or `..`")),
    }
}

/// Reads `team=infra`.
pub fn tag(text: &str) -> Result<(String, String), String> {
    match text.trim().split_once('=') {
        Some((name, value)) if !name.is_empty() && is_label(text.trim()) => {
            Ok((name.trim().to_owned(), value.trim().to_owned()))
        }
        _ => Err(format!(
            "expected NAME=VALUE, such as team=infra, in at most {MAX_LEN} printable bytes"
        )),
    }
}

/// As in `team=infra,task=42`.
pub fn list(tags: &Tags) -> String {
    each(tags).collect::<Vec<_>>().join(",")
}

/// Each as in `team=infra`.
pub fn each(tags: &Tags) -> impl Iterator<Item = String> {
    tags.iter().map(|(name, value)| format!("{name}={value}"))
}
