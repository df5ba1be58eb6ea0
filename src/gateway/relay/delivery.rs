//! What the result of a call's attempts means for its meter and its client.

use axum::response::Response;
use bytes::Bytes;
use http::StatusCode;

use crate::gateway::metering::CallMeter;
use crate::gateway::respond;
use crate::ledger::Outcome;
use crate::upstream::{Answer, AnswerStream, ResponseHead, Unanswered};
use crate::wire::{AnswerProgress, ClientProtocol, ErrorReply};

/// The attempt that has committed, or why none did.
pub type AttemptsResult = Result<(ResponseHead, Answer), Unanswered>;

/// The attempts' result as the client is to get it: a stream, or one final reply.
pub enum Delivery {
    Stream(ResponseHead, Box<AnswerStream>),
    Final(Box<FinalReply>),
}

/// An answer that came in one piece, or an error. Either ends the call.
pub struct FinalReply {
    /// For a client that has had no headers yet.
    pub response: Response,
    pub outcome: Outcome,
    /// What the answer held, or else the error for a client whose stream has begun.
    pub content: Result<AnswerProgress, StreamError>,
}

/// An error that ends a stream.
pub enum StreamError {
    /// The upstream's own events, which pass as they are.
    Relayed(Bytes),
    /// To be written as the client expects it.
    Own(ErrorReply),
}

impl Delivery {
    /// Turns the result into a delivery, and tells the meter of the commit or the refusal.
    pub fn from_attempts(
        result: AttemptsResult,
        meter: &CallMeter,
        client: ClientProtocol,
    ) -> Self {
        match result {
            Ok((head, Answer::Streamed(stream))) => {
                meter.commit(&head, stream.progress());
                Self::Stream(head, stream)
            }
            Ok((head, Answer::Whole(body, progress))) => {
                meter.commit(&head, &progress);
                let response = respond::with(head, body);
                Self::Final(Box::new(FinalReply {
                    response,
                    outcome: Outcome::Ok,
                    content: Ok(*progress),
                }))
            }
            Err(unanswered) => Self::Final(FinalReply::unanswered(unanswered, meter, client)),
        }
    }
}

impl FinalReply {
    pub fn unanswered(
        unanswered: Unanswered,
        meter: &CallMeter,
        client: ClientProtocol,
    ) -> Box<Self> {
        match unanswered {
            Unanswered::Barred(refusal) => {
                meter.refuse(&refusal);
                Self::own_error(refusal, Outcome::Refused, client)
            }
            Unanswered::GaveUp(gave_up) => {
                let relayed = gave_up.as_events().map(StreamError::Relayed);
                let error = relayed.unwrap_or_else(|| StreamError::Own(gave_up.reply()));
                let response = respond::gave_up(client.dialect, gave_up);
                Box::new(Self { response, outcome: Outcome::Failed, content: Err(error) })
            }
        }
    }

    pub fn stopping(client: ClientProtocol) -> Box<Self> {
        let message = "the gateway stopped before the answer's end. Try again.";
        let error =
            ErrorReply::transient(StatusCode::SERVICE_UNAVAILABLE, "gateway_stopping", message);
        Self::own_error(error, Outcome::Interrupted, client)
    }

    /// For a client that has been promised a stream, and so can take no whole answer.
    pub fn into_stream_error(self) -> (StreamError, Outcome) {
        let Err(error) = self.content else {
            let message = "the upstream ignored `stream`, after a stream had been promised. Send the call without it.";
            let error = ErrorReply::new(StatusCode::BAD_GATEWAY, "upstream_not_streaming", message);
            return (StreamError::Own(error), Outcome::Broken);
        };
        (error, self.outcome)
    }

    fn own_error(error: ErrorReply, outcome: Outcome, client: ClientProtocol) -> Box<Self> {
        let response = respond::error(client.dialect, &client.adapt(error.clone()));
        Box::new(Self { response, outcome, content: Err(StreamError::Own(error)) })
    }
}
