//! A streamed answer: held until it commits, then handed on read by read.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, timeout, timeout_at};

use super::attempt::Failed;
use super::body::Body;
use super::buffers::Lease;
use super::call::Observer;
use super::failure::{Class, Failure};
use super::settings::{Commit, Limits};
use super::{Upstream, Upstreams};
use crate::wire::{EventStream, Progress, StreamEnd};

/// After a proper ending the body's own end follows at once, and frees the connection for reuse.
const TRAILING_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Stream {
    body: Body,
    events: EventStream,
    lease: Lease,
    upstream: Arc<Upstream>,
    idle: Duration,
    limits: Limits,
    /// Since when a read has been awaited, which outlasts a cancelled [`Self::next`].
    silent_since: Option<Instant>,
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
    pub(super) fn new(
        body: Body,
        events: EventStream,
        upstream: Arc<Upstream>,
        all: &Upstreams,
    ) -> Box<Self> {
        let (lease, idle, limits) = (all.buffers.lease(), all.timeouts.idle.0, all.limits);
        Box::new(Self {
            body,
            events,
            lease,
            upstream,
            idle,
            limits,
            silent_since: None,
            stopped_by: None,
        })
    }

    /// Reads until the attempt commits: as `commit` says, or when there is no room to hold more.
    pub(super) async fn hold(
        &mut self,
        commit: Commit,
        first_token: Instant,
        observer: &dyn Observer,
    ) -> Result<(), Box<Failed>> {
        loop {
            let has_begun = self.events.has_begun();
            if (has_begun && commit == Commit::FirstToken) || self.lack_of_room().is_some() {
                return Ok(());
            }
            match self.failure() {
                // No retry can follow, so the client may as well see how far the answer got.
                Some(failure)
                    if has_begun
                        && failure.class() == Class::Final
                        && !failure.binds_one_upstream() =>
                {
                    return Ok(());
                }
                Some(failure) => return Err(self.fail(failure)),
                None if self.events.end().is_some() => return Ok(()),
                None if has_begun => {
                    self.read(Instant::now() + self.idle, Failure::IdleTimeout).await;
                }
                None => self.read(first_token, Failure::FirstTokenTimeout).await,
            }
            observer.progressed(self.progress());
        }
    }

    /// All the events of a whole stream, for a client that can take no part of one.
    pub(super) async fn hold_all(
        &mut self,
        first_token: Instant,
        observer: &dyn Observer,
    ) -> Result<(Bytes, Progress), Box<Failed>> {
        let held = self.hold(Commit::Complete, first_token, observer).await;
        held.map_err(|failed| Box::new(Failed { body: None, ..*failed }))?;
        match self.failure().or_else(|| self.lack_of_room()) {
            Some(failure) => Err(Failed::after(self.progress().clone(), failure)),
            None => Ok((self.take_ready(), self.progress().clone())),
        }
    }

    /// Safe to cancel. Must not be called again after the last step.
    pub async fn next(&mut self) -> Step {
        loop {
            if let Some(mut failure) = self.failure() {
                let mut events = self.close_with(&failure);
                if let Some(key) = &self.upstream.key {
                    key.hide_in_failure(&mut failure);
                    key.hide_in_body(&mut events);
                }
                return Step::Broken(events, failure);
            } else if self.events.end().is_some() {
                return Step::Whole(self.take_ready());
            } else if self.events.ready_len() > 0 {
                return Step::More(self.take_ready());
            } else if self.lease.fit_answer(self.events.buffered_len()) {
                let deadline = *self.silent_since.get_or_insert_with(Instant::now) + self.idle;
                self.read(deadline, Failure::IdleTimeout).await;
                self.silent_since = None;
            } else {
                self.stop(Failure::BuffersFull(self.limits.buffered));
            }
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

    /// How many events with data have come. Comments do not count.
    pub fn events_read(&self) -> u64 {
        self.events.events()
    }

    async fn read(&mut self, deadline: Instant, on_timeout: Failure) {
        match timeout_at(deadline, self.body.read()).await {
            Ok(Ok(Some(piece))) => self.events.feed(&piece),
            Ok(Ok(None) | Err(_)) => self.stop(Failure::Cut),
            Err(_) => self.stop(on_timeout),
        }
    }

    fn stop(&mut self, cause: Failure) {
        self.stopped_by = Some(cause);
        self.events.close();
    }

    fn lack_of_room(&mut self) -> Option<Failure> {
        if self.events.ready_len() > self.limits.held_answer.0 {
            Some(Failure::AnswerTooLarge(self.limits.held_answer))
        } else {
            let fits = self.lease.fit_answer(self.events.buffered_len());
            (!fits).then_some(Failure::BuffersFull(self.limits.buffered))
        }
    }

    fn failure(&self) -> Option<Failure> {
        match self.events.end()? {
            StreamEnd::Whole => None,
            StreamEnd::Cut => Some(match self.stopped_by.clone().unwrap_or(Failure::Cut) {
                Failure::Cut if self.events_read() == 0 => Failure::Empty,
                cause => cause,
            }),
            StreamEnd::EventTooLarge => Some(Failure::EventTooLarge(self.limits.event)),
            StreamEnd::Error { error, .. } => Some(Failure::InBand(error.clone())),
        }
    }

    fn fail(&mut self, failure: Failure) -> Box<Failed> {
        // A final error is the upstream's answer, and the client may act on its very form.
        let is_answer = matches!(failure, Failure::InBand(_)) && failure.class() == Class::Final;
        let body = is_answer.then(|| self.close_with(&failure));
        Box::new(Failed { failure, head: None, body, progress: self.progress().clone() })
    }

    /// The remaining events, ending in an error that every official SDK raises.
    fn close_with(&mut self, failure: &Failure) -> Bytes {
        if !matches!(self.events.end(), Some(StreamEnd::Error { raised: true, .. })) {
            self.events.push_error(&failure.closing_reply());
        }
        self.take_ready()
    }

    fn take_ready(&mut self) -> Bytes {
        let ready = self.events.take_ready();
        self.lease.pass_on(ready, self.events.buffered_len())
    }
}
