//! Hands a call's result to the client. Each kind of ending waits for the call's record.

mod events;
mod leaving;

use std::sync::Arc;

use axum::response::Response;
use events::{Events, State};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::CACHE_CONTROL;
use http::{HeaderMap, HeaderValue, StatusCode};
use tokio::time::sleep;

use super::tab::Tab;
use super::{Gateway, respond};
use crate::ledger::Outcome;
use crate::upstream::{Answer, Call, Head, Plan, Unanswered};
use crate::wire::{ErrorReply, Voice};

/// A call's attempts, up to the commit or the last failure.
type Attempts = BoxFuture<'static, Result<(Head, Answer), Unanswered>>;

/// Dropped when the client leaves, which ends the attempts and settles the tab.
pub struct Relay {
    gateway: Arc<Gateway>,
    tab: Tab,
    voice: Voice,
}

impl Relay {
    /// Races the attempts against `hold_headers`, after which a streaming client gets its 200.
    pub async fn run(gateway: &Arc<Gateway>, call: Call, plan: Plan, tab: Tab) -> Response {
        let (streamed, observer, caller) =
            (call.payload.streamed, tab.observer(), Arc::clone(gateway));
        let relay = Self { gateway: Arc::clone(gateway), tab, voice: call.voice };
        let mut attempts: Attempts =
            async move { caller.upstreams.call(call, plan, &*observer).await }.boxed();
        tokio::select! {
            biased;
            result = &mut attempts => relay.deliver(result).await,
            () = sleep(gateway.upstreams.timeouts.hold_headers.0), if streamed => {
                relay.stream(early_head(), State::Waiting(attempts))
            }
            () = gateway.cut_off.cancelled() => {
                drop(attempts);
                let response = respond::error(relay.voice.dialect, &stopping());
                relay.finish(response, Outcome::Interrupted).await
            }
        }
    }

    async fn deliver(mut self, result: Result<(Head, Answer), Unanswered>) -> Response {
        match result {
            Ok((head, Answer::Streamed(stream))) => {
                self.tab.commit(&head, stream.progress());
                self.stream(head, State::Answering(stream))
            }
            Ok((head, Answer::Whole(body, progress))) => {
                self.tab.commit(&head, &progress);
                self.tab.witness(&progress);
                self.finish(respond::with(head, body), Outcome::Ok).await
            }
            Err(Unanswered::Barred(refusal)) => {
                self.tab.refuse(&refusal);
                let response = respond::error(self.voice.dialect, &self.voice.adapt(refusal));
                self.finish(response, Outcome::Refused).await
            }
            Err(Unanswered::GaveUp(gave_up)) => {
                let response = respond::gave_up(self.voice.dialect, gave_up);
                self.finish(response, Outcome::Failed).await
            }
        }
    }

    fn stream(self, head: Head, state: State) -> Response {
        let mut response = respond::with(head, ());
        self.tab.stamp(&mut response);
        if !matches!(state, State::Waiting(_)) {
            self.tab.stamp_attempts(&mut response);
        }
        response.map(|_| Events::new(self, state).into_body())
    }

    async fn finish(mut self, mut response: Response, outcome: Outcome) -> Response {
        self.tab.stamp(&mut response);
        self.tab.stamp_attempts(&mut response);
        let receipt = self.tab.settle(outcome).await;
        for (name, amount) in
            [(respond::COST_USD, receipt.cost), (respond::SESSION_SPEND_USD, receipt.session_spend)]
        {
            if let Some(amount) = amount {
                respond::set(&mut response, name, &amount.to_string());
            }
        }
        response
    }
}

fn early_head() -> Head {
    let mut head = Head { status: StatusCode::OK, headers: HeaderMap::new() };
    head.headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    head.set_type(true);
    head
}

fn stopping() -> ErrorReply {
    let message = "the gateway stopped before the answer's end. Try again.";
    ErrorReply::passing(StatusCode::SERVICE_UNAVAILABLE, "gateway_stopping", message)
}
