//! The routes that the gateway understands.

use http::HeaderMap;

use super::path::Path;
use crate::wire::dialect::Dialect;
use crate::wire::dialect::chat::{self, Chat};
use crate::wire::dialect::messages::Messages;
use crate::wire::dialect::responses::Responses;

/// A route of an API, with its dialect and what the gateway can do for it.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Endpoint {
    /// Below `/v1`, without a leading slash.
    pub path: &'static str,
    pub dialect: &'static dyn Dialect,
    /// Its kind in OpenTelemetry's conventions.
    pub operation: &'static str,
    pub takes_notes: bool,
    /// Whether its answers tell what they cost.
    pub is_metered: bool,
    /// Whether its answers have output tokens.
    pub generates: bool,
    /// Whether it answers with a summary of the history.
    pub compacts: bool,
    /// Makes a whole answer of a stream's events, where a stream can stand in for one.
    pub assemble: Option<Assemble>,
}

/// A function that joins a stream's events into a whole answer.
type Assemble = fn(&[u8]) -> Option<Vec<u8>>;

pub static DIALECTS: [&dyn Dialect; 3] = [&Chat, &Responses, &Messages];

static ENDPOINTS: [Endpoint; 6] = [
    Endpoint { assemble: Some(chat::assemble), ..Endpoint::with_notes("chat/completions", &Chat) },
    Endpoint::with_notes("responses", &Responses),
    Endpoint::with_notes("messages", &Messages),
    Endpoint { operation: "text_completion", ..Endpoint::plain("completions", &Chat) },
    Endpoint { operation: "embeddings", generates: false, ..Endpoint::plain("embeddings", &Chat) },
    Endpoint { compacts: true, ..Endpoint::plain("responses/compact", &Responses) },
];

/// These take the request of an endpoint above, and only count its tokens.
static TOKEN_COUNTERS: [Endpoint; 2] = [
    Endpoint::plain("messages/count_tokens", &Messages),
    Endpoint::plain("responses/input_tokens", &Responses),
];

/// Routes that cost money and cannot be metered. Each stands for any path that has it as a segment.
static UNMETERED: [Endpoint; 8] = [
    Endpoint::unmetered("images"),
    Endpoint::unmetered("audio"),
    Endpoint::unmetered("videos"),
    Endpoint::unmetered("batches"),
    Endpoint::unmetered("fine_tuning"),
    Endpoint::unmetered("rerank"),
    Endpoint::unmetered("generateContent"),
    Endpoint::unmetered("streamGenerateContent"),
];

/// Routes of other APIs that also end in `messages`.
const LOOKALIKE_ROUTES: [&str; 5] = [
    "threads/*/messages",
    "conversations/*/messages",
    "sessions/*/messages",
    "mcp/messages",
    "sse/messages",
];

impl Endpoint {
    /// Stands for any other route, whose body may still name a model.
    pub const UNKNOWN: &Self = &Self::unmetered("other");

    const fn plain(path: &'static str, dialect: &'static dyn Dialect) -> Self {
        Self {
            path,
            dialect,
            operation: "chat",
            takes_notes: false,
            is_metered: true,
            generates: true,
            compacts: false,
            assemble: None,
        }
    }

    const fn with_notes(path: &'static str, dialect: &'static dyn Dialect) -> Self {
        Self { takes_notes: true, ..Self::plain(path, dialect) }
    }

    pub(in crate::wire) const fn media(path: &'static str) -> Self {
        Self { generates: false, operation: "other", ..Self::plain(path, &Chat) }
    }

    const fn unmetered(path: &'static str) -> Self {
        Self { is_metered: false, operation: "other", ..Self::plain(path, &Chat) }
    }

    pub fn with_rules() -> impl Iterator<Item = &'static Self> {
        ENDPOINTS.iter().filter(|endpoint| endpoint.takes_notes)
    }

    /// The route on which `dialect` holds a conversation.
    pub fn main_of(dialect: &dyn Dialect) -> &'static Self {
        Self::with_rules().find(|it| it.dialect == dialect).unwrap_or(Self::UNKNOWN)
    }

    /// Whether another dialect has something to take its place.
    pub fn can_be_translated(&self) -> bool {
        self.takes_notes || self.compacts
    }

    pub fn counter_at(path: &str) -> Option<&'static Self> {
        TOKEN_COUNTERS.iter().find(|counter| path.strip_prefix("/v1/") == Some(counter.path))
    }

    /// Finds the endpoint with which `path` ends, however that is spelt.
    pub fn at(path: &str) -> Option<&'static Self> {
        let usual = ENDPOINTS.iter().find(|it| path.strip_prefix("/v1/") == Some(it.path));
        if usual.is_some() {
            return usual;
        }

        let path = Path::new(path);
        let endpoint = ENDPOINTS.iter().find(|endpoint| path.ends_with(endpoint.path))?;
        (!LOOKALIKE_ROUTES.iter().any(|other| path.ends_with(other))).then_some(endpoint)
    }

    /// What a record calls a route that is not understood. The path itself could hold anything.
    pub fn unmetered_at(path: &str) -> &'static Self {
        let is_named = |kind: &&Self| path.split(['/', ':']).any(|segment| segment == kind.path);
        UNMETERED.iter().find(is_named).unwrap_or(Self::UNKNOWN)
    }
}

/// The dialect in which a caller expects its errors, on any route.
pub fn dialect_of(path: &str, headers: &HeaderMap) -> &'static dyn Dialect {
    if let Some(endpoint) = Endpoint::at(path) {
        return endpoint.dialect;
    }

    let parent = Path::new(path).segments().find(|it| *it != "v1").and_then(Endpoint::at);
    if let Some(parent) = parent {
        parent.dialect
    } else if headers.contains_key("anthropic-version") {
        &Messages
    } else {
        &Chat
    }
}
