//! What a request is for, by its path. Platforms put the same routes below prefixes of their own,
//! so a route is known by its ending.

use std::borrow::Cow;

use http::Method;
use memchr::memmem;
use percent_encoding::percent_decode_str;

/// POSTs that cost nothing, by their endings. `*` is any one segment.
const FREE_ROUTES: [&str; 21] = [
    "count_tokens",
    "counttokens",
    "input_tokens",
    "token_counter",
    "tokenize",
    "detokenize",
    "tokenizers/estimate-token-count",
    "moderations",
    "files",
    "uploads",
    "uploads/*/parts",
    "uploads/*/complete",
    "cancel",
    "threads",
    "threads/*/messages",
    "api/show",
    "event_logging/batch",
    "event_logging/*/batch",
    "analytics-events/events",
    "v1/logs",
    "v1/traces",
];

/// At OpenAI these only store items, while at Mistral they run a model on `inputs`.
const FREE_WITHOUT_INPUTS: [&str; 3] =
    ["conversations", "conversations/*", "conversations/*/items"];

/// What leads up to the name of a model in a path, as in Azure's `/openai/deployments/NAME/…`.
const MODEL_PREFIXES: [&str; 5] =
    ["openai/deployments", "v1/deployments", "v1/engines", "engines", "deployments"];

/// A request's path, as an upstream reads it: decoded, and without stray slashes.
#[derive(Debug)]
pub struct Path<'a>(Cow<'a, str>);

/// An unusual path to a known route, such as one with a platform's prefix.
#[derive(Clone, Debug)]
pub struct NonstandardPath {
    /// As the client sent it.
    pub path: String,
    /// The model that the path names, which overrides the body's.
    pub model: Option<String>,
}

impl<'a> Path<'a> {
    pub fn new(path: &'a str) -> Self {
        Self(percent_decode_str(path).decode_utf8_lossy())
    }

    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|segment| !segment.is_empty())
    }

    /// In `ending`, `*` is any one segment. A Google-style `:method` is a segment of its own.
    pub fn ends_with(&self, ending: &str) -> bool {
        let mut segments = self.0.rsplit(['/', ':']).filter(|segment| !segment.is_empty());
        ending.rsplit('/').all(|wanted| {
            segments.next().is_some_and(|it| wanted == "*" || wanted.eq_ignore_ascii_case(it))
        })
    }

    /// Whether a request to a route that is not understood is known to cost nothing.
    pub fn is_free(&self, method: &Method, body: &[u8]) -> bool {
        let is_among = |endings: &[&str]| endings.iter().any(|ending| self.ends_with(ending));
        method.is_safe()
            || method == Method::DELETE
            || is_among(&FREE_ROUTES)
            || (is_among(&FREE_WITHOUT_INPUTS) && memmem::find(body, br#""inputs""#).is_none())
    }

    /// Whether the request only opens a connection ahead of the first call.
    pub fn is_warm_up(&self, method: &Method) -> bool {
        method == Method::HEAD && self.ends_with("api/hello")
    }

    /// The id of the stored response that a request reads or cancels.
    pub fn stored_response(&self, method: &Method) -> Option<&str> {
        let mut from_end = self.segments().rev();
        match *method {
            Method::GET if self.ends_with("responses/*") => from_end.next(),
            Method::POST if self.ends_with("responses/*/cancel") => from_end.nth(1),
            _ => None,
        }
    }
}

impl NonstandardPath {
    /// `path` must end in `route`. `None` if nothing but `/v1` comes before that.
    pub fn of(path: &str, route: &str) -> Option<Self> {
        let decoded = Path::new(path);
        let prefix_len = decoded.segments().count().saturating_sub(route.split('/').count());
        if decoded.segments().take(prefix_len).all(|segment| segment == "v1") {
            return None;
        }

        let prefix: Vec<&str> = decoded.segments().take(prefix_len).collect();
        let model = prefix
            .split_last()
            .filter(|(_, lead)| MODEL_PREFIXES.contains(&&*lead.join("/")))
            .map(|(name, _)| (*name).to_owned());
        Some(Self { path: path.to_owned(), model })
    }
}
