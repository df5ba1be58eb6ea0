//! The body of a streamed response: the answer's events, with heartbeats in the silences.

use std::convert::Infallible;
use std::mem;
use std::pin::Pin;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, stream};
use tokio::time::{Instant, Sleep, sleep_until};
use tokio_util::sync::WaitForCancellationFutureOwned;

use super::delivery::{AttemptsResult, Delivery, FinalReply, StreamError};
use super::leaving;
use crate::gateway::metering::Tab;
use crate::gateway::shutdown::Shutdown;
use crate::ledger::Outcome;
use crate::upstream::{Step, Stream};
use crate::wire::Voice;

/// A call's attempts, up to the commit or the last failure.
pub type Attempts = BoxFuture<'static, AttemptsResult>;

/// How far a streamed response has come.
pub enum State {
    /// The 200 has left early, and the attempts go on.
    Waiting(Attempts),
    Answering(Box<Stream>),
    /// The answer was whole, and only the end of the upstream's body is awaited.
    Trailing(Box<Stream>),
    Ended,
}

/// Gives a streaming client its next bytes, each time that hyper asks for more.
pub struct Events {
    state: State,
    meter: Tab,
    client: Voice,
    shutdown: Shutdown,
    heartbeat_interval: Duration,
    /// When a heartbeat is due, unless an event comes first.
    heartbeat_due: Instant,
    /// Rings then or sooner: it is set again when it rings, and not for every event.
    alarm: Pin<Box<Sleep>>,
    cut_off: Pin<Box<WaitForCancellationFutureOwned>>,
    /// How many of the answer's events the client has had.
    events_sent: u64,
}

/// Notices that the client has left, which is when hyper drops the body.
struct Sending(Option<Events>);

impl Drop for Sending {
    fn drop(&mut self) {
        if let Some(Events { state: State::Answering(stream), meter, shutdown, .. }) = self.0.take()
        {
            leaving::client_left(stream, meter, &shutdown);
        }
    }
}

/// What ends a wait for the next bytes.
enum News {
    Result(AttemptsResult),
    Step(Step),
    Alarm,
    CutOff,
}

impl Events {
    pub fn new(
        state: State,
        meter: Tab,
        client: Voice,
        heartbeat_interval: Duration,
        shutdown: Shutdown,
    ) -> Self {
        // An early 200 brings a heartbeat with it, as some proxies hold headers until a first byte.
        let mut heartbeat_due = Instant::now();
        if let State::Answering(_) = state {
            heartbeat_due += heartbeat_interval;
        }
        Self {
            alarm: Box::pin(sleep_until(heartbeat_due)),
            cut_off: Box::pin(shutdown.cut_off.clone().cancelled_owned()),
            events_sent: 0,
            state,
            meter,
            client,
            shutdown,
            heartbeat_interval,
            heartbeat_due,
        }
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
                News::CutOff => Some(self.end_with(FinalReply::stopping(self.client)).await),
            };
            if bytes.is_some() {
                return bytes;
            }
        }
    }

    async fn take_result(&mut self, result: AttemptsResult) -> Option<Bytes> {
        let reply = match Delivery::of(result, &self.meter, self.client) {
            Delivery::Stream(_, stream) => {
                self.state = State::Answering(stream);
                return None;
            }
            Delivery::Final(reply) => reply,
        };
        Some(self.end_with(reply).await)
    }

    async fn take_step(&mut self, step: Step) -> Bytes {
        if let State::Answering(stream) = &self.state {
            self.meter.advance(stream.progress());
            if let Step::Whole(_) = step {
                self.meter.finish_answer(stream.progress());
            }
            // The upstream's comments do not put off a heartbeat, since some clients ignore them.
            if stream.events_read() > self.events_sent {
                self.events_sent = stream.events_read();
                self.put_off_heartbeat();
            }
        }

        match step {
            Step::More(events) => events,
            Step::Whole(ending) => {
                self.meter.settle(Outcome::Ok).await;
                if let State::Answering(stream) = mem::replace(&mut self.state, State::Ended) {
                    self.state = State::Trailing(stream);
                }
                ending
            }
            Step::Broken(ending, failure) => {
                self.meter.break_off(&failure);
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
        is_due.then(|| self.client.heartbeat(has_ids))
    }

    fn put_off_heartbeat(&mut self) {
        self.heartbeat_due = Instant::now() + self.heartbeat_interval;
    }

    async fn end_with(&mut self, reply: Box<FinalReply>) -> Bytes {
        let (error, outcome) = reply.into_stream_error();
        let ending = match error {
            StreamError::Relayed(events) => events,
            StreamError::Own(error) => self.client.error_events(&error, self.events_sent).into(),
        };
        self.end(ending, outcome).await
    }

    async fn end(&mut self, ending: Bytes, outcome: Outcome) -> Bytes {
        self.state = State::Ended;
        self.meter.settle(outcome).await;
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
