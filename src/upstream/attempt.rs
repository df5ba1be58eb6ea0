//! One attempt, from its request to its commit or its failure.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use http::{HeaderMap, Method, StatusCode};
use tokio::time::{Instant, timeout_at};

use super::body::Body;
use super::call::{Call, Observer};
use super::failure::Failure;
use super::plan::Candidate;
use super::stream::Stream;
use super::{Upstream, Upstreams};
use crate::money::parse_dollars;
use crate::wire::{EventStream, Progress, Variant};

const EVENT_STREAM: &str = "text/event-stream";

#[derive(Clone, Debug)]
pub struct Head {
    pub status: StatusCode,
    pub headers: HeaderMap,
}

/// An attempt that has committed.
#[derive(Debug)]
pub enum Answer {
    Whole(Bytes, Box<Progress>),
    Streamed(Box<Stream>),
}

#[derive(Debug)]
pub struct Failed {
    pub failure: Failure,
    pub head: Option<Head>,
    /// All that the upstream said, if that was an error of its own.
    pub body: Option<Bytes>,
    pub progress: Progress,
}

impl Failed {
    pub(super) fn after(progress: Progress, failure: Failure) -> Box<Self> {
        Box::new(Self { failure, head: None, body: None, progress })
    }

    pub(super) fn hiding_key_of(mut self: Box<Self>, upstream: &Upstream) -> Box<Self> {
        if let Some(key) = &upstream.key {
            key.hide_in_failure(&mut self.failure);
            self.body.iter_mut().for_each(|body| key.hide_in_body(body));
        }
        self
    }
}

impl From<Failure> for Box<Failed> {
    fn from(failure: Failure) -> Self {
        Failed::after(Progress::default(), failure)
    }
}

impl Head {
    pub fn is_event_stream(&self) -> bool {
        let start =
            self.headers.get(CONTENT_TYPE).and_then(|it| it.as_bytes().get(..EVENT_STREAM.len()));
        start.is_some_and(|start| start.eq_ignore_ascii_case(EVENT_STREAM.as_bytes()))
    }

    /// Corrects the content type, if it is wrong about whether the body is a stream.
    pub fn set_type(&mut self, is_stream: bool) {
        if self.is_event_stream() != is_stream {
            let content_type = if is_stream { EVENT_STREAM } else { "application/json" };
            self.headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        }
    }

    pub fn request_id(&self) -> Option<&str> {
        let names =
            ["x-request-id", "request-id", "x-litellm-call-id", "x-generation-id", "cf-ray"];
        names.into_iter().find_map(|name| self.headers.get(name)?.to_str().ok())
    }
}

pub struct Attempt<'a> {
    pub upstreams: &'a Upstreams,
    pub call: &'a Call,
    pub candidate: &'a Candidate,
    pub variant: Variant<'a>,
    pub observer: &'a dyn Observer,
}

impl Attempt<'_> {
    pub async fn run(self) -> Result<(Head, Answer), Box<Failed>> {
        let (Call { payload, query, headers, .. }, upstream) =
            (self.call, &self.candidate.upstream);
        let first_token = Instant::now() + self.upstreams.timeouts.first_token.0;
        let target =
            (Method::POST, upstream.settings.url.of_endpoint(payload.endpoint, query.as_deref()));
        let headers = self.candidate.headers(headers, payload.endpoint.dialect);
        let sent = self.upstreams.send(upstream, target, headers, payload.pieces(self.variant));
        let (mut head, body) = sent.await?;
        if !head.status.is_success() {
            return Err(super::rejection::reject(upstream, head, body).await);
        }
        match self.hold(&mut head, body, first_token).await {
            Ok(answer) => Ok((head, answer)),
            Err(failed) => {
                Err(Box::new(Failed { head: Some(head), ..*failed }).hiding_key_of(upstream))
            }
        }
    }

    /// Reads a 200 until it commits.
    async fn hold(
        &self,
        head: &mut Head,
        body: Body,
        first_token: Instant,
    ) -> Result<Answer, Box<Failed>> {
        let Self {
            upstreams, call: Call { payload, voice, commit, .. }, variant, observer, ..
        } = *self;
        head.headers.remove(CONTENT_LENGTH);
        let body = body.decoded(&mut head.headers).map_err(|_| Failure::Unreadable)?;
        let asked_for_stream = payload.streamed || variant.as_stream;
        let (body, first_byte) =
            timeout_at(first_token, body.peek()).await.map_err(|_| Failure::FirstTokenTimeout)?;
        // An upstream may ignore `stream`, or give its answer the wrong type.
        let is_stream = match first_byte {
            Some(b'{') => false,
            Some(b'd' | b'e' | b':') => true,
            _ => asked_for_stream,
        };
        head.set_type(is_stream && !variant.as_stream);
        if !is_stream {
            let (answer, mut progress) =
                upstreams.hold_whole(voice.dialect, body, first_token).await?;
            // On a stream this header leaves before the cost is known.
            let header = head.headers.get("x-litellm-response-cost").filter(|_| !asked_for_stream);
            let in_header = header.and_then(|cost| parse_dollars(cost.to_str().ok()?));
            progress.reported_cost = progress.reported_cost.or(in_header);
            return Ok(Answer::Whole(answer, Box::new(progress)));
        }
        let hides_usage = payload.streamed && payload.asks_for_usage(variant);
        let events = EventStream::new(*voice, hides_usage, upstreams.limits.event.0)
            .expecting(payload.choices);
        let mut stream = Stream::new(body, events, Arc::clone(&self.candidate.upstream), upstreams);
        if let Some(assemble) = payload.endpoint.assemble.filter(|_| variant.as_stream) {
            let (events, progress) = stream.hold_all(first_token, observer).await?;
            let Some(answer) = assemble(&events) else {
                return Err(Failed::after(progress, Failure::Unreadable));
            };
            return Ok(Answer::Whole(upstreams.buffers.lease().attach(answer), Box::new(progress)));
        }
        let commit = commit.unwrap_or(upstreams.retry.commit);
        stream.hold(commit, first_token, observer).await?;
        Ok(Answer::Streamed(stream))
    }
}
