//! The body of a streamed response: the answer's events, with heartbeats in the silences.

use std::convert::Infallible;
use std::mem;
use std::pin::Pin;

use axum::body::Body;
use bytes::Bytes;
use futures_util::{FutureExt, stream};
use http::StatusCode;
use tokio::time::{Instant, Sleep, sleep_until};
use tokio_util::sync::WaitForCancellationFutureOwned;

use super::{Attempts, Relay, stopping};
use crate::ledger::Outcome;
use crate::upstream::{Answer, Head, Step, Stream, Unanswered};
use crate::wire::ErrorReply;

pub enum State {
    /// The 200 has left early, and the attempts go on.
    Waiting(Attempts),
    Answering(Box<Stream>),
    /// The answer was whole, and only the end of the upstream's body is awaited.
    Trailing(Box<Stream>),
    Ended,
}

pub struct Events {
    relay: Relay,
    state: State,
    /// When a heartbeat is due, unless an event comes first.
    heartbeat_due: Instant,
    /// Rings then or sooner: it is set again when it rings, and not for every event.
    alarm: Pin<Box<Sleep>>,
    cut_off: Pin<Box<WaitForCancellationFutureOwned>>,
    sent_with_data: u64,
}

/// Dropped when the client leaves.
struct Sending(Option<Events>);

impl Drop for Sending {
    fn drop(&mut self) {
        if let Some(Events { relay, state: State::Answering(stream), .. }) = self.0.take() {
            relay.client_left(stream);
        }
    }
}

enum News {
    Result(Result<(Head, Answer), Unanswered>),
    Step(Step),
    Alarm,
    CutOff,
}

impl Events {
    pub fn new(relay: Relay, state: State) -> Self {
        // An early 200 brings a heartbeat with it, as some proxies hold headers until a first byte.
        let mut heartbeat_due = Instant::now();
        if let State::Answering(_) = state {
            heartbeat_due += relay.gateway.upstreams.timeouts.heartbeat.0;
        }
        let alarm = Box::pin(sleep_until(heartbeat_due));
        let cut_off = Box::pin(relay.gateway.cut_off.clone().cancelled_owned());
        Self { relay, state, heartbeat_due, alarm, cut_off, sent_with_data: 0 }
    }

    pub fn into_body(self) -> Body {
        Body::from_stream(stream::unfold(Sending(Some(self)), |mut sending| async move {
            let bytes = sending.0.as_mut()?.next().await?;
            Some((Ok::<_, Infallible>(bytes), sending))
        }))
    }

    async fn next(&mut self) -> Option<Bytes> {
        loop {
            let news = match &mut self.state {
                State::Ended => return None,
                State::Trailing(stream) => return stream.trailing().await,
                State::Waiting(attempts) => {
                    race(attempts.map(News::Result), &mut self.alarm, &mut self.cut_off).await
                }
                State::Answering(stream) => {
                    race(stream.next().map(News::Step), &mut self.alarm, &mut self.cut_off).await
                }
            };
            let bytes = match news {
                News::Result(result) => self.take_result(result).await,
                News::Step(step) => Some(self.take_step(step).await),
                News::Alarm => self.heartbeat(),
                News::CutOff => Some(self.end_with(&stopping(), Outcome::Interrupted).await),
            };
            if bytes.is_some() {
                return bytes;
            }
        }
    }

    async fn take_result(&mut self, result: Result<(Head, Answer), Unanswered>) -> Option<Bytes> {
        Some(match result {
            Ok((head, Answer::Streamed(stream))) => {
                self.relay.tab.commit(&head, stream.progress());
                self.state = State::Answering(stream);
                return None;
            }
            Ok((head, Answer::Whole(_, progress))) => {
                self.relay.tab.commit(&head, &progress);
                let message = "the upstream ignored `stream`, after a stream had been promised. Send the call without it.";
                self.end_with(
                    &ErrorReply::new(StatusCode::BAD_GATEWAY, "upstream_not_streaming", message),
                    Outcome::Broken,
                )
                .await
            }
            Err(Unanswered::Barred(refusal)) => {
                self.relay.tab.refuse(&refusal);
                self.end_with(&refusal, Outcome::Refused).await
            }
            Err(Unanswered::GaveUp(gave_up)) => match gave_up.as_events() {
                Some(events) => self.end(events, Outcome::Failed).await,
                None => self.end_with(&gave_up.reply(), Outcome::Failed).await,
            },
        })
    }

    async fn take_step(&mut self, step: Step) -> Bytes {
        if let State::Answering(stream) = &self.state {
            self.relay.tab.advance(stream.progress());
            if let Step::Whole(_) = step {
                self.relay.tab.witness(stream.progress());
            }
            // The upstream's comments do not put off a heartbeat, since some clients ignore them.
            if mem::replace(&mut self.sent_with_data, stream.events_read()) < self.sent_with_data {
                self.put_off_heartbeat();
            }
        }
        match step {
            Step::More(events) => events,
            Step::Whole(ending) => {
                self.relay.tab.settle(Outcome::Ok).await;
                if let State::Answering(stream) = mem::replace(&mut self.state, State::Ended) {
                    self.state = State::Trailing(stream);
                }
                ending
            }
            Step::Broken(ending, failure) => {
                self.relay.tab.break_off(&failure);
                self.end(ending, Outcome::Broken).await
            }
        }
    }

    fn heartbeat(&mut self) -> Option<Bytes> {
        let is_due = Instant::now() >= self.heartbeat_due;
        if is_due {
            self.put_off_heartbeat();
        }
        self.alarm.as_mut().reset(self.heartbeat_due);
        let has_ids = matches!(&self.state, State::Answering(stream) if stream.has_ids());
        is_due.then(|| self.relay.voice.heartbeat(has_ids))
    }

    fn put_off_heartbeat(&mut self) {
        self.heartbeat_due = Instant::now() + self.relay.gateway.upstreams.timeouts.heartbeat.0;
    }

    /// Ends the stream with an error of the gateway's making.
    async fn end_with(&mut self, error: &ErrorReply, outcome: Outcome) -> Bytes {
        let ending = self.relay.voice.error_events(error, self.sent_with_data);
        self.end(ending.into(), outcome).await
    }

    async fn end(&mut self, ending: Bytes, outcome: Outcome) -> Bytes {
        self.state = State::Ended;
        self.relay.tab.settle(outcome).await;
        ending
    }
}

/// The upstream's news comes first, and must be safe to cancel.
async fn race(
    upstream: impl Future<Output = News>,
    alarm: &mut Pin<Box<Sleep>>,
    cut_off: &mut Pin<Box<WaitForCancellationFutureOwned>>,
) -> News {
    tokio::select! {
        biased;
        news = upstream => news,
        () = cut_off => News::CutOff,
        () = alarm => News::Alarm,
    }
}
