//! Routes that the gateway does not understand. They get no note and leave no record.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use http::request::Parts;

use super::route::Route;
use super::{Gateway, intake, log, respond};
use crate::upstream::{Failed, Forward, Observer, Upstream};
use crate::wire::{Dialect, ErrorReply};

impl Gateway {
    pub(super) async fn pass_through(
        &self,
        id: &str,
        dialect: &dyn Dialect,
        route: &Route,
        Parts { method, uri, headers, .. }: Parts,
        body: Body,
    ) -> Result<Response, ErrorReply> {
        self.admit(&headers)?;
        let body = intake::read_as_sent(&headers, body, &self.limits).await?;
        let request = Forward {
            method: method.clone(),
            path: &route.path,
            query: uri.query(),
            headers,
            body,
        };
        let attempts = Attempts { id: id.to_owned(), count: AtomicUsize::new(0) };
        let mut response = match self.upstreams.forward(request, &attempts).await {
            Ok((head, body)) => respond::with(head, Body::from_stream(body)),
            Err(gave_up) => respond::gave_up(dialect, gave_up),
        };
        let attempts = attempts.count.into_inner();
        respond::set(&mut response, "attempts", &attempts.to_string());
        respond::set(&mut response, "upstream", &self.upstreams.first().name);
        // Without the path, which on an unknown route could hold anything.
        tracing::info!(%id, status = response.status().as_u16(), %method, attempts, "forwarded");
        Ok(response)
    }
}

struct Attempts {
    id: String,
    count: AtomicUsize,
}

impl Observer for Attempts {
    fn started(&self, _: &Arc<Upstream>) {
        self.count.fetch_add(1, Ordering::Relaxed);
    }

    fn failed(&self, failed: &Failed, retry_in: Option<Duration>) {
        log::retry(&self.id, self.count.load(Ordering::Relaxed), &failed.failure, retry_in);
    }
}
