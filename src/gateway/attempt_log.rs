//! The attempts of a request that leaves no record.

use std::sync::Arc;

use axum::response::Response;
use http::Method;
use parking_lot::Mutex;

use super::respond;
use crate::upstream::{AttemptObserver, ForwardedRequest, Target, Unanswered, Upstream};
use crate::wire::{Dialect, ErrorReply};

/// Follows the attempts of a request that leaves no record, for its headers and its line in the log.
pub struct AttemptLog<'a> {
    id: &'a str,
    method: Method,
    dialect: &'static dyn Dialect,
    /// Where each attempt went.
    upstreams: Mutex<Vec<Arc<Upstream>>>,
}

impl<'a> AttemptLog<'a> {
    pub fn of(request: &ForwardedRequest<'a>) -> Self {
        Self::new(request.id, request.method.clone(), request.dialect)
    }

    pub fn new(id: &'a str, method: Method, dialect: &'static dyn Dialect) -> Self {
        Self { id, method, dialect, upstreams: Mutex::default() }
    }

    pub fn finish(self, result: Result<Response, Unanswered>) -> Result<Response, ErrorReply> {
        let Self { id, method, dialect, upstreams } = self;
        let mut response = match result {
            Ok(response) => response,
            Err(Unanswered::GaveUp(gave_up)) => respond::gave_up(dialect, gave_up),
            Err(Unanswered::Barred(refusal)) => return Err(refusal),
        };

        let upstreams = upstreams.into_inner();
        respond::set(&mut response, respond::ATTEMPTS, &upstreams.len().to_string());
        if let Some(last) = upstreams.last() {
            respond::set(&mut response, respond::UPSTREAM, &last.name);
        }
        // Without the path, which on an unknown route could hold anything.
        tracing::info!(%id, status = response.status().as_u16(), %method, attempts = upstreams.len(), "forwarded");
        Ok(response)
    }
}

impl AttemptObserver for AttemptLog<'_> {
    fn started(&self, target: &Target) {
        self.upstreams.lock().push(Arc::clone(&target.upstream));
    }
}
