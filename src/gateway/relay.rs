//! Runs a call's attempts, and hands their result to the client.
//!
//! Nothing of an answer is sent until an attempt commits, so that any failure up to then can be
//! retried. The last bytes of a response always wait until the call's record is in the journal.

mod delivery;
mod disconnect;
mod events;
pub mod media;

use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use delivery::{Delivery, FinalReply};
use events::{AttemptsFuture, EventRelay, StreamState};
use futures_util::FutureExt;
use http::header::CACHE_CONTROL;
use http::{HeaderMap, HeaderValue, StatusCode};
use tokio::time::sleep;

use super::metering::CallMeter;
use super::respond;
use super::shutdown::Shutdown;
use crate::ledger::Outcome;
use crate::upstream::{Call, ForwardedRequest, ResponseHead, RoutingPlan, Unanswered, Upstreams};
use crate::wire::{AnswerProgress, ClientProtocol, ErrorReply, Quirks};

/// Runs the attempts, and returns the response once one commits, all fail, or a streaming client
/// has waited too long for headers. Dropping the future or the response's body, as happens when the
/// client leaves, ends the attempts and settles the meter.
pub async fn run(
    upstreams: &Arc<Upstreams>,
    call: Call,
    plan: RoutingPlan,
    meter: CallMeter,
    shutdown: &Shutdown,
) -> Response {
    let client = call.client;
    let is_streamed = call.payload.streamed;
    let timeouts = upstreams.timeouts;
    let mut attempts = start_attempts(upstreams, call, plan, &meter);

    let delivery = tokio::select! {
        biased;
        result = &mut attempts => Some(Delivery::from_attempts(result, &meter, client)),
        () = sleep(timeouts.hold_headers.0), if is_streamed => None,
        () = shutdown.cut_off.cancelled() => Some(Delivery::Final(FinalReply::stopping(client))),
    };

    let (mut response, state) = match delivery {
        // A streaming client has waited long enough, and gets its 200 while the attempts go on.
        None => (respond::with(early_head(), ()), StreamState::Waiting(attempts)),
        Some(Delivery::Stream(head, stream)) => {
            let mut response = respond::with(head, ());
            meter.add_attempt_headers(&mut response);
            (response, StreamState::Answering(stream))
        }
        Some(Delivery::Final(reply)) => {
            drop(attempts);
            return send_whole(*reply, meter).await;
        }
    };

    meter.add_call_headers(&mut response);
    let events = EventRelay::new(state, meter, client, timeouts.heartbeat.0, shutdown.clone());
    response.map(|_| events.into_body())
}

/// Ends a call before its first attempt.
pub async fn refuse(refusal: ErrorReply, meter: CallMeter, client: ClientProtocol) -> Response {
    let reply = FinalReply::unanswered(Unanswered::Barred(refusal), &meter, client);
    send_whole(*reply, meter).await
}

/// For a route that cannot be metered. Its record is written when the headers come, since the body
/// would add nothing to it.
pub async fn run_unmetered(
    upstreams: &Upstreams,
    request: &ForwardedRequest<'_>,
    plan: RoutingPlan,
    mut meter: CallMeter,
    shutdown: &Shutdown,
) -> Response {
    let client = ClientProtocol { dialect: request.dialect, quirks: Quirks::NONE };
    let observer = meter.observer();
    let attempts = upstreams.forward(request, plan, &*observer);
    let result = shutdown.cut_off.run_until_cancelled(attempts).await;
    drop(observer);
    let (mut response, outcome) = match result {
        Some(Ok((head, body))) => {
            meter.commit(&head, &AnswerProgress::default());
            (respond::with(head, Body::from_stream(upstreams.stream_body(body))), Outcome::Ok)
        }
        Some(Err(unanswered)) => {
            let reply = FinalReply::unanswered(unanswered, &meter, client);
            (reply.response, reply.outcome)
        }
        None => return send_whole(*FinalReply::stopping(client), meter).await,
    };

    meter.add_call_headers(&mut response);
    meter.add_attempt_headers(&mut response);
    meter.settle(outcome).await;
    response
}

/// The future owns all that it needs, since it may move into the response's body.
fn start_attempts(
    upstreams: &Arc<Upstreams>,
    call: Call,
    plan: RoutingPlan,
    meter: &CallMeter,
) -> AttemptsFuture {
    let upstreams = Arc::clone(upstreams);
    let observer = meter.observer();
    async move { upstreams.call(call, plan, &*observer).await }.boxed()
}

async fn send_whole(reply: FinalReply, mut meter: CallMeter) -> Response {
    let FinalReply { mut response, outcome, content } = reply;
    if let Ok(progress) = &content {
        meter.finish_answer(progress);
    }
    meter.add_call_headers(&mut response);
    meter.add_attempt_headers(&mut response);

    let cost = meter.settle(outcome).await;
    for (name, amount) in
        [(respond::COST_USD, cost.call), (respond::SESSION_SPEND_USD, cost.session)]
    {
        if let Some(amount) = amount {
            respond::set(&mut response, name, &amount.to_string());
        }
    }
    response
}

/// The 200 that a streaming client gets before any attempt has committed.
fn early_head() -> ResponseHead {
    let mut head = ResponseHead { status: StatusCode::OK, headers: HeaderMap::new() };
    head.headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    head.set_type(true);
    head
}
