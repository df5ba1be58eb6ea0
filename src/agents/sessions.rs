//! Where agents put their own session ids. In each table the first match wins.

use http::HeaderMap;

use crate::text::is_path_segment;
use crate::wire::Request;

/// opencode gives a subagent an id of its own, and names its parent. Others keep the parent's.
const PARENT_HEADERS: [&str; 2] = ["x-opencode-parent-session-id", "x-parent-session-id"];

const HEADERS: [&str; 6] = [
    "x-claude-code-session-id",
    "x-opencode-session-id",
    // Codex, and pi on Responses
    "session-id",
    // pi on chat, if it is told to
    "session_id",
    "x-session-id",
    "x-session-affinity",
];

/// Paths in the body, for requests that a proxy has stripped of their headers.
const BODY_PATHS: [&[&str]; 3] = [
    // Claude Code
    &["metadata", "user_id", "session_id"],
    // Codex
    &["client_metadata", "session_id"],
    // OpenRouter's clients
    &["session_id"],
];

/// These tell a subagent's calls from its parent's, where both send one session id.
const THREAD_HEADERS: [&str; 2] = ["x-claude-code-agent-id", "thread-id"];

/// The session ids that an agent sends with a request.
#[derive(Debug)]
pub struct SessionIds {
    pub own: Option<String>,
    /// The session of the agent that started this one, which may be a subagent itself.
    pub parent: Option<String>,
    /// Which of the session's conversations this is.
    pub thread: Option<String>,
}

impl SessionIds {
    pub fn in_headers(headers: &HeaderMap) -> Self {
        let in_header = |name: &&str| to_id(str::from_utf8(headers.get(*name)?.as_bytes()).ok()?);
        let own = HEADERS.iter().find_map(in_header);
        let parent = PARENT_HEADERS.iter().find_map(in_header);
        let thread = THREAD_HEADERS.iter().find_map(in_header);
        Self { thread: thread.or_else(|| parent.as_ref().and(own.clone())), own, parent }
    }

    /// Looks in the body, if the headers had no id of the agent's own.
    pub fn or_in_body(self, request: &Request<'_>) -> Self {
        let in_body = || BODY_PATHS.iter().find_map(|path| to_id(&request.text_at(path)?));
        Self { own: self.own.or_else(in_body), ..self }
    }
}

fn to_id(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|id| is_path_segment(id))
}
