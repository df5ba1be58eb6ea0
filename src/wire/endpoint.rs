//! The routes that the gateway understands.

use http::HeaderMap;

use super::chat::{self, Chat};
use super::dialect::Dialect;
use super::messages::Messages;
use super::responses::Responses;

#[derive(Debug)]
pub struct Endpoint {
    /// Below `/v1`, without a leading slash.
    pub path: &'static str,
    pub dialect: &'static dyn Dialect,
    /// Its kind in OpenTelemetry's conventions.
    pub operation: &'static str,
    pub takes_notes: bool,
    /// Whether its answers have output tokens.
    pub generates: bool,
    /// Makes a whole answer of a stream's events, where a stream can stand in for one.
    pub assemble: Option<Assemble>,
}

type Assemble = fn(&[u8]) -> Option<Vec<u8>>;

pub static DIALECTS: [&dyn Dialect; 3] = [&Chat, &Responses, &Messages];

static ENDPOINTS: [Endpoint; 6] = [
    Endpoint { assemble: Some(chat::assemble), ..Endpoint::with_notes("chat/completions", &Chat) },
    Endpoint::with_notes("responses", &Responses),
    Endpoint::with_notes("messages", &Messages),
    Endpoint { operation: "text_completion", ..Endpoint::plain("completions", &Chat) },
    Endpoint { operation: "embeddings", generates: false, ..Endpoint::plain("embeddings", &Chat) },
    Endpoint::plain("responses/compact", &Responses),
];

/// These take the request of an endpoint above, and only count its tokens.
static COUNTERS: [Endpoint; 2] = [
    Endpoint::plain("messages/count_tokens", &Messages),
    Endpoint::plain("responses/input_tokens", &Responses),
];

impl Endpoint {
    /// Stands for any other route, whose body may still name a model.
    pub const UNKNOWN: &Self = &Self::plain("", &Chat);

    const fn plain(path: &'static str, dialect: &'static dyn Dialect) -> Self {
        Self {
            path,
            dialect,
            operation: "chat",
            takes_notes: false,
            generates: true,
            assemble: None,
        }
    }

    const fn with_notes(path: &'static str, dialect: &'static dyn Dialect) -> Self {
        Self { takes_notes: true, ..Self::plain(path, dialect) }
    }

    pub fn with_rules() -> impl Iterator<Item = &'static Self> {
        ENDPOINTS.iter().filter(|endpoint| endpoint.takes_notes)
    }

    pub fn counter_at(path: &str) -> Option<&'static Self> {
        COUNTERS.iter().find(|counter| path.strip_prefix("/v1/") == Some(counter.path))
    }

    /// Finds the endpoint at `path`, with or without `/v1`. Stray slashes, which a base URL with a
    /// trailing one produces, must not let a call pass unmetered.
    pub fn at(path: &str) -> Option<&'static Self> {
        ENDPOINTS.iter().find(|endpoint| endpoint.path.split('/').eq(segments(path)))
    }

    /// Finds the endpoint with which a longer path ends.
    pub fn ending(path: &str) -> Option<&'static Self> {
        let ends_path = |endpoint: &&Self| {
            path.strip_suffix(endpoint.path).is_some_and(|base| base.ends_with('/'))
        };
        ENDPOINTS.iter().find(ends_path)
    }
}

/// The dialect in which a caller expects its errors, on any route.
pub fn dialect_of(path: &str, headers: &HeaderMap) -> &'static dyn Dialect {
    if let Some(endpoint) = Endpoint::at(path) {
        endpoint.dialect
    } else if let Some(parent) = segments(path).next().and_then(Endpoint::at) {
        parent.dialect
    } else if headers.contains_key("anthropic-version") {
        &Messages
    } else {
        &Chat
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty()).skip_while(|segment| *segment == "v1")
}
