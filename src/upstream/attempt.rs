//! One attempt, from its request to its commit or its failure.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, Method, StatusCode};
use tokio::time::{Instant, timeout, timeout_at};

use super::body::Body;
use super::call::Call;
use super::failure::Failure;
use super::rejection::Rejection;
use super::stream::Stream;
use super::{Upstream, Upstreams, client};
use crate::money::parse_dollars;
use crate::wire::{EventStream, Progress, WholeAnswer, read_whole};

/// The status says nearly all, so an error's body gets little time and room.
const ERROR_BODY_WAIT: Duration = Duration::from_secs(5);
const MAX_ERROR_BODY_LEN: usize = 4 << 20;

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

impl From<Failure> for Box<Failed> {
    fn from(failure: Failure) -> Self {
        Self::new(Failed { failure, head: None, body: None, progress: Progress::default() })
    }
}

impl Head {
    pub fn is_event_stream(&self) -> bool {
        self.content_type_has(b"event-stream")
    }

    fn content_type_has(&self, part: &[u8]) -> bool {
        let content_type =
            self.headers.get(CONTENT_TYPE).map(|it| it.as_bytes().to_ascii_lowercase());
        content_type.is_some_and(|content_type| memchr::memmem::find(&content_type, part).is_some())
    }

    pub fn request_id(&self) -> Option<&str> {
        let names =
            ["x-request-id", "request-id", "x-litellm-call-id", "x-generation-id", "cf-ray"];
        names.into_iter().find_map(|name| self.headers.get(name)?.to_str().ok())
    }
}

impl Upstreams {
    pub(super) async fn attempt(
        &self,
        upstream: &Upstream,
        call: &Call,
    ) -> Result<(Head, Answer), Box<Failed>> {
        let first_token = Instant::now() + self.timeouts.first_token.0;
        let url = upstream.url.of_endpoint(call.payload.endpoint, call.query.as_deref());
        let sent = client::send(
            &self.client,
            (Method::POST, url),
            call.headers.clone(),
            call.payload.pieces(),
        );
        let (mut head, body) =
            timeout_at(first_token, sent).await.unwrap_or(Err(Failure::FirstTokenTimeout))?;
        if !head.status.is_success() {
            return Err(reject(head, body).await);
        }
        head.headers.remove(CONTENT_LENGTH);
        // An upstream may ignore `stream`, or give a stream no type.
        let is_stream =
            head.is_event_stream() || (call.payload.streamed && !head.content_type_has(b"json"));
        let answer = match body.decoded(&mut head.headers) {
            Err(_) => Err(Failure::Unreadable.into()),
            Ok(body) if is_stream => {
                let (payload, limits) = (&call.payload, self.limits);
                let events = EventStream::new(
                    payload.endpoint.dialect,
                    payload.asks_for_usage(),
                    limits.event.0,
                );
                let stream = Box::new(Stream::new(body, events, self.timeouts.idle.0, limits));
                stream.hold_until_begun(first_token).await.map(Answer::Streamed)
            }
            Ok(body) => self.hold_whole(call, &head, body, first_token).await,
        };
        match answer {
            Ok(answer) => Ok((head, answer)),
            Err(failed) => Err(Box::new(Failed { head: Some(head), ..*failed })),
        }
    }

    async fn hold_whole(
        &self,
        call: &Call,
        head: &Head,
        mut body: Body,
        first_token: Instant,
    ) -> Result<Answer, Box<Failed>> {
        let mut received = Vec::new();
        let mut has_begun = false;
        loop {
            let piece = if has_begun {
                timeout(self.timeouts.idle.0, body.read())
                    .await
                    .map_err(|_| Failure::IdleTimeout)?
            } else {
                timeout_at(first_token, body.read())
                    .await
                    .map_err(|_| Failure::FirstTokenTimeout)?
            };
            let Some(piece) = piece.map_err(|_| Failure::Cut)? else { break };
            if received.len() + piece.len() > self.limits.held_answer.0 {
                return Err(Failure::AnswerTooLarge(self.limits.held_answer).into());
            }
            // Blank lines before the JSON are keep-alives.
            has_begun |= !piece.trim_ascii().is_empty();
            received.extend_from_slice(&piece);
        }
        match read_whole(call.payload.endpoint.dialect, &received) {
            WholeAnswer::Good(mut progress) => {
                // Only here: on a stream this header leaves before the cost is known.
                let header =
                    head.headers.get("x-litellm-response-cost").filter(|_| !call.payload.streamed);
                let in_header = header.and_then(|cost| parse_dollars(cost.to_str().ok()?));
                progress.reported_cost = progress.reported_cost.or(in_header);
                Ok(Answer::Whole(received.into(), Box::new(progress)))
            }
            WholeAnswer::HoldsError(error, progress) => {
                let failure = Failure::InBand(error);
                Err(Box::new(Failed { failure, head: None, body: None, progress }))
            }
            WholeAnswer::Unreadable if has_begun => Err(Failure::Unreadable.into()),
            WholeAnswer::Unreadable => Err(Failure::Empty.into()),
        }
    }
}

/// Reads an answer with an error status.
pub(super) async fn reject(mut head: Head, body: Body) -> Box<Failed> {
    head.headers.remove(CONTENT_LENGTH);
    let read = async {
        let (mut body, mut received) = (body.decoded(&mut head.headers).ok()?, Vec::new());
        while let Some(piece) = body.read().await.ok()? {
            received.extend_from_slice(&piece);
            if received.len() > MAX_ERROR_BODY_LEN {
                return None;
            }
        }
        Some(Bytes::from(received))
    };
    let body = timeout(ERROR_BODY_WAIT, read).await.ok().flatten();
    let rejection =
        Rejection::read(head.status, &mut head.headers, body.as_deref().unwrap_or_default());
    let body = body.filter(|_| rejection.edge_meaning().is_none() || rejection.error.is_some());
    Box::new(Failed {
        failure: Failure::Status(rejection),
        head: Some(head),
        body,
        progress: Progress::default(),
    })
}
