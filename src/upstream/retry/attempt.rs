//! One attempt as the loop sees it, whatever is sent.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::history::{Reach, Repeatable};
use crate::translate::Translation;
use crate::upstream::failure::{Billing, Cause, Failure, FailureClass, FailureRule, WrongDialect};
use crate::upstream::health::Permit;
use crate::upstream::routing::Target;
use crate::upstream::transport::ResponseHead;
use crate::wire::{AnswerProgress, ErrorReply, UpstreamError};

/// The sender of one call's attempts, which the retry loop drives.
pub trait Attempter: Sync {
    type Answer: Send;

    /// Gets the request ready for `target`, before each attempt there. An error rules that target out.
    fn prepare(&self, _target: &Target) -> impl Future<Output = Result<(), ErrorReply>> + Send {
        async { Ok(()) }
    }

    /// Ends when the attempt commits or fails. Dropping the future closes it.
    fn attempt(
        &self,
        attempt: &Attempt<'_>,
    ) -> impl Future<Output = Result<Self::Answer, Box<FailedAttempt>>> + Send;

    /// After which failures the request may be sent again. Asked only once something has gone
    /// wrong, so it may take a pass over the body.
    fn repeatable(&self) -> Repeatable;

    /// Whether the answer is a stream, whose silence tells of a stall.
    fn is_streamed(&self) -> bool {
        false
    }

    /// True if the next attempt at `target` will send another request, which should not fail so.
    /// It may correct what the failure is taken for.
    fn mend(&self, _target: &Target, _failed: &mut FailedAttempt) -> bool {
        false
    }
}

/// One running attempt of a call.
#[derive(Debug)]
pub struct Attempt<'a> {
    /// From 0, in the order in which the call's attempts start.
    pub number: usize,
    pub target: &'a Target,
    pub permit: Permit,
    pub started: Instant,
    /// The call's, after which no other attempt starts.
    pub deadline: Instant,
    /// Until when the limits would allow another after it, if they do at all.
    pub(super) retry_allowed_until: Option<Instant>,
    pub(super) rules: &'a [FailureRule],
    pub(super) responding: &'a RespondingAttempts,
}

/// The numbers of a call's running attempts that have sent a byte.
#[derive(Debug, Default)]
pub struct RespondingAttempts(Mutex<Vec<usize>>);

/// A failed attempt: its classified failure, and what the upstream had sent by then.
#[derive(Clone, Debug)]
pub struct FailedAttempt {
    pub failure: Failure,
    pub head: Option<ResponseHead>,
    /// All that the upstream said, if that was an error of its own.
    pub body: Option<Bytes>,
    pub progress: AnswerProgress,
    /// Set if the request was translated, so that what the upstream said is in another dialect.
    pub(in crate::upstream) translation: Option<Arc<Translation>>,
    /// Its stream shows all that the model did up to its error, and no hosted tool among that.
    pub(in crate::upstream) rules_out_hosted_tool: bool,
}

impl Attempt<'_> {
    /// Its stream has begun to arrive, so it has not stalled.
    pub fn note_first_byte(&self) {
        self.responding.add(self.number);
        self.permit.first_byte(self.started.elapsed());
    }

    pub fn may_be_retried(&self) -> bool {
        self.retry_allowed_until.is_some_and(|until| Instant::now() < until)
    }

    pub fn failed(&self, cause: Cause) -> Box<FailedAttempt> {
        self.failed_with_body(cause, None)
    }

    pub fn failed_with_body(&self, cause: Cause, body: Option<Bytes>) -> Box<FailedAttempt> {
        let failure =
            self.target.classify(cause, body.as_deref(), self.rules, self.started.elapsed());
        FailedAttempt::new(
            failure,
            body.map(|body| self.target.upstream.secrets.mask_in_body(body)),
        )
    }
}

impl RespondingAttempts {
    fn add(&self, attempt: usize) {
        self.0.lock().push(attempt);
    }

    pub fn remove(&self, attempt: usize) {
        self.0.lock().retain(|number| *number != attempt);
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

impl FailedAttempt {
    pub fn new(failure: Failure, body: Option<Bytes>) -> Box<Self> {
        Box::new(Self {
            failure,
            head: None,
            body,
            progress: AnswerProgress::default(),
            translation: None,
            rules_out_hosted_tool: false,
        })
    }

    /// Adds the answer's `progress`. What the model is known to have written is paid for, however
    /// the attempt failed.
    pub fn after(mut self: Box<Self>, progress: AnswerProgress) -> Box<Self> {
        if self.failure.billing == Billing::Nothing && progress.has_output() {
            self.failure.billing = Billing::Prompt;
        }
        self.progress = progress;
        self
    }

    pub fn with_head(mut self: Box<Self>, head: ResponseHead) -> Box<Self> {
        self.head = Some(head);
        self
    }

    /// The error in the upstream's own words, in whichever form its body had them.
    pub fn reported_error(&self) -> Option<UpstreamError> {
        let cause = &self.failure.cause;
        let of_other_body =
            || cause.rejection().and(UpstreamError::from_other_body(self.body.as_ref()?));
        cause.reported().cloned().or_else(of_other_body)
    }

    /// What it shows of the request's dialect, if anything. `model` is the name that was sent.
    pub fn wrong_dialect(&self, model: Option<&str>) -> Option<WrongDialect> {
        let status = self.failure.cause.status()?;
        // The operator's rule may have made a 404 a passing failure.
        WrongDialect::shown_by(status, self.reported_error().as_ref(), model)
            .filter(|_| self.failure.class == FailureClass::Final || status == 500)
    }

    pub(super) fn reach(&self) -> Reach {
        if self.failure.cause.never_arrived() {
            Reach::NotArrived
        } else if self.failure.may_have_run() {
            if self.rules_out_hosted_tool { Reach::NoToolRun } else { Reach::MayHaveRun }
        } else {
            Reach::NotRun
        }
    }
}
