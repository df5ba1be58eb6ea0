//! Reads a 200 until it commits.

use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use tokio::time::{Instant, timeout_at};

use super::stream::AnswerStream;
use crate::translate::{AnswerTranslator, CallIdentity, Translation};
use crate::upstream::buffers::SizeClass;
use crate::upstream::client::Client;
use crate::upstream::failure::Cause;
use crate::upstream::retry::{Attempt, FailedAttempt};
use crate::upstream::transport::{Body, ResponseHead};
use crate::wire::{
    AnswerProgress, EventStream, LiteLlm, Payload, PayloadVariant, Protocols, WholeAnswer,
    read_whole,
};

/// The answer of an attempt that has committed: a whole body, or a stream.
#[derive(Debug)]
pub enum Answer {
    Whole(Bytes, Box<AnswerProgress>),
    Streamed(Box<AnswerStream>),
}

/// The reader of one attempt's 200, which holds the answer back until it commits.
pub struct AnswerBuffer<'a, B, P> {
    pub client: &'a Arc<Client>,
    pub attempt: &'a Attempt<'a>,
    pub payload: &'a Payload,
    pub variant: PayloadVariant<'a>,
    pub protocols: Protocols,
    /// Set if the request was translated.
    pub translation: Option<(&'a Translation, CallIdentity<'a>)>,
    /// A stream commits at its end, and not at its first token.
    pub until_complete: bool,
    /// Asked of an answer in which the model says nothing: whether that is a failure.
    pub refuses_blank: B,
    /// Called with what has come so far.
    pub progressed: P,
}

impl<B: Fn() -> bool + Sync, P: Fn(&AnswerProgress) + Sync> AnswerBuffer<'_, B, P> {
    pub async fn run(
        &self,
        head: &mut ResponseHead,
        body: Body,
    ) -> Result<Answer, Box<FailedAttempt>> {
        let attempt = self.attempt;
        head.headers.remove(CONTENT_LENGTH);
        let body =
            body.decoded(&mut head.headers).map_err(|_| attempt.failed(Cause::Unreadable))?;

        let peeked = body.peek(|| {
            if self.payload.streamed {
                attempt.note_first_byte();
            }
        });
        let peeked = timeout_at(self.first_token_deadline(), peeked).await;
        let (body, first_byte) = peeked.map_err(|_| attempt.failed(Cause::FirstTokenTimeout))?;

        // An upstream may ignore `stream`, or give its answer the wrong type.
        let is_stream = match first_byte {
            Some(b'{') => false,
            // `data:`, `event:` or a comment.
            Some(b'd' | b'e' | b':') => true,
            _ => self.asks_for_stream(),
        };
        head.set_type(match self.translation {
            Some(_) => self.payload.streamed,
            None => is_stream && !self.variant.as_stream,
        });
        let answer = if is_stream {
            self.hold_stream(head, body).await?
        } else {
            self.hold_whole(head, body).await?
        };

        let progress = match &answer {
            Answer::Whole(_, progress) => Some(&**progress),
            Answer::Streamed(stream) => stream.is_whole().then(|| stream.progress()),
        };
        match progress.filter(|progress| progress.is_blank() && (self.refuses_blank)()) {
            Some(progress) => Err(attempt.failed(Cause::Blank).after(progress.clone())),
            None => Ok(answer),
        }
    }

    /// It commits once it is whole, parses and holds no error.
    async fn hold_whole(
        &self,
        head: &ResponseHead,
        body: Body,
    ) -> Result<Answer, Box<FailedAttempt>> {
        let attempt = self.attempt;
        let answer = self.client.read_to_end(body, self.first_token_deadline()).await;
        let answer = answer.map_err(|cause| attempt.failed(cause))?;

        let dialect = self.protocols.upstream;
        let bytes = answer.clone();
        let read = SizeClass::of(answer.len()).run(move || read_whole(dialect, &bytes)).await;
        let mut progress = match read.unwrap_or(WholeAnswer::Unreadable) {
            WholeAnswer::Good(progress) => progress,
            WholeAnswer::HoldsError(error, progress) => {
                return Err(attempt.failed(Cause::InBand(error)).after(progress));
            }
            WholeAnswer::Unreadable if answer.trim_ascii().is_empty() => {
                return Err(attempt.failed(Cause::Empty));
            }
            WholeAnswer::Unreadable => return Err(attempt.failed(Cause::Unreadable)),
        };
        progress.details.litellm = self.litellm(head);

        let Some(translator) = self.translator() else {
            return Ok(Answer::Whole(answer, Box::new(progress)));
        };
        match translator.translate_whole(&answer, &mut progress) {
            Ok(answer) => Ok(self.whole(answer, progress)),
            Err(error) => Err(attempt.failed(Cause::InBand(*error)).after(progress)),
        }
    }

    async fn hold_stream(
        &self,
        head: &ResponseHead,
        body: Body,
    ) -> Result<Answer, Box<FailedAttempt>> {
        let Self { client, attempt, payload, variant, .. } = *self;
        let hides_usage = payload.streamed && payload.asks_for_usage(variant);
        let events = EventStream::new(self.protocols, hides_usage, client.limits.event.0)
            .with_choices(payload.choices)
            .with_litellm(self.litellm(head))
            .with_translator(self.translator().map(|it| Box::new(it) as _));
        let mut stream = AnswerStream::new(body, events, attempt, client);

        // For a client that did not ask for a stream, the translator writes one answer at the end.
        if self.translation.is_some() && !payload.streamed {
            let answer = stream.hold_all(attempt, &self.progressed).await?;
            return Ok(Answer::Whole(answer, Box::new(stream.progress().clone())));
        }

        let Some(assemble) = payload.endpoint.assemble.filter(|_| variant.as_stream) else {
            stream
                .hold(attempt, self.until_complete, Some(attempt.deadline), &self.progressed)
                .await?;
            return Ok(Answer::Streamed(stream));
        };

        let events = stream.hold_all(attempt, &self.progressed).await?;
        let progress = stream.progress().clone();
        match assemble(&events) {
            Some(answer) => Ok(self.whole(answer, progress)),
            None => Err(attempt.failed(Cause::Unreadable).after(progress)),
        }
    }

    fn whole(&self, answer: Vec<u8>, progress: AnswerProgress) -> Answer {
        Answer::Whole(self.client.buffers.permit().attach(answer), Box::new(progress))
    }

    fn translator(&self) -> Option<AnswerTranslator> {
        self.translation.map(|(translation, call)| translation.answer_translator(call))
    }

    fn litellm(&self, head: &ResponseHead) -> Option<Arc<LiteLlm>> {
        let shown = LiteLlm::read(&head.headers, self.protocols.upstream, self.asks_for_stream());
        let target = self.attempt.target;
        target.upstream.markups.reconcile(target.model(), shown).map(Arc::new)
    }

    fn asks_for_stream(&self) -> bool {
        self.payload.streamed || self.variant.as_stream
    }

    fn first_token_deadline(&self) -> Instant {
        self.attempt.started + self.client.timeouts.first_token.0
    }
}
