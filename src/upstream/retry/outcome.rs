//! How a call's attempts end.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::attempt::FailedAttempt;
use super::policy::GiveUp;
use crate::upstream::failure::{Cause, Failure};
use crate::upstream::health::Permit;
use crate::upstream::routing::Upstream;
use crate::wire::{ErrorReply, UpstreamError};

/// A client's own retries would outlast anything shorter, and must not be switched off.
const MIN_TIME_TO_FORBID_RETRY: Duration = Duration::from_mins(1);

/// A committed answer, and the upstream that gave it.
#[derive(Debug)]
pub struct Answered<A> {
    pub answer: A,
    pub upstream: Arc<Upstream>,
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
}

impl GaveUp {
    /// After one attempt, for a `cause` that showed outside the loop.
    pub(in crate::upstream) fn at_once(cause: Cause, upstream: Arc<Upstream>) -> Self {
        let took = Duration::ZERO;
        let last = FailedAttempt::new(Failure::classify(cause, None, false, took), None);
        Self { last, upstream, attempts: 1, reason: GiveUp::FinalFailure, took }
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

    /// The upstream's own stream, if its final error came in one.
    pub fn as_events(&self) -> Option<Bytes> {
        self.last.body.clone().filter(|_| matches!(self.last.failure.cause, Cause::InBand(_)))
    }

    /// The last failure as an error in any form, with the upstream's type, code and message.
    pub fn reply(&self) -> ErrorReply {
        let FailedAttempt { failure, body, .. } = &*self.last;
        if let Cause::Status(rejection) = &failure.cause
            && let Some(error) =
                rejection.error.clone().or_else(|| UpstreamError::from_other_body(body.as_ref()?))
        {
            return ErrorReply::relay(rejection.status, &error);
        }
        failure.reply(&self.upstream.name, self.attempts)
    }
}
