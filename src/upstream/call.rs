//! The attempts of one call on a route that the gateway understands.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use tokio::time::sleep;

use super::attempt::{Answer, Attempt, Failed, Head};
use super::failure::Failure;
use super::gate::{self, Gate};
use super::plan::Plan;
use super::repairs::Repairs;
use super::retries::Stop;
use super::settings::Commit;
use super::{Upstream, Upstreams};
use crate::wire::{ErrorReply, Payload, Progress, Reported, Voice};

#[derive(Debug)]
pub struct Call {
    pub payload: Payload,
    pub query: Option<String>,
    /// The client's.
    pub headers: HeaderMap,
    pub voice: Voice,
    /// `None`: as configured.
    pub commit: Option<Commit>,
}

/// Hears of each attempt as it happens, since the call may be dropped at any moment.
pub trait Observer: Sync {
    fn started(&self, upstream: &Arc<Upstream>);

    /// More has come of an answer that is being held.
    fn progressed(&self, _progress: &Progress) {}

    /// `retry_in` is `None` after the last attempt.
    fn failed(&self, failed: &Failed, retry_in: Option<Duration>);

    /// The next attempt asks the upstream to drop the signed thinking that it rejected.
    fn drops_thinking(&self) {}
}

#[derive(Debug)]
pub enum Unanswered {
    GaveUp(GaveUp),
    /// By the caller's own [`Gate`].
    Barred(ErrorReply),
}

#[derive(Debug)]
pub struct GaveUp {
    pub last: Box<Failed>,
    pub upstream: Arc<Upstream>,
    pub attempts: usize,
    /// The client should not start over.
    pub is_hopeless: bool,
}

impl GaveUp {
    pub(super) fn new(
        last: Box<Failed>,
        upstream: Arc<Upstream>,
        attempts: usize,
        stop: Stop,
    ) -> Self {
        Self { last, upstream, attempts, is_hopeless: stop == Stop::Hopeless }
    }

    /// The upstream's own stream, if its final error came in one.
    pub fn as_events(&self) -> Option<Bytes> {
        self.last.body.clone().filter(|_| matches!(self.last.failure, Failure::InBand(_)))
    }

    /// The last failure as an error in any form, with the upstream's type, code and message.
    pub fn reply(&self) -> ErrorReply {
        let Failed { failure, body, .. } = &*self.last;
        if let Failure::Status(rejection) = failure
            && let Some(error) =
                rejection.error.clone().or_else(|| Reported::from_other_body(body.as_ref()?))
        {
            return ErrorReply::relay(rejection.status, &error);
        }
        failure.reply(&self.upstream.name, self.attempts)
    }
}

impl Upstreams {
    /// Dropping the future, as happens when the client leaves, closes the attempt and starts no other.
    pub async fn call(
        &self,
        mut call: Call,
        mut plan: Plan,
        observer: &(impl Observer + Gate),
    ) -> Result<(Head, Answer), Unanswered> {
        call.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let (mut repairs, mut identity, mut attempts) = (Repairs::default(), None, 0);
        let mut previous = None;
        loop {
            gate::pass(observer, &mut plan, &call.headers, previous.take()).await?;
            attempts += 1;
            let candidate = plan.current();
            let upstream = Arc::clone(&candidate.upstream);
            let variant = repairs.variant(candidate, upstream.name_for(&call.payload.model));
            observer.started(&upstream);
            let last =
                match (Attempt { upstreams: self, call: &call, candidate, variant, observer })
                    .run()
                    .await
                {
                    Ok(answer) => {
                        repairs.learn_from_answer(&upstream, &call.payload.model);
                        plan.answered(self);
                        return Ok(answer);
                    }
                    Err(failed) => failed,
                };
            if repairs.mend(&mut call, candidate, variant, &last, observer) {
                observer.failed(&last, Some(Duration::ZERO));
                previous = Some(GaveUp::new(last, upstream, attempts, Stop::Spent));
                continue;
            }
            candidate.needs_stream |=
                last.failure.is_origin_timeout() && call.payload.can_be_streamed();
            let payload = &call.payload;
            let (mark, is_repeat) = *identity.get_or_insert_with(|| {
                let mark =
                    self.repeats.mark(&plan.owner, payload.endpoint.path, payload.original());
                (mark, self.repeats.was_given_up(mark))
            });
            // An upstream that cannot answer at all does not use up a repeat's one attempt.
            let next = plan.failed(&last.failure, !is_repeat || last.failure.binds_one_upstream());
            observer.failed(&last, next.ok());
            match next {
                Ok(wait) => {
                    previous = Some(GaveUp::new(last, upstream, attempts, Stop::Spent));
                    sleep(wait).await;
                }
                Err(stop) => {
                    if stop != Stop::Refused && !is_repeat {
                        self.repeats.give_up(mark);
                    }
                    return Err(Unanswered::GaveUp(GaveUp::new(last, upstream, attempts, stop)));
                }
            }
        }
    }
}
