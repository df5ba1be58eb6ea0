//! A streamed answer: held until it commits, then handed on read by read.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, timeout, timeout_at};

use crate::upstream::buffers::BufferPermit;
use crate::upstream::client::Client;
use crate::upstream::failure::{Cause, Failure, FailureClass, Fault};
use crate::upstream::health::Permit;
use crate::upstream::retry::{Attempt, BodyHash, FailedAttempt};
use crate::upstream::routing::Target;
use crate::upstream::transport::{self, Body};
use crate::wire::{AnswerProgress, EventStream, StreamEnd};

/// After a proper ending the body's own end follows at once, and frees the connection for reuse.
const TRAILING_WAIT: Duration = Duration::from_secs(1);

/// A streamed answer, which is held until it commits and then handed on read by read.
#[derive(Debug)]
pub struct AnswerStream {
    body: Body,
    events: EventStream,
    buffer: BufferPermit,
    client: Arc<Client>,
    target: Target,
    started: Instant,
    /// From its commit to its last step: its attempt's permit, and its request if that is remembered.
    committed: Option<(Permit, Option<BodyHash>)>,
    /// Since when a read has been awaited, which outlasts a cancelled [`Self::next`].
    silent_since: Option<Instant>,
    /// Why the reads stopped, for a stream that turns out not to be whole.
    stopped_by: Option<Cause>,
}

/// The next batch of whole events for the client, and whether the stream ends with it.
#[derive(Debug)]
pub enum StreamStep {
    More(Bytes),
    /// The last ones, with the proper ending.
    Whole(Bytes),
    /// The last ones, which end in an error event.
    Broken(Bytes, Box<Failure>),
}

impl AnswerStream {
    pub(super) fn new(
        body: Body,
        events: EventStream,
        attempt: &Attempt<'_>,
        client: &Arc<Client>,
    ) -> Box<Self> {
        Box::new(Self {
            body,
            events,
            buffer: client.buffers.permit(),
            client: Arc::clone(client),
            target: attempt.target.clone(),
            started: attempt.started,
            committed: None,
            silent_since: None,
            stopped_by: None,
        })
    }

    /// Reads until the attempt commits: at its first token or `until_complete`. It does so sooner
    /// when a tool begins that must not run twice, or when there is no room to hold more.
    ///
    /// From the `deadline` on no retry can follow. An answer that is under way commits then, since
    /// some agents give up on ten minutes of nothing but heartbeats. Without a `deadline` the client
    /// can take no part of an answer, and only a lack of room ends the wait early.
    pub(super) async fn hold(
        &mut self,
        attempt: &Attempt<'_>,
        until_complete: bool,
        deadline: Option<Instant>,
        progressed: impl Fn(&AnswerProgress),
    ) -> Result<(), Box<FailedAttempt>> {
        let first_token = self.started + self.client.timeouts.first_token.0;
        let mut is_under_way = false;
        loop {
            let has_begun = self.events.has_begun();
            let must_not_repeat = self.events.has_hosted_tool() && deadline.is_some();
            let is_due = (has_begun && !until_complete) || must_not_repeat;
            if is_due || self.is_whole() || self.buffer_overflow().is_some() {
                return Ok(());
            }
            match self.failure() {
                // No retry can follow, so the client may as well see how far the answer got.
                Some(failure) if has_begun && failure.ends_call() => return Ok(()),
                Some(failure) => return Err(self.fail(attempt, failure)),
                None => {}
            }

            if !is_under_way && (has_begun || self.progress().has_silent_work) {
                is_under_way = true;
                attempt.permit.responded();
            }

            let read = if has_begun {
                self.read(Instant::now() + self.idle_limit(), Cause::IdleTimeout)
            } else {
                self.read(first_token, Cause::FirstTokenTimeout)
            };
            match deadline.filter(|_| is_under_way) {
                Some(deadline) => {
                    if timeout_at(deadline, read).await.is_err() {
                        return Ok(());
                    }
                }
                None => read.await,
            }
            progressed(self.progress());
        }
    }

    /// All the events of a whole stream, for a client that can take no part of one.
    pub(super) async fn hold_all(
        &mut self,
        attempt: &Attempt<'_>,
        progressed: impl Fn(&AnswerProgress),
    ) -> Result<Bytes, Box<FailedAttempt>> {
        let held = self.hold(attempt, true, None, progressed).await;
        held.map_err(|failed| Box::new(FailedAttempt { body: None, ..*failed }))?;
        match self.cause().or_else(|| self.buffer_overflow()) {
            Some(cause) => Err(attempt.failed(cause).after(self.progress().clone())),
            None => Ok(self.take_ready()),
        }
    }

    /// Takes the attempt's `permit` until the stream ends. If it is cut, a repeat of the `request`
    /// will be held.
    pub(in crate::upstream) fn commit(&mut self, permit: Permit, request: Option<BodyHash>) {
        self.committed = Some((permit, request));
    }

    /// Safe to cancel. Must not be called again after the last step.
    pub async fn next(&mut self) -> StreamStep {
        loop {
            if let Some(failure) = self.failure() {
                self.release_after(&failure);
                let events = self.close_with(&failure);
                return StreamStep::Broken(events, Box::new(failure));
            } else if self.is_whole() {
                if let Some((permit, _)) = self.committed.take() {
                    permit.stream_was_whole();
                }
                return StreamStep::Whole(self.take_ready());
            } else if self.events.ready_len() > 0 {
                return StreamStep::More(self.take_ready());
            } else if self.events.held_len() > self.client.limits.held_answer.0 {
                self.stop(Cause::AnswerTooLarge(self.client.limits.held_answer));
            } else if self.buffer.fit_answer(self.events.buffered_len()) {
                let silent_since = *self.silent_since.get_or_insert_with(Instant::now);
                self.read(silent_since + self.idle_limit(), Cause::IdleTimeout).await;
                self.silent_since = None;
            } else {
                self.stop(Cause::BuffersFull(self.client.limits.buffered));
            }
        }
    }

    /// Drops the permit of a stream that has failed, and records the failure if it was a cut.
    fn release_after(&mut self, failure: &Failure) {
        let Some((permit, request)) = self.committed.take() else { return };
        if is_cut(failure) {
            permit.stream_was_cut();
            if let Some(request) = request {
                self.client.repeats.note_cut(request);
            }
        }
    }

    /// What the upstream sends after a proper ending, until its body ends.
    pub async fn trailing(&mut self) -> Option<Bytes> {
        if self.stopped_by.is_some() {
            return None;
        }
        let rest = timeout(TRAILING_WAIT, self.body.read()).await.ok()?.ok()?;
        // It is read all the same, which keeps the connection.
        rest.map(|bytes| if self.events.is_translated() { Bytes::new() } else { bytes })
    }

    pub fn progress(&self) -> &AnswerProgress {
        self.events.progress()
    }

    /// How many events with data have come. Comments do not count.
    pub fn events_for_client(&self) -> u64 {
        self.events.events()
    }

    /// Whether any event has had an `id:` line.
    pub fn has_ids(&self) -> bool {
        self.events.has_ids()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.events.end() == Some(&StreamEnd::Whole)
    }

    /// Hidden reasoning in mid-answer may take as long as that before the first token.
    fn idle_limit(&self) -> Duration {
        let timeouts = &self.client.timeouts;
        let for_work = self.progress().has_silent_work.then_some(timeouts.first_token.0);
        timeouts.idle.0.max(for_work.unwrap_or_default())
    }

    async fn read(&mut self, deadline: Instant, on_timeout: Cause) {
        match timeout_at(deadline, self.body.read()).await {
            Ok(Ok(Some(piece))) => self.events.feed(&piece),
            Ok(Ok(None)) => self.stop(Cause::Cut(None)),
            Ok(Err(error)) => self.stop(Cause::Cut(Some(transport::root_cause(&error)))),
            Err(_) => self.stop(on_timeout),
        }
    }

    fn stop(&mut self, cause: Cause) {
        self.stopped_by = Some(cause);
        self.events.close();
    }

    fn buffer_overflow(&mut self) -> Option<Cause> {
        let limits = &self.client.limits;
        if self.events.ready_len().max(self.events.held_len()) > limits.held_answer.0 {
            Some(Cause::AnswerTooLarge(limits.held_answer))
        } else {
            let fits = self.buffer.fit_answer(self.events.buffered_len());
            (!fits).then_some(Cause::BuffersFull(limits.buffered))
        }
    }

    fn cause(&self) -> Option<Cause> {
        match self.events.end()? {
            StreamEnd::Whole => None,
            StreamEnd::Cut => Some(match self.stopped_by.clone().unwrap_or(Cause::Cut(None)) {
                Cause::Cut(_) if !self.events.has_events() => Cause::Empty,
                cause => cause,
            }),
            StreamEnd::EventTooLarge => Some(Cause::EventTooLarge(self.client.limits.event)),
            StreamEnd::Error { error, .. } => Some(Cause::InBand(error.clone())),
        }
    }

    fn failure(&self) -> Option<Failure> {
        Some(self.target.classify(
            self.cause()?,
            None,
            &self.client.retry.rules,
            self.started.elapsed(),
        ))
    }

    fn fail(&mut self, attempt: &Attempt<'_>, failure: Failure) -> Box<FailedAttempt> {
        if self.events.has_begun() && is_cut(&failure) {
            attempt.permit.stream_was_cut();
        }

        // A final error is the upstream's answer, and the client may act on its very form.
        let is_error_event = matches!(failure.cause, Cause::InBand(_));
        let body = (is_error_event && failure.class == FailureClass::Final)
            .then(|| self.close_with(&failure));
        let mut failed = FailedAttempt::new(failure, body).after(self.progress().clone());
        failed.rules_out_hosted_tool = is_error_event && self.events.rules_out_hosted_tool();
        failed
    }

    /// The remaining events, ending in an error that every official SDK raises.
    fn close_with(&mut self, failure: &Failure) -> Bytes {
        if !matches!(self.events.end(), Some(StreamEnd::Error { raised: true, .. })) {
            self.events.push_error(&failure.closing_reply());
        }
        let events = self.take_ready();
        self.target.upstream.secrets.mask_in_body(events)
    }

    fn take_ready(&mut self) -> Bytes {
        let ready = self.events.take_ready();
        self.buffer.pass_on(ready, self.events.buffered_len())
    }
}

/// Whether holding the answer would have let a retry mend this failure in mid-answer.
fn is_cut(failure: &Failure) -> bool {
    matches!(failure.fault, Fault::Upstream | Fault::RateLimit)
}
