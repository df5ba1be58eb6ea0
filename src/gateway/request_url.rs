//! What a request's URL says.

use http::{Method, Uri};
use percent_encoding::percent_decode_str;

use crate::wire::Endpoint;

/// A request's path and query, with any `/s/{session}` prefix split off.
#[derive(Debug)]
pub struct RequestUrl {
    /// From `/s/{session}`, still percent-encoded.
    pub session: Option<String>,
    /// Without that prefix.
    pub path: String,
    pub query: Option<String>,
}

impl RequestUrl {
    pub fn of(uri: &Uri) -> Self {
        let query = uri.query().map(str::to_owned);
        match uri.path().strip_prefix("/s/") {
            Some(rest) => {
                let (session, path) = rest.split_once('/').unwrap_or((rest, ""));
                Self { session: Some(session.to_owned()), path: format!("/{path}"), query }
            }
            None => Self { session: None, path: uri.path().to_owned(), query },
        }
    }

    /// Whether the path has a `.` or `..` segment, however it is written: an upstream may decode a
    /// path, and take `\` for `/`, before it routes.
    pub fn has_dot_segment(&self) -> bool {
        let path = percent_decode_str(&self.path).decode_utf8_lossy();
        path.split(['/', '\\']).any(|segment| matches!(segment, "." | ".."))
    }

    pub fn endpoint(&self, method: &Method) -> Option<&'static Endpoint> {
        Endpoint::at(&self.path).filter(|_| method == Method::POST)
    }
}
