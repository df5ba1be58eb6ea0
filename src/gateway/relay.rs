//! Hands a call's result to the client. Each kind of ending waits for the call's record.

use std::convert::Infallible;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream;

use super::respond;
use super::tab::Tab;
use crate::ledger::Outcome;
use crate::upstream::{Answer, GaveUp, Head, Step, Stream};
use crate::wire::Dialect;

pub async fn deliver(
    result: Result<(Head, Answer), GaveUp>,
    mut tab: Tab,
    dialect: &dyn Dialect,
) -> Response {
    let (mut response, outcome) = match result {
        Ok((head, Answer::Streamed(stream))) => {
            tab.commit(&head, stream.progress());
            let mut response = respond::events(head);
            tab.stamp(&mut response);
            return response.map(|_| Relay { stream, tab, state: State::Answering }.into_body());
        }
        Ok((head, Answer::Whole(body, progress))) => {
            tab.commit(&head, &progress);
            (respond::with(head, body), Outcome::Ok)
        }
        Err(gave_up) => (respond::gave_up(dialect, gave_up), Outcome::Failed),
    };
    tab.stamp(&mut response);
    let receipt = tab.settle(outcome).await;
    for (name, amount) in
        [("cost-usd", receipt.cost), ("session-spend-usd", tab.session_spend(receipt).await)]
    {
        if let Some(amount) = amount {
            respond::set(&mut response, name, &amount.to_string());
        }
    }
    response
}

/// Dropped when the client leaves, which closes the upstream's connection and settles the tab.
struct Relay {
    stream: Box<Stream>,
    tab: Tab,
    state: State,
}

enum State {
    Answering,
    Whole,
    Broken,
}

impl Relay {
    fn into_body(self) -> Body {
        Body::from_stream(stream::unfold(self, |mut relay| async move {
            relay.next().await.map(|events| (Ok::<_, Infallible>(events), relay))
        }))
    }

    async fn next(&mut self) -> Option<Bytes> {
        match self.state {
            State::Answering => {}
            State::Whole => return self.stream.trailing().await,
            State::Broken => return None,
        }
        let step = self.stream.next().await;
        self.tab.advance(self.stream.progress());
        let (ending, outcome, state) = match step {
            Step::More(events) => return Some(events),
            Step::Whole(ending) => (ending, Outcome::Ok, State::Whole),
            Step::Broken(ending, failure) => {
                self.tab.break_off(&failure);
                (ending, Outcome::Broken, State::Broken)
            }
        };
        self.state = state;
        self.tab.settle(outcome).await;
        Some(ending)
    }
}
