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
use super::disconnect;
use crate::gateway::metering::CallMeter;
use crate::gateway::shutdown::Shutdown;
use crate::ledger::Outcome;
use crate::upstream::{Answer, AnswerStream, StreamStep};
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

/// The body of a streamed response. It gives the client its next bytes each time that hyper asks
/// for more.
pub struct EventRelay {
    state: StreamState,
    meter: CallMeter,
    client: ClientProtocol,
    shutdown: Shutdown,
    heartbeat_interval: Duration,
    /// When a heartbeat is due, unless an event comes first.
    heartbeat_due: Instant,
    /// Fires at `heartbeat_due` or sooner. It is reset when it fires, which is cheaper than for
    /// every event.
    timer: Pin<Box<Sleep>>,
    cut_off: Pin<Box<WaitForCancellationFutureOwned>>,
    /// How many of the answer's events the client has had.
    events_sent: u64,
}

/// Owns the relay inside the response's body, and notices when hyper drops that because the client
/// has left.
struct DisconnectGuard(Option<EventRelay>);

impl Drop for DisconnectGuard {
    fn drop(&mut self) {
        if let Some(EventRelay { state: StreamState::Answering(stream), meter, shutdown, .. }) =
            self.0.take()
        {
            disconnect::client_left(stream, meter, &shutdown);
        }
    }
}

/// What ends a wait for the next bytes.
enum Wakeup {
    Result(AttemptsResult),
    Step(StreamStep),
    Timer,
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
            timer: Box::pin(sleep_until(heartbeat_due)),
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
        Body::from_stream(stream::unfold(DisconnectGuard(Some(self)), |mut guard| async move {
            let bytes = guard.0.as_mut()?.next().await?;
            Some((Ok::<_, Infallible>(bytes), guard))
        }))
    }

    async fn next(&mut self) -> Option<Bytes> {
        loop {
            let wakeup = match &mut self.state {
                StreamState::Ended => return None,
                StreamState::Trailing(stream) => return stream.trailing().await,
                StreamState::Waiting(attempts) => {
                    next_wakeup(attempts.map(Wakeup::Result), &mut self.timer, &mut self.cut_off)
                        .await
                }
                StreamState::Answering(stream) => {
                    next_wakeup(stream.next().map(Wakeup::Step), &mut self.timer, &mut self.cut_off)
                        .await
                }
            };

            let bytes = match wakeup {
                Wakeup::Result(result) => self.on_attempts_result(result).await,
                Wakeup::Step(step) => Some(self.on_stream_step(step).await),
                Wakeup::Timer => self.heartbeat(),
                Wakeup::CutOff => Some(self.end_with(FinalReply::stopping(self.client)).await),
            };
            if bytes.is_some() {
                return bytes;
            }
        }
    }

    async fn on_attempts_result(&mut self, result: AttemptsResult) -> Option<Bytes> {
        // A translator makes a stream also of an answer that came in one piece.
        if let Ok((head, Answer::Whole(events, progress))) = &result
            && head.is_event_stream()
        {
            self.meter.commit(head, progress);
            self.meter.finish_answer(progress);
            return Some(self.end(events.clone(), Outcome::Ok).await);
        }

        let reply = match Delivery::from_attempts(result, &self.meter, self.client) {
            Delivery::Stream(_, stream) => {
                self.state = StreamState::Answering(stream);
                return None;
            }
            Delivery::Final(reply) => reply,
        };
        Some(self.end_with(reply).await)
    }

    async fn on_stream_step(&mut self, step: StreamStep) -> Bytes {
        if let StreamState::Answering(stream) = &self.state {
            self.meter.advance(stream.progress());
            if let StreamStep::Whole(_) = step {
                self.meter.finish_answer(stream.progress());
            }
            // The upstream's comments do not put off a heartbeat, since some clients ignore them.
            if stream.events_for_client() > self.events_sent {
                self.events_sent = stream.events_for_client();
                self.postpone_heartbeat();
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
                self.meter.fail_after_commit(&failure);
                self.end(ending, Outcome::Broken).await
            }
        }
    }

    fn heartbeat(&mut self) -> Option<Bytes> {
        let is_due = Instant::now() >= self.heartbeat_due;
        if is_due {
            self.postpone_heartbeat();
        }
        self.timer.as_mut().reset(self.heartbeat_due);

        let has_ids = matches!(&self.state, StreamState::Answering(stream) if stream.has_ids());
        is_due.then(|| self.client.heartbeat(has_ids))
    }

    fn postpone_heartbeat(&mut self) {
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

/// Waits for the upstream, the shutdown or the timer, in that priority. `upstream` must be safe to
/// cancel.
async fn next_wakeup(
    upstream: impl Future<Output = Wakeup>,
    timer: &mut Pin<Box<Sleep>>,
    cut_off: &mut Pin<Box<WaitForCancellationFutureOwned>>,
) -> Wakeup {
    tokio::select! {
        biased;
        wakeup = upstream => wakeup,
        () = cut_off => Wakeup::CutOff,
        () = timer => Wakeup::Timer,
    }
}
