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
use crate::gateway::metering::CallMeter;
use crate::gateway::shutdown::Shutdown;
use crate::ledger::Outcome;
use crate::upstream::{AnswerStream, StreamStep};
use crate::wire::ClientProtocol;

/// A call's attempts, up to the commit or the last failure.
pub type AttemptsFuture = BoxFuture<'static, AttemptsResult>;

/// How far a streamed response has come.
pub enum StreamState {
    /// The 200 has left early, and the attempts go on.
    Waiting(AttemptsFuture),
    Answering(Box<AnswerStream>),
    /// The answer was whole, and only the end of the upstream's body is awaited.
    Trailing(Box<AnswerStream>),
    Ended,
}

/// Gives a streaming client its next bytes, each time that hyper asks for more.
pub struct EventRelay {
    state: StreamState,
    meter: CallMeter,
    client: ClientProtocol,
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
struct DisconnectGuard(Option<EventRelay>);

impl Drop for DisconnectGuard {
    fn drop(&mut self) {
        if let Some(EventRelay { state: StreamState::Answering(stream), meter, shutdown, .. }) =
            self.0.take()
        {
            leaving::client_left(stream, meter, &shutdown);
        }
    }
}

/// What ends a wait for the next bytes.
enum Wakeup {
    Result(AttemptsResult),
    Step(StreamStep),
    Alarm,
    CutOff,
}

impl EventRelay {
    pub fn new(
        state: StreamState,
        meter: CallMeter,
        client: ClientProtocol,
        heartbeat_interval: Duration,
        shutdown: Shutdown,
    ) -> Self {
        // An early 200 brings a heartbeat with it, as some proxies hold headers until a first byte.
        let mut heartbeat_due = Instant::now();
        if let StreamState::Answering(_) = state {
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
        Body::from_stream(stream::unfold(DisconnectGuard(Some(self)), |mut sending| async move {
            let bytes = sending.0.as_mut()?.next().await?;
            Some((Ok::<_, Infallible>(bytes), sending))
        }))
    }

    async fn next(&mut self) -> Option<Bytes> {
        loop {
            let news = match &mut self.state {
                StreamState::Ended => return None,
                StreamState::Trailing(stream) => return stream.trailing().await,
                StreamState::Waiting(attempts) => {
                    race(attempts.map(Wakeup::Result), &mut self.alarm, &mut self.cut_off).await
                }
                StreamState::Answering(stream) => {
                    race(stream.next().map(Wakeup::Step), &mut self.alarm, &mut self.cut_off).await
                }
            };

            let bytes = match news {
                Wakeup::Result(result) => self.take_result(result).await,
                Wakeup::Step(step) => Some(self.take_step(step).await),
                Wakeup::Alarm => self.heartbeat(),
                Wakeup::CutOff => Some(self.end_with(FinalReply::stopping(self.client)).await),
            };
            if bytes.is_some() {
                return bytes;
            }
        }
    }

    async fn take_result(&mut self, result: AttemptsResult) -> Option<Bytes> {
        let reply = match Delivery::of(result, &self.meter, self.client) {
            Delivery::Stream(_, stream) => {
                self.state = StreamState::Answering(stream);
                return None;
            }
            Delivery::Final(reply) => reply,
        };
        Some(self.end_with(reply).await)
    }

    async fn take_step(&mut self, step: StreamStep) -> Bytes {
        if let StreamState::Answering(stream) = &self.state {
            self.meter.advance(stream.progress());
            if let StreamStep::Whole(_) = step {
                self.meter.finish_answer(stream.progress());
            }
            // The upstream's comments do not put off a heartbeat, since some clients ignore them.
            if stream.events_read() > self.events_sent {
                self.events_sent = stream.events_read();
                self.put_off_heartbeat();
            }
        }

        match step {
            StreamStep::More(events) => events,
            StreamStep::Whole(ending) => {
                self.meter.settle(Outcome::Ok).await;
                if let StreamState::Answering(stream) =
                    mem::replace(&mut self.state, StreamState::Ended)
                {
                    self.state = StreamState::Trailing(stream);
                }
                ending
            }
            StreamStep::Broken(ending, failure) => {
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

        let has_ids = matches!(&self.state, StreamState::Answering(stream) if stream.has_ids());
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
        self.state = StreamState::Ended;
        self.meter.settle(outcome).await;
        ending
    }
}

/// The upstream's news comes first, and must be safe to cancel.
async fn race(
    upstream: impl Future<Output = Wakeup>,
    alarm: &mut Pin<Box<Sleep>>,
    cut_off: &mut Pin<Box<WaitForCancellationFutureOwned>>,
) -> Wakeup {
    tokio::select! {
        biased;
        news = upstream => news,
        () = cut_off => Wakeup::CutOff,
        () = alarm => Wakeup::Alarm,
    }
}
