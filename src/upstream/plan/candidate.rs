//! One upstream, as one call stands with it.

use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use tokio::time::Instant;

use crate::upstream::breaker::Probe;
use crate::upstream::budget::Share;
use crate::upstream::failure::{Class, Failure};
use crate::upstream::routing::Needs;
use crate::upstream::{Upstream, headers};
use crate::wire::Dialect;

/// Keeps an absurd `Retry-After` from overflowing the clock.
const MAX_REMEMBERED_PAUSE: Duration = Duration::from_hours(1);

#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Candidate {
    pub upstream: Arc<Upstream>,
    pub probe: Option<Probe>,
    pub omits_usage_option: bool,
    /// It has timed out on a call without `stream`, as it would again.
    pub needs_stream: bool,
    /// Present from its first attempt on.
    pub(super) share: Option<Share>,
    /// It gets no further attempt.
    pub(super) is_out: bool,
    pub gets_credential: bool,
    pause_key: ([u8; 32], String),
    not_before: Instant,
}

impl Candidate {
    pub fn new(upstream: &Arc<Upstream>, gets_credential: bool, needs: Needs<'_>) -> Self {
        let model = needs.model.unwrap_or_default();
        let pause_key =
            (if gets_credential { needs.credential_hash } else { [0; 32] }, model.to_owned());
        Self {
            upstream: Arc::clone(upstream),
            probe: None,
            omits_usage_option: upstream.rejects_usage_option.contains_key(model),
            needs_stream: false,
            share: None,
            is_out: false,
            gets_credential,
            not_before: upstream.pauses.get(&pause_key).unwrap_or_else(Instant::now),
            pause_key,
        }
    }

    /// The client's headers, with the credential that this upstream is to see.
    pub fn headers(&self, clients: &HeaderMap, dialect: &dyn Dialect) -> HeaderMap {
        let mut headers = clients.clone();
        headers::keep_end_to_end(&mut headers);
        if !self.gets_credential {
            headers::remove_credentials(&mut headers);
        }
        if let Some(key) = &self.upstream.key {
            key.sign(&mut headers, dialect);
        }
        headers
    }

    pub fn credential_hash(&self) -> [u8; 32] {
        self.pause_key.0
    }

    /// What is left of the wait that it asked for.
    pub fn pause(&self) -> Duration {
        self.not_before.saturating_duration_since(Instant::now())
    }

    pub(super) fn answered(&self) {
        self.upstream.breaker.answered();
        self.upstream.pauses.remove(&self.pause_key);
        self.share.iter().for_each(Share::answered);
    }

    /// Whether it turns away the gateway, which sent it a key of its own or none, and not the client.
    pub(super) fn shuts_us_out(&self, failure: &Failure) -> bool {
        !self.gets_credential && failure.is_denial()
    }

    pub(super) fn failed(&mut self, failure: &Failure) {
        self.is_out = failure.class() == Class::Final;
        // A refusal shows that it is up. A client's own limits say nothing of it at all.
        let is_limit = failure.is_spent_quota() || failure.is_rate_limit();
        match (is_limit, self.is_out) {
            (true, _) if self.gets_credential => {}
            (false, true) => self.upstream.breaker.answered(),
            (true, _) | (false, false) => self.upstream.breaker.failed(),
        }
        self.probe = None;
        self.not_before = Instant::now();
        if let Some(wait) = failure.retry_after() {
            self.not_before += wait.min(MAX_REMEMBERED_PAUSE);
            self.upstream.pauses.insert(self.pause_key.clone(), self.not_before);
        }
    }
}
