//! The status and headers of an answer.

use http::header::{CONTENT_TYPE, HeaderValue, LOCATION};
use http::{HeaderMap, StatusCode};

use crate::text::start_of;

const EVENT_STREAM: &str = "text/event-stream";

const MAX_PLACE_LEN: usize = 200;

/// The status and headers of an upstream's answer.
#[derive(Clone, Debug)]
pub struct ResponseHead {
    pub status: StatusCode,
    pub headers: HeaderMap,
}

impl ResponseHead {
    pub fn is_event_stream(&self) -> bool {
        let start =
            self.headers.get(CONTENT_TYPE).and_then(|it| it.as_bytes().get(..EVENT_STREAM.len()));
        start.is_some_and(|start| start.eq_ignore_ascii_case(EVENT_STREAM.as_bytes()))
    }

    /// Whether it is a 200 such as a web site gives, and an API only by mistake.
    pub fn is_web_page(&self) -> bool {
        let content_type = self.headers.get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
        self.status.is_success()
            && (content_type.starts_with(b"text/html") || content_type.starts_with(b"text/plain"))
    }

    /// Corrects the content type, if it is wrong about whether the body is a stream.
    pub fn set_type(&mut self, is_stream: bool) {
        if self.is_event_stream() != is_stream {
            let content_type = if is_stream { EVENT_STREAM } else { "application/json" };
            self.headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        }
    }

    pub fn request_id(&self) -> Option<&str> {
        self.ids().next().or_else(|| self.headers.get("cf-ray")?.to_str().ok())
    }

    /// The ids under which the upstream may list the request in an export.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let names = ["x-request-id", "request-id", "x-litellm-call-id", "x-generation-id"];
        names.into_iter().filter_map(|name| self.headers.get(name)?.to_str().ok())
    }

    /// Where a redirect leads, without the query, which may repeat a key.
    pub fn redirect(&self) -> Option<String> {
        let location = self.headers.get(LOCATION).filter(|_| self.status.is_redirection())?;
        let location = String::from_utf8_lossy(location.as_bytes());
        Some(start_of(location.split(['?', '#']).next()?, MAX_PLACE_LEN).to_owned())
    }
}
