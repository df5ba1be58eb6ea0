//! A call on a route that the gateway understands.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use http::Method;
use http::header::{ACCEPT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::adapter::RequestAdapter;
use crate::capture::CallCapture;
use crate::translate::{CallIdentity, Translation};
use crate::upstream::answer::{Answer, AnswerBuffer, OwnEdits, read_error};
use crate::upstream::client::Client;
use crate::upstream::failure::{Cause, Fault};
use crate::upstream::retry::{
    self, Answered, Attempt, AttemptObserver, Attempter, BodyHash, FailedAttempt, Repeatable,
    RequestChanges, RetryContext, Unanswered,
};
use crate::upstream::routing::{Router, RoutingPlan, Target};
use crate::upstream::settings::CommitMode;
use crate::upstream::transport::{Body, OutgoingRequest, ResponseHead};
use crate::wire::{
    ClientProtocol, ErrorReply, NonstandardPath, Payload, PayloadVariant, Protocols,
};

/// A request for a model on a route that the gateway understands, and meters.
#[derive(Debug)]
pub struct Call {
    pub id: String,
    pub payload: Payload,
    pub spelling: Option<NonstandardPath>,
    pub query: Option<String>,
    /// The client's.
    pub headers: HeaderMap,
    pub client: ClientProtocol,
    pub estimated_input_tokens: u64,
    /// `None`: as configured.
    pub commit: Option<CommitMode>,
    pub capture: Option<CallCapture>,
}

impl Call {
    fn identity(&self) -> CallIdentity<'_> {
        CallIdentity { id: &self.id, estimated_input_tokens: self.estimated_input_tokens }
    }
}

/// The [`Attempter`] for a [`Call`], with what it learns from one attempt to the next.
struct MeteredAttempter<'a, O> {
    client: &'a Arc<Client>,
    call: &'a Call,
    owner: &'a str,
    observer: &'a O,
    adapter: RequestAdapter<'a>,
    own_edits: Mutex<OwnEdits>,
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
        adapter: RequestAdapter::new(
            client,
            &plan,
            &call.payload,
            &call.headers,
            call.spelling.is_some(),
        ),
        own_edits: Mutex::default(),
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
        Ok(Answered { answer: (head, mut answer), target, permit }) => {
            let answered = &plan.targets[target];
            attempter.own_edits.lock().learn_from_answer(&answered.upstream, answered.model());
            attempter.adapter.learn_from_answer(answered);
            if let Answer::Streamed(stream) = &mut answer {
                stream.commit(permit, attempter.body_hash.get().copied());
            }
            router.remember(plan, target);
            Ok((head, answer))
        }
        Err(Unanswered::GaveUp(mut gave_up)) => {
            if gave_up.has_exhausted_retries() {
                client.repeats.give_up(attempter.body_hash());
            }
            gave_up.restate(call.client, call.identity());
            Err(Unanswered::GaveUp(gave_up))
        }
        Err(refused) => Err(refused),
    }
}

impl<O: AttemptObserver> Attempter for MeteredAttempter<'_, O> {
    type Answer = (ResponseHead, Answer);

    fn prepare(&self, target: &Target) -> impl Future<Output = Result<(), ErrorReply>> + Send {
        self.adapter.prepare(target)
    }

    async fn attempt(&self, attempt: &Attempt<'_>) -> Result<Self::Answer, Box<FailedAttempt>> {
        let rewritten = self.adapter.request(attempt.target);
        let payload = rewritten.as_ref().map_or(&self.call.payload, |it| &it.payload);
        let translation = rewritten.as_ref().and_then(|it| it.translation.as_ref());

        let dialect = Some(payload.endpoint.dialect.name());
        let changes = rewritten.as_ref().map(|it| it.changes.clone()).unwrap_or_default();
        self.observer.sends(attempt.number, RequestChanges { dialect, ..changes });

        let mut result = self.send_and_hold(attempt, payload, translation.map(AsRef::as_ref)).await;
        if let Err(failed) = &mut result {
            failed.translation = translation.cloned();
        }
        result
    }

    fn repeatable(&self) -> Repeatable {
        *self.repeatable.get_or_init(|| {
            if self.call.payload.has_side_effects() {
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

    fn mend(&self, target: &Target, failed: &mut FailedAttempt) -> bool {
        if matches!(failed.failure.cause, Cause::Blank) {
            self.has_had_blank.store(true, Ordering::Relaxed);
        }

        let rewritten = self.adapter.request(target);
        let payload = rewritten.as_ref().map_or(&self.call.payload, |it| &it.payload);
        let mut own_edits = self.own_edits.lock();
        let sent = own_edits.variant(target, payload);
        let is_mended = own_edits.mend(&target.upstream, payload, sent, failed);
        if own_edits.drops_thinking {
            self.observer.drops_thinking();
        }
        is_mended || self.adapter.mend(target, payload, failed)
    }
}

impl<O: AttemptObserver> MeteredAttempter<'_, O> {
    /// Sends `payload`, which is in the upstream's dialect, and holds its answer until the commit.
    async fn send_and_hold(
        &self,
        attempt: &Attempt<'_>,
        payload: &Payload,
        translation: Option<&Translation>,
    ) -> Result<(ResponseHead, Answer), Box<FailedAttempt>> {
        let target = attempt.target;
        let variant = self.own_edits.lock().variant(target, payload);
        let sent = self.send(target, self.request(target, payload, variant)).await;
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
            protocols: Protocols { client: self.call.client, upstream: payload.endpoint.dialect },
            translation: translation.map(|it| (it, self.call.identity())),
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

    /// Waits for the answer's headers. A capture gets a copy of all that passes.
    async fn send(
        &self,
        target: &Target,
        request: OutgoingRequest,
    ) -> Result<(ResponseHead, Body), Cause> {
        let capture = self.call.capture.as_ref().and_then(|capture| {
            capture.attempt(&target.upstream.name, &request.url, &request.headers, &request.pieces)
        });

        let (head, body) = self.client.send(target, request).await?;
        if let Some(capture) = &capture {
            capture.add_head(head.status, &head.headers);
        }
        Ok((head, body.captured_by(capture)))
    }

    fn request(
        &self,
        target: &Target,
        payload: &Payload,
        variant: PayloadVariant<'_>,
    ) -> OutgoingRequest {
        let dialect = payload.endpoint.dialect;
        let (url, mut headers) = if dialect == self.call.client.dialect {
            (self.url_as_spelt(target), target.headers(&self.call.headers, dialect))
        } else {
            let mut headers = target.translated_headers(&self.call.headers, dialect);
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            (target.upstream.settings.url.of_endpoint(payload.endpoint, None), headers)
        };

        if variant.drops_thinking {
            Payload::allow_dropping_thinking(&mut headers);
        }
        OutgoingRequest { method: Method::POST, url, headers, pieces: payload.pieces(variant) }
    }

    /// The URL of a call that is not translated, with the client's own path and query.
    fn url_as_spelt(&self, target: &Target) -> String {
        let Call { payload, spelling, query, .. } = self.call;
        let spelling = spelling.as_ref().filter(|it| match it.model {
            Some(_) => target.sent_model() == payload.model,
            // A client may not take an upstream's own key to a path of its choosing.
            None => target.key().is_none(),
        });

        let base = &target.upstream.settings.url;
        match spelling {
            Some(spelling) => base.of_path(&spelling.path, query.as_deref()),
            None => base.of_endpoint(payload.endpoint, query.as_deref()),
        }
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
