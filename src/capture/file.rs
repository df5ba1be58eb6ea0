//! What a capture's file holds, as JSON.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ledger::{Outcome, Record};

/// One call's requests and answers, without credentials.
#[derive(Debug, Deserialize, Serialize)]
pub struct CapturedCall {
    pub id: String,
    pub session: String,
    pub owner: String,
    pub started_at: Timestamp,
    pub outcome: Outcome,
    /// In the order in which they started.
    pub attempts: Vec<CapturedAttempt>,
}

/// What one attempt sent to an upstream, and what came back.
#[derive(Debug, Deserialize, Serialize)]
pub struct CapturedAttempt {
    pub upstream: String,
    pub url: String,
    pub request: CapturedMessage,
    /// Its request has the body of the attempt before, which the file has only once.
    pub repeats_body: bool,
    /// Like `answer`, `None` if no header came.
    pub status: Option<u16>,
    pub answer: Option<CapturedMessage>,
}

/// A request or an answer.
#[derive(Debug, Deserialize, Serialize)]
pub struct CapturedMessage {
    pub headers: Vec<(String, String)>,
    pub body: String,
    /// There was no room for the rest of its body.
    pub is_cut: bool,
}

impl CapturedCall {
    /// Without its attempts.
    pub(super) fn of(record: &Record) -> Self {
        Self {
            id: record.id.clone(),
            session: record.session.id.clone(),
            owner: record.session.owner.clone(),
            started_at: record.started_at,
            outcome: record.outcome,
            attempts: Vec::new(),
        }
    }

    /// The request that has the body which was sent last.
    pub fn last_request(&self) -> Option<&CapturedMessage> {
        self.attempts.iter().rfind(|attempt| !attempt.repeats_body).map(|it| &it.request)
    }
}
