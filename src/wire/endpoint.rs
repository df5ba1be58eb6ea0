//! The routes that the gateway understands.

use http::HeaderMap;

use super::chat::Chat;
use super::dialect::Dialect;
use super::messages::Messages;
use super::responses::Responses;

#[derive(Debug)]
pub struct Endpoint {
    /// Below `/v1`, without a leading slash.
    pub path: &'static str,
    pub dialect: &'static dyn Dialect,
    pub takes_notes: bool,
}

static ENDPOINTS: [Endpoint; 6] = [
    Endpoint { path: "chat/completions", dialect: &Chat, takes_notes: true },
    Endpoint { path: "responses", dialect: &Responses, takes_notes: true },
    Endpoint { path: "messages", dialect: &Messages, takes_notes: true },
    Endpoint { path: "completions", dialect: &Chat, takes_notes: false },
    Endpoint { path: "embeddings", dialect: &Chat, takes_notes: false },
    Endpoint { path: "responses/compact", dialect: &Responses, takes_notes: false },
];

impl Endpoint {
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
    } else if segments(path).next() == Some("messages") || headers.contains_key("anthropic-version")
    {
        &Messages
    } else {
        &Chat
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty()).skip_while(|segment| *segment == "v1")
}
