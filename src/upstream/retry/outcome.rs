//! How a call's attempts end.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;

use super::attempt::FailedAttempt;
use super::policy::GiveUp;
use crate::translate::CallIdentity;
use crate::upstream::failure::{Cause, Failure, WrongDialect};
use crate::upstream::health::Permit;
use crate::upstream::routing::Upstream;
use crate::wire::{ClientProtocol, ErrorReply};

/// A client's own retries would outlast anything shorter, and must not be switched off.
const MIN_TIME_TO_FORBID_RETRY: Duration = Duration::from_mins(1);

/// A committed answer, and the target that gave it.
#[derive(Debug)]
pub struct Answered<A> {
    pub answer: A,
    /// An index into the call's targets.
    pub target: usize,
    /// To be kept for as long as the answer goes on.
    pub permit: Permit,
}

/// The reason why a call has no answer.
#[derive(Debug)]
pub enum Unanswered {
    GaveUp(GaveUp),
    /// The caller's own observer refused it.
    Barred(ErrorReply),
}

/// A call that the policy has given up on, with the failure to report.
#[derive(Debug)]
pub struct GaveUp {
    pub last: Box<FailedAttempt>,
    pub(super) upstream: Arc<Upstream>,
    pub(super) attempts: usize,
    pub(super) reason: GiveUp,
    pub(super) took: Duration,
    /// The failure in the client's terms, if the upstream spoke another dialect.
    pub(super) restated: Option<Box<ErrorReply>>,
}

impl GaveUp {
    /// After one attempt, for a `cause` that showed outside the loop.
    pub(in crate::upstream) fn at_once(cause: Cause, upstream: Arc<Upstream>) -> Self {
        let took = Duration::ZERO;
        let last = FailedAttempt::new(Failure::classify(cause, None, false, took), None);
        Self { last, upstream, attempts: 1, reason: GiveUp::FinalFailure, took, restated: None }
    }

    /// Whether the gateway has spent so much time or money that the client should not start over.
    pub fn forbids_retry(&self) -> bool {
        self.reason == GiveUp::TooManyBilledAttempts
            || (self.has_exhausted_retries() && self.took >= MIN_TIME_TO_FORBID_RETRY)
    }

    /// Whether the gateway used up its retries, as opposed to meeting a failure that it does not retry.
    pub(in crate::upstream) fn has_exhausted_retries(&self) -> bool {
        match self.reason {
            GiveUp::RequestAtFault
            | GiveUp::TooManyAttempts
            | GiveUp::TooManyDoubtfulAttempts
            | GiveUp::TooManyBilledAttempts
            | GiveUp::DoubtfulForTooLong
            | GiveUp::UnknownAddress
            | GiveUp::DeadlinePassed => self.attempts > 0,
            GiveUp::FinalFailure
            | GiveUp::NotRepeatable
            | GiveUp::PauseTooLong
            | GiveUp::Barred
            | GiveUp::QueueFull => false,
        }
    }

    pub fn lacks_route(&self) -> bool {
        self.last.wrong_dialect(None) == Some(WrongDialect::MissingRoute)
    }

    /// Whether the upstream answered, but with something that the gateway cannot read.
    pub fn was_unreadable(&self) -> bool {
        matches!(self.last.failure.cause, Cause::Unreadable)
    }

    /// Puts the failure of a translated attempt in the client's terms.
    pub(in crate::upstream) fn restate(&mut self, client: ClientProtocol, call: CallIdentity<'_>) {
        let Some(translation) = self.last.translation.take() else { return };
        let error = translation.restate(&self.reply());

        self.last.body = translation.error_stream(&error, client, call).map(Into::into);
        if let Some(head) = self.last.head.as_mut().filter(|_| self.last.body.is_some()) {
            head.status = StatusCode::OK;
            head.set_type(true);
        }
        self.restated = Some(Box::new(error));
    }

    /// The stream that holds the final error, if that comes in one.
    pub fn as_events(&self) -> Option<Bytes> {
        let is_stream =
            self.restated.is_some() || matches!(self.last.failure.cause, Cause::InBand(_));
        self.last.body.clone().filter(|_| is_stream)
    }

    /// The last failure as an error in any form, with the upstream's type, code and message.
    pub fn reply(&self) -> ErrorReply {
        if let Some(restated) = &self.restated {
            return ErrorReply::clone(restated);
        }
        match self.last.failure.cause.rejection().zip(self.last.reported_error()) {
            Some((rejection, error)) => ErrorReply::relay(rejection.status, &error),
            None => self.last.failure.reply(&self.upstream.name, self.attempts),
        }
    }
}
