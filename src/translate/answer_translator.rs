//! Translates one attempt's answer, whole or as it arrives.

use encoding_rs::UTF_8;

use super::codec::{AnswerReader, Codec};
use super::neutral::{AnswerBuilder, AnswerEvent, EventCursor, EventSink};
use super::overflow;
use crate::wire::{
    AnswerProgress, Dialect, ErrorReply, Event, EventTranslator, Json, Tokens, UpstreamError,
};

/// Reads an answer in the upstream's dialect, and writes it in the client's.
#[derive(Debug)]
pub struct AnswerTranslator {
    reader: Box<dyn AnswerReader>,
    answer_key: &'static str,
    builder: AnswerBuilder,
    client: &'static dyn Dialect,
    writer: &'static Codec,
    estimated_prompt: Tokens,
    /// `None` if the client is to get the answer in one piece.
    cursor: Option<EventCursor>,
    events_written: u64,
}

impl AnswerTranslator {
    pub(super) fn new(
        upstreams: &'static Codec,
        builder: AnswerBuilder,
        (client, writer): (&'static dyn Dialect, &'static Codec),
        is_streamed: bool,
    ) -> Self {
        Self {
            reader: (upstreams.answer_reader)(),
            answer_key: upstreams.answer_key,
            estimated_prompt: builder.answer.usage.tokens,
            builder,
            client,
            writer,
            cursor: is_streamed.then(EventCursor::default),
            events_written: 0,
        }
    }

    /// Translates an answer that came in one piece, of which `wire` has read the `progress`.
    pub fn translate_whole(
        mut self,
        body: &[u8],
        progress: &mut AnswerProgress,
    ) -> Result<Vec<u8>, Box<UpstreamError>> {
        let (document, _) = UTF_8.decode_with_bom_removal(body);
        let answer = Json::unchecked(&document);
        if !answer.get(self.answer_key).raw().starts_with('[') {
            return Err(UpstreamError::malformed("it is no answer in that dialect").into());
        }
        self.reader.read_whole(answer, &mut self.builder);

        let mut translated = Vec::with_capacity(body.len());
        self.finish(progress, &mut translated)?;
        Ok(translated)
    }

    fn note_progress(&mut self, progress: &AnswerProgress) {
        let answer = &mut self.builder.answer;
        answer.usage = progress.usage_for_client(self.estimated_prompt);
        // A stream keeps the name with which it began.
        if let Some(model) = progress.details.answered_model().filter(|_| self.events_written == 0)
        {
            model.clone_into(&mut answer.model);
        }
    }

    fn write_ready_events(&mut self, out: &mut Vec<u8>) {
        let answer = &self.builder.answer;
        let mut sink = EventSink { bytes: out, count: &mut self.events_written };
        while let Some(event) = self.cursor.as_mut().and_then(|cursor| cursor.next(answer)) {
            (self.writer.write_event)(&event, answer, &mut sink);
        }
    }
}

impl EventTranslator for AnswerTranslator {
    fn translate(&mut self, event: &Event<'_>, progress: &AnswerProgress, out: &mut Vec<u8>) {
        self.reader.read_event(event, &mut self.builder);
        if self.events_written == 0 {
            self.note_progress(progress);
        }
        // A summary becomes one item, at the end.
        if self.builder.answer.compaction.is_none() {
            self.write_ready_events(out);
        }
    }

    fn finish(
        &mut self,
        progress: &mut AnswerProgress,
        out: &mut Vec<u8>,
    ) -> Result<(), Box<UpstreamError>> {
        self.reader.finish(&mut self.builder);
        self.builder.finish(self.writer.has_string_arguments).map_err(UpstreamError::malformed)?;
        self.note_progress(progress);
        self.write_ready_events(out);

        let answer = &self.builder.answer;
        if self.cursor.is_some() {
            let mut sink = EventSink { bytes: out, count: &mut self.events_written };
            (self.writer.write_event)(&AnswerEvent::End, answer, &mut sink);
        } else {
            (self.writer.write_answer)(answer).write(out);
        }

        if let Some((first, _)) = answer.calls().next() {
            progress.set_first_call_id(&first.id);
        }
        Ok(())
    }

    fn restate(&self, error: &ErrorReply) -> ErrorReply {
        overflow::restate(error, self.client)
    }

    fn events_written(&self) -> u64 {
        self.events_written
    }

    fn held_len(&self) -> usize {
        self.builder.len()
    }
}
