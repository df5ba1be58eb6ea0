//! Follows a streamed answer: what may be passed on, what it used, and how it ends.

mod delta_template;

use std::borrow::Cow;
use std::mem;
use std::sync::Arc;

use delta_template::DeltaTemplate;
use encoding_rs::UTF_8;

use super::translator::EventTranslator;
use crate::wire::dialect::{Dialect, EventMeaning};
use crate::wire::error::{ErrorReply, UpstreamError};
use crate::wire::json::Json;
use crate::wire::progress::AnswerProgress;
use crate::wire::protocols::Protocols;
use crate::wire::sse::{Event, EventScanner, EventTooLarge};
use crate::wire::usage::LiteLlm;

/// How a streamed answer ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StreamEnd {
    Whole,
    /// It stopped short of its proper ending.
    Cut,
    EventTooLarge,
    /// It ended in the upstream's error event; `raised` if the official SDKs raise that event.
    Error {
        error: UpstreamError,
        raised: bool,
    },
}

/// A reader of one streamed answer, which takes its bytes and gives back whole events.
///
/// The result is the same wherever the reads end.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct EventStream {
    protocols: Protocols,
    hides_usage: bool,
    choices: u32,
    scanner: EventScanner,
    template: DeltaTemplate,
    translator: Option<Box<dyn EventTranslator>>,
    ready: Vec<u8>,
    events: u64,
    progress: AnswerProgress,
    has_content: bool,
    has_hosted_tool: bool,
    has_ids: bool,
    end: Option<StreamEnd>,
}

impl EventStream {
    pub fn new(protocols: Protocols, hides_usage: bool, event_limit: usize) -> Self {
        Self {
            protocols,
            hides_usage,
            choices: 1,
            scanner: EventScanner::new(event_limit),
            template: DeltaTemplate::default(),
            translator: None,
            ready: Vec::new(),
            events: 0,
            progress: AnswerProgress::default(),
            has_content: false,
            has_hosted_tool: false,
            has_ids: false,
            end: None,
        }
    }

    /// Without `[DONE]`, the stream is whole only once this many choices have finished.
    pub fn with_choices(self, choices: u32) -> Self {
        Self { choices, ..self }
    }

    /// Adds what LiteLLM's headers said of the price.
    pub fn with_litellm(mut self, litellm: Option<Arc<LiteLlm>>) -> Self {
        self.progress.details.litellm = litellm;
        self
    }

    /// The client then gets the translator's events, and none of the upstream's.
    pub fn with_translator(self, translator: Option<Box<dyn EventTranslator>>) -> Self {
        Self { translator, ..self }
    }

    pub fn is_translated(&self) -> bool {
        self.translator.is_some()
    }

    pub fn feed(&mut self, mut read: &[u8]) {
        self.ready.reserve(read.len());
        while self.end.is_none() {
            match self.scanner.next(&mut read) {
                Ok(Some(frame)) => self.accept_frame(&frame),
                Ok(None) => return,
                Err(EventTooLarge) => self.end = Some(StreamEnd::EventTooLarge),
            }
        }

        if self.end == Some(StreamEnd::Whole) && !self.is_translated() {
            // What follows a proper ending, such as a router's `[DONE]`, is the client's too.
            self.ready.extend_from_slice(read);
        }
    }

    /// Says that no more will come. Half an event is dropped, unless it ends the answer and lacks
    /// only its blank line.
    pub fn close(&mut self) {
        let mut unfinished = self.scanner.take_unfinished();
        if self.end.is_some() {
            return;
        }

        let mut progress = self.progress.clone();
        let meaning = read_frame(self.protocols.upstream, &decode(&unfinished), &mut progress);
        let ends_answer = match meaning {
            Some(EventMeaning::End) => true,
            Some(EventMeaning::Content | EventMeaning::Delta(_) | EventMeaning::OnlyUsage) => {
                progress.is_finished()
            }
            _ => false,
        };
        if ends_answer {
            // Clients drop an event that lacks its blank line, which is harmless only for `[DONE]`.
            if !unfinished.trim_ascii_end().ends_with(b"[DONE]") {
                unfinished.extend(b"\n\n");
            }
            self.accept_frame(&unfinished);
        }

        if self.end.is_none() {
            self.end_without_last_event();
        }
    }

    /// Ends a stream that lacks its last event. It is whole all the same if the model has finished.
    fn end_without_last_event(&mut self) {
        let closing =
            self.protocols.upstream.closing_event().filter(|_| self.progress.is_concluded);
        if !self.is_translated() {
            self.ready.extend_from_slice(closing.unwrap_or_default().as_bytes());
        }

        let has_every_choice = self.progress.is_finished()
            && self.progress.choices_finished.count_ones() >= self.choices;
        if closing.is_some() || has_every_choice {
            self.end_properly();
        } else {
            self.end = Some(StreamEnd::Cut);
        }
    }

    fn end_properly(&mut self) {
        let finished =
            self.translator.as_mut().map(|it| it.finish(&mut self.progress, &mut self.ready));
        self.end = Some(match finished {
            Some(Err(error)) => StreamEnd::Error { error: *error, raised: false },
            Some(Ok(())) | None => StreamEnd::Whole,
        });
    }

    fn accept_frame(&mut self, frame: &[u8]) {
        let meaning = self.read(frame);
        let has_data = meaning.is_some();
        let has_meaning = !matches!(meaning, Some(EventMeaning::Nothing));
        let mut is_last = false;
        match meaning.unwrap_or(EventMeaning::Nothing) {
            EventMeaning::OnlyUsage if self.hides_usage => return,
            EventMeaning::Nothing | EventMeaning::OnlyUsage => {}
            EventMeaning::Content | EventMeaning::Delta(_) => {
                self.has_content |= !self.progress.is_blank();
            }
            EventMeaning::HostedTool => {
                self.has_content = true;
                self.has_hosted_tool = true;
            }
            EventMeaning::End => is_last = true,
            EventMeaning::EarlyEnd => return self.end_without_last_event(),
            EventMeaning::Error { error, raised } => {
                self.end =
                    Some(StreamEnd::Error { error, raised: raised && !self.is_translated() });
            }
        }

        self.events += u64::from(has_data);
        self.pass_on(frame, has_meaning);
        if is_last {
            self.end_properly();
        }
    }

    fn pass_on(&mut self, frame: &[u8], has_meaning: bool) {
        let Some(translator) = &mut self.translator else {
            return self.ready.extend_from_slice(frame);
        };

        let frame = decode(frame);
        let Some(event) = Event::parse(&frame).filter(|_| self.end.is_none()) else { return };

        // A client would raise on a damaged event, and must not get an answer with a hole instead.
        if !has_meaning && event.data.contains(['{', '}']) && Json::parse(&event.data).is_none() {
            let error = UpstreamError::malformed("an event is not JSON");
            self.end = Some(StreamEnd::Error { error, raised: false });
        } else {
            translator.translate(&event, &self.progress, &mut self.ready);
        }
    }

    fn read(&mut self, frame: &[u8]) -> Option<EventMeaning> {
        let frame = decode(frame);
        let progress = &mut self.progress;
        if let Some((piece, is_text)) = self.template.match_piece(&frame) {
            progress.content_len += piece.text_len();
            if is_text {
                progress.end.add_text(piece);
            }
            return Some(EventMeaning::Content);
        }

        self.has_ids = self.has_ids || Event::has_id(frame.as_bytes());
        let meaning = read_frame(self.protocols.upstream, &frame, progress);
        match &meaning {
            Some(EventMeaning::Delta(piece)) if !progress.is_concluded => {
                self.template.learn(&frame, piece);
            }
            _ => self.template.clear(),
        }
        meaning
    }

    /// Whether the answer has begun: by its first token, or by a proper ending without one.
    pub fn has_begun(&self) -> bool {
        self.has_content || self.end == Some(StreamEnd::Whole)
    }

    /// Whether the provider has begun to run a tool that can change things.
    pub fn has_hosted_tool(&self) -> bool {
        self.has_hosted_tool
    }

    /// Whether its events so far show that no such tool has run.
    pub fn rules_out_hosted_tool(&self) -> bool {
        self.protocols.upstream.shows_hosted_tools() && !self.has_hosted_tool
    }

    /// Whether any event has had an `id:` line.
    pub fn has_ids(&self) -> bool {
        self.has_ids && !self.is_translated()
    }

    pub fn end(&self) -> Option<&StreamEnd> {
        self.end.as_ref()
    }

    pub fn progress(&self) -> &AnswerProgress {
        &self.progress
    }

    pub fn ready_len(&self) -> usize {
        self.ready.len()
    }

    /// How much of the answer a translator keeps until the end.
    pub fn held_len(&self) -> usize {
        self.translator.as_ref().map_or(0, |it| it.held_len())
    }

    /// All that is in memory: the ready events, an unfinished one, and what a translator keeps.
    pub fn buffered_len(&self) -> usize {
        self.ready.len() + self.scanner.unfinished_len() + self.held_len()
    }

    /// Whether any of the upstream's events has had data.
    pub fn has_events(&self) -> bool {
        self.events > 0
    }

    /// How many events with data there have been for the client. Comments do not count.
    pub fn events(&self) -> u64 {
        self.translator.as_ref().map_or(self.events, |it| it.events_written())
    }

    /// The whole events that have arrived since the last call.
    pub fn take_ready(&mut self) -> Vec<u8> {
        mem::take(&mut self.ready)
    }

    /// Ends the events with an error of the gateway's making.
    pub fn push_error(&mut self, error: &ErrorReply) {
        let restated = self.translator.as_ref().map(|it| it.restate(error));
        let events =
            self.protocols.client.error_events(restated.as_ref().unwrap_or(error), self.events());
        self.ready.extend_from_slice(events.as_bytes());
    }
}

/// `None` for a frame without data.
fn read_frame(
    dialect: &dyn Dialect,
    frame: &str,
    progress: &mut AnswerProgress,
) -> Option<EventMeaning> {
    Event::parse(frame).map(|event| dialect.read_event(&event, progress))
}

fn decode(frame: &[u8]) -> Cow<'_, str> {
    UTF_8.decode_without_bom_handling(frame).0
}

#[cfg(test)]
mod tests;
