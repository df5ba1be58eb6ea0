//! Runs the attempts of a call to a media route, and hands the answer to the client.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream;
use tokio::time::timeout;

use super::delivery::FinalReply;
use super::send_whole;
use crate::gateway::attempt_log::AttemptLog;
use crate::gateway::metering::CallMeter;
use crate::gateway::respond;
use crate::gateway::shutdown::Shutdown;
use crate::ledger::Outcome;
use crate::upstream::{MediaAnswer, MediaBody, MediaCall, RoutingPlan, Upstreams};
use crate::wire::{ClientProtocol, ErrorReply, Quirks};

pub async fn run(
    upstreams: &Upstreams,
    call: &MediaCall<'_>,
    plan: RoutingPlan,
    meter: CallMeter,
    shutdown: &Shutdown,
) -> Response {
    let client =
        ClientProtocol { dialect: call.request.route.endpoint.dialect, quirks: Quirks::NONE };
    let observer = meter.observer();
    let attempts = upstreams.call_media(call, plan, &*observer);
    let result = shutdown.cut_off.run_until_cancelled(attempts).await;
    drop(observer);
    let answer = match result {
        Some(Ok(answer)) => answer,
        Some(Err(unanswered)) => {
            return send_whole(*FinalReply::unanswered(unanswered, &meter, client), meter).await;
        }
        None => return send_whole(*FinalReply::stopping(client), meter).await,
    };

    meter.commit(&answer.head, &answer.reader.progress);
    if let MediaBody::Whole(body) = answer.body {
        let response = respond::with(answer.head, body);
        let reply =
            FinalReply { response, outcome: Outcome::Ok, content: Ok(answer.reader.progress) };
        return send_whole(reply, meter).await;
    }

    let mut response = respond::with(answer.head.clone(), ());
    meter.add_call_headers(&mut response);
    meter.add_attempt_headers(&mut response);
    let relay = MediaRelay { answer, meter, idle: upstreams.timeouts.idle.0 };
    let pieces = stream::try_unfold(relay, async |mut relay| {
        io::Result::Ok(relay.next_piece().await?.map(|piece| (piece, relay)))
    });
    response.map(|_| Body::from_stream(pieces))
}

/// For a call that costs nothing, and so leaves no record.
pub async fn run_unbilled(
    upstreams: &Upstreams,
    call: &MediaCall<'_>,
    plan: RoutingPlan,
) -> Result<Response, ErrorReply> {
    let log = AttemptLog::new(call.id, http::Method::POST, call.request.route.endpoint.dialect);
    let answer = upstreams.call_media(call, plan, &log).await;
    log.finish(answer.map(|answer| match answer.body {
        MediaBody::Whole(body) => respond::with(answer.head, body),
        MediaBody::Streamed(body) => {
            respond::with(answer.head, Body::from_stream(upstreams.stream_body(body)))
        }
    }))
}

/// An answer that goes to the client as it arrives.
struct MediaRelay {
    answer: MediaAnswer,
    meter: CallMeter,
    idle: Duration,
}

impl MediaRelay {
    /// An error breaks the client's connection, so that the answer cannot look whole.
    async fn next_piece(&mut self) -> io::Result<Option<Bytes>> {
        let read = self.read().await;
        let outcome = match &read {
            Err(_) => Some(Outcome::Broken),
            Ok(piece) => {
                (piece.is_none() || self.answer.reader.progress.is_concluded).then_some(Outcome::Ok)
            }
        };
        if let Some(outcome) = outcome.filter(|_| self.meter.is_open()) {
            self.meter.settle(outcome).await;
        }
        read
    }

    async fn read(&mut self) -> io::Result<Option<Bytes>> {
        let MediaAnswer { head, reader, body: MediaBody::Streamed(body), .. } = &mut self.answer
        else {
            return Ok(None);
        };
        let piece = timeout(self.idle, body.read()).await??;
        match &piece {
            Some(piece) if head.is_event_stream() => {
                reader.read_events(piece);
                self.meter.advance(&reader.progress);
            }
            None if reader.lacks_ending => return Err(io::ErrorKind::UnexpectedEof.into()),
            _ => {}
        }
        Ok(piece)
    }
}
