//! A call to a media route. It changes nothing upstream, so it is retried as a conversation's call is.

use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};
use tokio::time::{Instant, timeout_at};

use crate::upstream::answer::read_error;
use crate::upstream::client::Client;
use crate::upstream::failure::Cause;
use crate::upstream::health::Permit;
use crate::upstream::retry::{
    self, Answered, Attempt, AttemptObserver, Attempter, FailedAttempt, Repeatable, RetryContext,
    Unanswered,
};
use crate::upstream::routing::{RoutingPlan, Target};
use crate::upstream::settings::CommitMode;
use crate::upstream::transport::{Body, OutgoingRequest, ResponseHead};
use crate::wire::{MediaReader, MediaRequest};

/// A request to a media route, on its way upstream.
#[derive(Debug)]
pub struct MediaCall<'a> {
    pub id: &'a str,
    pub path: &'a str,
    pub query: Option<&'a str>,
    /// The client's.
    pub headers: HeaderMap,
    pub request: MediaRequest,
    /// `None`: as configured.
    pub commit: Option<CommitMode>,
}

/// The answer of a media route, once its attempt has committed.
#[derive(Debug)]
pub struct MediaAnswer {
    pub head: ResponseHead,
    pub reader: MediaReader,
    pub body: MediaBody,
    /// Counts the answer against the upstream's `max_concurrent`, while it lasts.
    permit: Option<Permit>,
}

/// An answer's body: all of it, or a stream that has begun.
#[derive(Debug)]
pub enum MediaBody {
    Whole(Bytes),
    Streamed(Body),
}

/// The [`Attempter`] for a [`MediaCall`].
struct MediaAttempter<'a> {
    client: &'a Client,
    call: &'a MediaCall<'a>,
}

pub async fn run(
    client: &Client,
    call: &MediaCall<'_>,
    mut plan: RoutingPlan,
    observer: &impl AttemptObserver,
) -> Result<MediaAnswer, Unanswered> {
    let probe = plan.probe.take();
    let context = RetryContext {
        id: call.id,
        plan: &plan,
        retry: &client.retry,
        max_queued: client.limits.queued.as_usize(),
        clients_headers: &call.headers,
        attempter: &MediaAttempter { client, call },
        observer,
        started: Instant::now(),
    };
    let Answered { mut answer, permit, .. } = retry::run(&context, probe).await?;
    answer.permit = Some(permit);
    Ok(answer)
}

impl Attempter for MediaAttempter<'_> {
    type Answer = MediaAnswer;

    async fn attempt(&self, attempt: &Attempt<'_>) -> Result<MediaAnswer, Box<FailedAttempt>> {
        let sent = self.client.send(attempt.target, self.request(attempt.target)).await;
        let (mut head, body) = sent.map_err(|cause| attempt.failed(cause))?;
        if !head.is_web_page() {
            self.client.note_answer(&attempt.target.upstream);
        }
        if !head.status.is_success() {
            return Err(read_error(attempt, head, body).await);
        }

        let max_event_len = self.client.limits.held_answer.0;
        let mut reader = MediaReader::new(&self.call.request, &head.headers, max_event_len);
        match self.hold(attempt, &mut head, body, &mut reader).await {
            Ok(body) => Ok(MediaAnswer { head, reader, body, permit: None }),
            Err(cause) => Err(attempt.failed(cause).with_head(head)),
        }
    }

    fn repeatable(&self) -> Repeatable {
        Repeatable::Always
    }
}

impl MediaAttempter<'_> {
    fn request(&self, target: &Target) -> OutgoingRequest {
        let MediaCall { path, query, headers, request, .. } = self.call;
        let mut headers = target.headers(headers, request.route.endpoint.dialect);
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if !request.is_form {
            // The upstream must read the body as the gateway did.
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        let url = target.upstream.settings.url.of_path(&request.route.upstream_path(path), *query);
        OutgoingRequest {
            method: Method::POST,
            url,
            headers,
            pieces: request.pieces(target.sent_model()),
        }
    }

    /// Events, and audio that is still being made, commit at their first byte. All else is read whole.
    async fn hold(
        &self,
        attempt: &Attempt<'_>,
        head: &mut ResponseHead,
        body: Body,
        reader: &mut MediaReader,
    ) -> Result<MediaBody, Cause> {
        let has_length = head.headers.remove(CONTENT_LENGTH).is_some();
        let body = body.decoded(&mut head.headers).map_err(|_| Cause::Unreadable)?;
        let deadline = attempt.started + self.client.timeouts.first_token.0;
        let has_type = |start: &str| {
            head.headers
                .get(CONTENT_TYPE)
                .is_some_and(|it| it.as_bytes().starts_with(start.as_bytes()))
        };

        let is_live = head.is_event_stream() || (has_type("audio/") && !has_length);
        if is_live && self.call.commit.unwrap_or(self.client.retry.commit) != CommitMode::Complete {
            let peeked = timeout_at(deadline, body.peek(|| ())).await;
            let (body, first_byte) = peeked.map_err(|_| Cause::FirstTokenTimeout)?;
            return first_byte.map(|_| MediaBody::Streamed(body)).ok_or(Cause::Empty);
        }

        let answer = self.client.read_to_end(body, deadline).await?;
        // The transcription of silence is an empty text. No other answer may be empty.
        if answer.is_empty() && (head.is_event_stream() || !has_type("text/")) {
            return Err(Cause::Empty);
        } else if head.is_event_stream() {
            reader.read_events(&answer);
            if let Some(error) = reader.error.take() {
                return Err(Cause::InBand(*error));
            }
        } else if has_type("application/json") || has_type("text/html") {
            reader
                .read_json(&answer)
                .map_err(|error| error.map_or(Cause::Unreadable, |it| Cause::InBand(*it)))?;
        }
        if reader.lacks_ending { Err(Cause::Cut(None)) } else { Ok(MediaBody::Whole(answer)) }
    }
}
