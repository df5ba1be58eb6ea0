//! Which paths are media routes.

use crate::wire::route::Endpoint;

/// A route that takes or makes something other than a conversation.
#[derive(Debug)]
pub struct MediaRoute {
    pub endpoint: Endpoint,
    pub(super) kind: MediaKind,
}

/// What a media route does, which decides what it is billed by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MediaKind {
    Images,
    Speech,
    Transcription,
    Moderation,
    Rerank,
}

static ROUTES: [MediaRoute; 8] = [
    MediaRoute::new("images/generations", MediaKind::Images),
    MediaRoute::new("images/edits", MediaKind::Images),
    MediaRoute::new("images/variations", MediaKind::Images),
    MediaRoute::new("audio/speech", MediaKind::Speech),
    MediaRoute::new("audio/transcriptions", MediaKind::Transcription),
    MediaRoute::new("audio/translations", MediaKind::Transcription),
    MediaRoute::new("moderations", MediaKind::Moderation),
    MediaRoute::new("rerank", MediaKind::Rerank),
];

/// Cohere's, and that of servers without a version. They are not below an upstream's base URL.
const RERANK_AT_ORIGIN: [&str; 2] = ["/v2/rerank", "/rerank"];

impl MediaRoute {
    const fn new(path: &'static str, kind: MediaKind) -> Self {
        Self { endpoint: Endpoint::media(path), kind }
    }

    /// Only the usual spellings count, since an upstream's own key goes to these paths.
    pub fn at(path: &str) -> Option<&'static Self> {
        let name = if RERANK_AT_ORIGIN.contains(&path) {
            "rerank"
        } else {
            path.strip_prefix("/v1/").or_else(|| path.strip_prefix('/'))?
        };
        ROUTES.iter().find(|route| route.endpoint.path == name)
    }

    /// The path to ask an upstream for, where the client asked for `path`.
    pub fn upstream_path(&self, path: &str) -> String {
        if RERANK_AT_ORIGIN.contains(&path) {
            path.to_owned()
        } else {
            format!("/v1/{}", self.endpoint.path)
        }
    }
}
