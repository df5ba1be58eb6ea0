//! A streamed answer: held until it commits, then handed on read by read.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, timeout, timeout_at};

use super::attempt::Failed;
use super::body::Body;
use super::failure::{Class, Failure};
use super::settings::Limits;
use crate::wire::{EventStream, Progress, StreamEnd};

/// After a proper ending the body's own end follows at once, and frees the connection for reuse.
const TRAILING_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Stream {
    body: Body,
    events: EventStream,
    idle: Duration,
    limits: Limits,
    /// Why the reads stopped, for a stream that turns out not to be whole.
    stopped_by: Option<Failure>,
}

/// Whole events for the client.
#[derive(Debug)]
pub enum Step {
    More(Bytes),
    /// The last ones, with the proper ending.
    Whole(Bytes),
    /// The last ones, which end in an error event.
    Broken(Bytes, Failure),
}

impl Stream {
    pub(super) fn new(body: Body, events: EventStream, idle: Duration, limits: Limits) -> Self {
        Self { body, events, idle, limits, stopped_by: None }
    }

    pub(super) async fn hold_until_begun(
        mut self: Box<Self>,
        first_token: Instant,
    ) -> Result<Box<Self>, Box<Failed>> {
        let mut is_empty = true;
        while !self.events.has_begun() && self.events.ready_len() <= self.limits.held_answer.0 {
            if let Some(failure) = self.failure() {
                let failure = if is_empty && matches!(failure, Failure::Cut) {
                    Failure::Empty
                } else {
                    failure
                };
                // A final error is the upstream's answer, and the client may act on its very form.
                let is_answer =
                    matches!(failure, Failure::InBand(_)) && failure.class() == Class::Final;
                let body = is_answer.then(|| self.close_with(&failure));
                return Err(Box::new(Failed {
                    failure,
                    head: None,
                    body,
                    progress: self.progress().clone(),
                }));
            }
            self.read(first_token, Failure::FirstTokenTimeout).await;
            is_empty &= self.events.ready_len() == 0;
        }
        Ok(self)
    }

    /// Must not be called again after the last step.
    pub async fn next(&mut self) -> Step {
        loop {
            if let Some(failure) = self.failure() {
                return Step::Broken(self.close_with(&failure), failure);
            } else if self.events.end().is_some() {
                return Step::Whole(self.events.take_ready());
            } else if self.events.ready_len() > 0 {
                return Step::More(self.events.take_ready());
            }
            self.read(Instant::now() + self.idle, Failure::IdleTimeout).await;
        }
    }

    /// What the upstream sends after a proper ending, until its body ends.
    pub async fn trailing(&mut self) -> Option<Bytes> {
        if self.stopped_by.is_some() {
            return None;
        }
        timeout(TRAILING_WAIT, self.body.read()).await.ok()?.ok()?
    }

    pub fn progress(&self) -> &Progress {
        self.events.progress()
    }

    async fn read(&mut self, deadline: Instant, on_timeout: Failure) {
        self.stopped_by = Some(match timeout_at(deadline, self.body.read()).await {
            Ok(Ok(Some(piece))) => return self.events.feed(&piece),
            Ok(Ok(None) | Err(_)) => Failure::Cut,
            Err(_) => on_timeout,
        });
        self.events.close();
    }

    fn failure(&self) -> Option<Failure> {
        match self.events.end()? {
            StreamEnd::Whole => None,
            StreamEnd::Cut => Some(self.stopped_by.clone().unwrap_or(Failure::Cut)),
            StreamEnd::EventTooLarge => Some(Failure::EventTooLarge(self.limits.event)),
            StreamEnd::Error { error, .. } => Some(Failure::InBand(error.clone())),
        }
    }

    /// The remaining events, ending in an error that every official SDK raises.
    fn close_with(&mut self, failure: &Failure) -> Bytes {
        if !matches!(self.events.end(), Some(StreamEnd::Error { raised: true, .. })) {
            self.events.push_error(&failure.closing_reply());
        }
        self.events.take_ready()
    }
}
