//! What a request's path says.

use http::{Method, Uri};

use crate::wire::Endpoint;

#[derive(Debug)]
pub struct Route {
    /// From `/s/{session}`, still percent-encoded.
    pub session: Option<String>,
    /// Without that prefix.
    pub path: String,
}

impl Route {
    pub fn of(uri: &Uri) -> Self {
        match uri.path().strip_prefix("/s/") {
            Some(rest) => {
                let (session, path) = rest.split_once('/').unwrap_or((rest, ""));
                Self { session: Some(session.to_owned()), path: format!("/{path}") }
            }
            None => Self { session: None, path: uri.path().to_owned() },
        }
    }

    pub fn endpoint(&self, method: &Method) -> Option<&'static Endpoint> {
        Endpoint::at(&self.path).filter(|_| method == Method::POST)
    }
}
