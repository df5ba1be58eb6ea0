//! A call on a route that the gateway understands.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use http::Method;
use http::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::upstream::answer::{Answer, AnswerBuffer, Repairs, read_error};
use crate::upstream::client::Client;
use crate::upstream::failure::{Cause, Fault};
use crate::upstream::retry::{
    self, Answered, Attempt, AttemptObserver, Attempter, BodyHash, FailedAttempt, Repeatable,
    RetryContext, Unanswered,
};
use crate::upstream::routing::{Router, RoutingPlan, Target};
use crate::upstream::settings::CommitMode;
use crate::upstream::transport::{OutgoingRequest, ResponseHead};
use crate::wire::{NonstandardPath, Payload, PayloadVariant, Protocols};

/// A request for a model on a route that the gateway understands, and meters.
#[derive(Debug)]
pub struct Call {
    pub id: String,
    pub payload: Payload,
    pub spelling: Option<NonstandardPath>,
    pub query: Option<String>,
    /// The client's.
    pub headers: HeaderMap,
    pub protocols: Protocols,
    /// `None`: as configured.
    pub commit: Option<CommitMode>,
}

/// The [`Attempter`] for a [`Call`], with what it learns from one attempt to the next.
struct MeteredAttempter<'a, O> {
    client: &'a Arc<Client>,
    call: &'a Call,
    owner: &'a str,
    observer: &'a O,
    repairs: Mutex<Repairs>,
    has_had_blank: AtomicBool,
    body_hash: OnceLock<BodyHash>,
    repeatable: OnceLock<Repeatable>,
}

pub async fn send_with_retries(
    client: &Arc<Client>,
    router: &Router,
    mut call: Call,
    mut plan: RoutingPlan,
    observer: &impl AttemptObserver,
) -> Result<(ResponseHead, Answer), Unanswered> {
    call.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    let probe = plan.probe.take();

    let attempter = MeteredAttempter {
        client,
        call: &call,
        owner: &plan.owner,
        observer,
        repairs: Mutex::default(),
        has_had_blank: AtomicBool::new(false),
        body_hash: OnceLock::new(),
        repeatable: OnceLock::new(),
    };
    let context = RetryContext {
        id: &call.id,
        plan: &plan,
        retry: &client.retry,
        max_queued: client.limits.queued.as_usize(),
        clients_headers: &call.headers,
        attempter: &attempter,
        observer,
        started: Instant::now(),
    };

    match retry::run(&context, probe).await {
        Ok(Answered { answer: (head, mut answer), upstream, permit }) => {
            attempter.repairs.lock().learn_from_answer(&upstream, &call.payload.model);
            if let Answer::Streamed(stream) = &mut answer {
                stream.commit(permit, attempter.body_hash.get().copied());
            }
            router.remember(plan, &upstream);
            Ok((head, answer))
        }
        Err(unanswered) => {
            if matches!(&unanswered, Unanswered::GaveUp(gave_up) if gave_up.has_exhausted_retries())
            {
                client.repeats.give_up(attempter.body_hash());
            }
            Err(unanswered)
        }
    }
}

impl<O: AttemptObserver> Attempter for MeteredAttempter<'_, O> {
    type Answer = (ResponseHead, Answer);

    async fn attempt(&self, attempt: &Attempt<'_>) -> Result<Self::Answer, Box<FailedAttempt>> {
        let Call { payload, protocols, .. } = self.call;
        let target = attempt.target;
        let variant = self.repairs.lock().variant(&target.upstream, payload);
        let sent = self.client.send(target, self.request(target, variant)).await;
        let (mut head, body) = sent.map_err(|cause| attempt.failed(cause))?;
        if !head.is_web_page() {
            self.client.note_answer(&target.upstream);
        }
        if !head.status.is_success() {
            return Err(Box::pin(read_error(attempt, head, body)).await);
        }

        let buffer = AnswerBuffer {
            client: self.client,
            attempt,
            payload,
            variant,
            protocols: *protocols,
            until_complete: payload.streamed && self.holds_whole_stream(target),
            refuses_blank: || self.refuses_blank(attempt),
            progressed: |progress: &_| self.observer.progressed(attempt.number, progress),
        };
        match buffer.run(&mut head, body).await {
            Ok(answer) => {
                self.client.note_answer(&target.upstream);
                Ok((head, answer))
            }
            Err(mut failed) => {
                // Nothing but pages has come from this address, so it may be the wrong one.
                if failed.failure.fault == Fault::Upstream && !target.upstream.health.has_answered()
                {
                    failed.failure.fault = Fault::Address;
                }
                Err(failed.with_head(head))
            }
        }
    }

    fn repeatable(&self) -> Repeatable {
        *self.repeatable.get_or_init(|| {
            if self.call.payload.offers_hosted_tools() {
                Repeatable::UnlessRun
            } else if self.client.repeats.was_given_up(self.body_hash()) {
                Repeatable::Never
            } else {
                Repeatable::Always
            }
        })
    }

    fn is_streamed(&self) -> bool {
        self.call.payload.streamed
    }

    fn mend(&self, target: &Target, failed: &FailedAttempt) -> bool {
        if matches!(failed.failure.cause, Cause::Blank) {
            self.has_had_blank.store(true, Ordering::Relaxed);
        }

        let mut repairs = self.repairs.lock();
        let payload = &self.call.payload;
        let sent = repairs.variant(&target.upstream, payload);
        let is_mended = repairs.mend(&target.upstream, payload, sent, failed);
        if repairs.drops_thinking {
            self.observer.drops_thinking();
        }
        is_mended
    }
}

impl<O: AttemptObserver> MeteredAttempter<'_, O> {
    fn request(&self, target: &Target, variant: PayloadVariant<'_>) -> OutgoingRequest {
        let Call { payload, spelling, query, headers, .. } = self.call;
        let mut headers = target.headers(headers, self.call.protocols.upstream);
        if variant.drops_thinking {
            Payload::allow_dropping_thinking(&mut headers);
        }

        // A client may not take an upstream's own key to a path of its choosing.
        let spelling = spelling.as_ref().filter(|it| target.key().is_none() || it.model.is_some());
        let base = &target.upstream.settings.url;
        let url = match spelling {
            Some(spelling) => base.of_path(&spelling.path, query.as_deref()),
            None => base.of_endpoint(payload.endpoint, query.as_deref()),
        };
        OutgoingRequest { method: Method::POST, url, headers, pieces: payload.pieces(variant) }
    }

    fn holds_whole_stream(&self, target: &Target) -> bool {
        match self.call.commit.unwrap_or(self.client.retry.commit) {
            CommitMode::FirstToken => false,
            CommitMode::Complete => true,
            CommitMode::Auto => {
                let was_cut = self.client.repeats.was_cut(self.body_hash());
                let upstream_cuts = target.upstream.health.cuts_streams();
                if was_cut || upstream_cuts {
                    tracing::debug!(
                        id = %self.call.id,
                        was_cut,
                        upstream_cuts,
                        "holding the whole answer"
                    );
                }
                was_cut || upstream_cuts
            }
        }
    }

    /// Whether a blank answer is retried. Only once, and only where another attempt can follow: a
    /// blank answer is better than an error.
    fn refuses_blank(&self, attempt: &Attempt<'_>) -> bool {
        self.call.payload.needs_content
            && !self.has_had_blank.load(Ordering::Relaxed)
            && attempt.may_be_retried()
            && self.repeatable() == Repeatable::Always
    }

    fn body_hash(&self) -> BodyHash {
        let payload = &self.call.payload;
        let hash =
            || self.client.repeats.hash(self.owner, payload.endpoint.path, payload.original());
        *self.body_hash.get_or_init(hash)
    }
}
