//! State that the gateway hands to the client in an opaque field, and gets back with the history.
//!
//! An envelope is `steadygate:1:ORIGIN:CONTENT`. It is opened only for the origin that it names, so
//! reasoning never reaches a provider that did not write it. Clients keep envelopes in their saved
//! sessions, so this is a stored format.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::json::JsonNode;
use crate::wire::Json;

const PREFIX: &str = "steadygate:1:";

/// The origin of a compaction's summary, which any provider may read.
pub const ANY_ORIGIN: &str = "summary";

/// The origin of reasoning of which no provider needs anything back.
pub const NO_ORIGIN: &str = "none";

pub fn seal(origin: &str, content: &JsonNode<'_>) -> String {
    format!("{PREFIX}{origin}:{}", String::from_utf8_lossy(&content.to_bytes(64)))
}

/// The content, which is a JSON object, if `field` is an envelope from `origin`.
pub fn open(field: Json<'_>, origin: &str) -> Option<String> {
    let text = is_envelope(field).then(|| field.text())??;
    let content = text.strip_prefix(PREFIX)?.strip_prefix(origin)?.strip_prefix(':')?;
    Json::parse(content).filter(|it| it.is_object()).map(|it| it.raw().to_owned())
}

pub fn is_envelope(field: Json<'_>) -> bool {
    field.raw().strip_prefix('"').is_some_and(|text| text.starts_with(PREFIX))
}

/// False for nearly every request that has none, at the cost of one quick search.
pub fn may_hold_envelopes(body: &[u8]) -> bool {
    static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(PREFIX));
    FINDER.find(body).is_some()
}
