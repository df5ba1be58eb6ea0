//! Sends single requests to upstreams, under one configuration's timeouts and limits.

use std::sync::Arc;

use bytes::Bytes;
use tokio::time::{Instant, timeout, timeout_at};

use super::buffers::{BodyBuffer, Buffers};
use super::failure::Cause;
use super::retry::RepeatedRequests;
use super::routing::{Target, Upstream};
use super::settings::{Limits, RetrySettings, Timeouts};
use super::transport::{self, Body, Connector, OutgoingRequest, ResponseHead};
use crate::ledger::Ledger;

/// The HTTP client for upstreams, with the settings and shared state that every attempt needs.
#[derive(Clone, Debug)]
pub struct Client {
    pub connector: Connector,
    pub retry: RetrySettings,
    pub timeouts: Timeouts,
    pub limits: Limits,
    pub buffers: Buffers,
    pub repeats: Arc<RepeatedRequests>,
    /// Keeps which addresses have ever answered.
    pub ledger: Ledger,
}

impl Client {
    /// Waits for the answer's headers.
    pub async fn send(
        &self,
        target: &Target,
        request: OutgoingRequest,
    ) -> Result<(ResponseHead, Body), Cause> {
        let sent = transport::send(&self.connector, &target.upstream.pool, request);
        let sent = timeout(self.timeouts.first_token.0, sent).await;
        let (mut head, body) = sent.map_err(|_| Cause::FirstTokenTimeout)??;
        target.upstream.secrets.mask_in_headers(&mut head.headers);
        Ok((head, body))
    }

    /// From now on, on this store, a failure to reach it is an outage and no wrong address.
    pub fn note_answer(&self, upstream: &Upstream) {
        if upstream.health.note_answer() {
            self.ledger.add_answered_address(upstream.settings.url.origin());
        }
    }

    /// Its first byte must come by `first_token`.
    pub async fn read_to_end(&self, mut body: Body, first_token: Instant) -> Result<Bytes, Cause> {
        let mut answer = BodyBuffer::with_capacity(0);
        let mut permit = self.buffers.permit();
        let mut has_begun = false;
        loop {
            let piece = if has_begun {
                timeout(self.timeouts.idle.0, body.read()).await.map_err(|_| Cause::IdleTimeout)?
            } else {
                timeout_at(first_token, body.read()).await.map_err(|_| Cause::FirstTokenTimeout)?
            };
            let piece = piece.map_err(|error| Cause::Cut(Some(transport::root_cause(&error))))?;
            let Some(piece) = piece else { return Ok(permit.attach(answer)) };

            let len = answer.len() + piece.len();
            if len > self.limits.held_answer.0 {
                return Err(Cause::AnswerTooLarge(self.limits.held_answer));
            } else if !permit.fit_answer(len) {
                return Err(Cause::BuffersFull(self.limits.buffered));
            }

            // Blank lines before the JSON are keep-alives.
            has_begun |= !piece.trim_ascii().is_empty();
            answer.add(&piece, self.limits.held_answer.0);
        }
    }
}
