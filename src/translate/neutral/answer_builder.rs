//! Collects an answer's parts as a reader finds them, in whatever order their pieces come.

use std::collections::HashSet;
use std::sync::Arc;

use super::answer::{AnswerPart, CalledTool, NeutralAnswer, PartKind, StopReason};
use super::tools::{CallForm, ToolTable};
use crate::digest;
use crate::translate::json::{Escaped, JsonNode, object};
use crate::translate::{call_ids, envelope};

/// No model writes so many. It bounds the time of the searches among them.
pub const MAX_PARTS: usize = 4096;

/// What the reading of an answer needs to know of its request.
#[derive(Debug)]
pub struct KnownOfRequest {
    pub tools: ToolTable,
    /// Hashes of the ids of the calls in its history.
    pub call_ids: HashSet<u64>,
    /// What envelopes call its provider.
    pub origin: String,
}

/// An answer that is being read.
#[derive(Debug)]
pub struct AnswerBuilder {
    pub answer: NeutralAnswer,
    request: Arc<KnownOfRequest>,
    calls: usize,
    /// The length of all its parts.
    len: usize,
    /// Why the answer cannot be passed on, if that has shown.
    fault: Option<&'static str>,
}

impl AnswerBuilder {
    pub fn new(answer: NeutralAnswer, request: Arc<KnownOfRequest>) -> Self {
        Self { answer, request, calls: 0, len: 0, fault: None }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn has_calls(&self) -> bool {
        self.calls > 0
    }

    pub fn add_text(&mut self, text: &Escaped<'_>) {
        if !text.is_empty() {
            let index = self.open_part(|kind| matches!(kind, PartKind::Text), || PartKind::Text);
            self.append(index, text);
        }
    }

    pub fn add_reasoning(&mut self, text: &Escaped<'_>) {
        if !text.is_empty() {
            let index = self.open_reasoning();
            self.append(index, text);
        }
    }

    /// The text of the reasoning that has not ended yet, if there is any.
    pub fn open_reasoning_text(&self) -> Option<&Escaped<'static>> {
        let last = self.answer.parts.last().filter(|part| !part.is_done)?;
        matches!(last.kind, PartKind::Reasoning { .. }).then_some(&last.content)
    }

    /// Ends the reasoning, which may have had no text. The provider is to get `state` back with it.
    pub fn end_reasoning(&mut self, state: &JsonNode<'_>) {
        // Only a tool loop needs it, and a simple client takes the first part for the text.
        if self.request.tools.is_empty() && self.open_reasoning_text().is_none() {
            return;
        }

        let envelope = envelope::seal(&self.request.origin, state);
        self.len += envelope.len();
        let index = self.open_reasoning();
        self.answer.parts[index].kind = PartKind::Reasoning { envelope };
        self.answer.parts[index].is_done = true;
    }

    /// Returns the index of the call's part.
    pub fn start_call(&mut self, upstreams_id: &str, name: &str) -> usize {
        let mut id = call_ids::for_client(upstreams_id);
        // Some servers number each turn's calls from zero, and Anthropic rejects a repeated id.
        let is_taken = self.request.call_ids.contains(&digest::stable(&[id.as_bytes()]))
            || self.answer.calls().any(|(earlier, _)| earlier.id == id);
        if upstreams_id.is_empty() || is_taken {
            id = format!("call_{}_{}", self.answer.id, self.calls);
        }

        // Anthropic rejects a blank text too.
        self.answer.parts.pop_if(|last| matches!(last.kind, PartKind::Text) && last.is_tentative());

        let (tool, kind) = self.request.tools.called(name);
        self.len += id.len() + name.len();
        self.calls += 1;
        self.push(PartKind::Call(CalledTool { id, number: self.calls - 1, tool, kind }))
    }

    /// For a name that comes in pieces, before any argument.
    pub fn rename_call(&mut self, index: usize, name: &str) {
        if let PartKind::Call(call) = &mut self.answer.parts[index].kind {
            (call.tool, call.kind) = self.request.tools.called(name);
        }
    }

    pub fn add_arguments(&mut self, index: usize, arguments: &Escaped<'_>) {
        let part = &mut self.answer.parts[index];
        if part.is_tentative() && arguments.as_str().starts_with('{') {
            // Some upstreams open a call with an empty object.
            part.content = Escaped::default();
        }

        if !part.is_done {
            self.append(index, arguments);
        } else if !arguments.is_blank() {
            self.fault = Some("a tool call went on after its end");
        }
    }

    /// Adds what the deltas have left out of a call's `whole` arguments.
    pub fn complete_arguments(&mut self, index: usize, whole: &Escaped<'_>) {
        let so_far = self.answer.parts[index].content.unescaped();
        if self.answer.parts[index].is_tentative() && so_far == "{}" {
            self.add_arguments(index, whole);
        } else if let Some(rest) = whole.unescaped().strip_prefix(&so_far) {
            self.add_arguments(index, &Escaped::plain(rest));
        }
    }

    pub fn arguments(&self, index: usize) -> &Escaped<'static> {
        &self.answer.parts[index].content
    }

    /// Ends the last part, if that is a text with something in it.
    pub fn end_text(&mut self) {
        let last = self.answer.parts.last_mut();
        if let Some(text) =
            last.filter(|it| matches!(it.kind, PartKind::Text) && !it.is_tentative())
        {
            text.is_done = true;
        }
    }

    pub fn has_arguments(&self, index: usize) -> bool {
        !self.answer.parts[index].content.is_empty()
    }

    /// Whether a call's arguments are a whole JSON object by now.
    pub fn has_whole_arguments(&self, index: usize) -> bool {
        let arguments = &self.answer.parts[index].content;
        arguments.as_str().trim_end_matches([' ', '\\', 'n']).ends_with('}')
            && arguments.to_object().is_some()
    }

    /// Marks a part as done. A call that has no arguments gets an empty object.
    pub fn end_part(&mut self, index: usize) {
        let is_cut = self.answer.stop.is_early();
        let part = &mut self.answer.parts[index];
        if part.call().is_some() && part.content.is_blank() && !is_cut {
            part.content.push(&Escaped::plain("{}"));
        }
        part.is_done = true;
    }

    pub fn set_fault(&mut self, fault: &'static str) {
        self.fault = Some(fault);
    }

    /// Ends every part. Fails if the client would take a broken answer for a whole one.
    pub fn finish(&mut self, has_string_arguments: bool) -> Result<(), &'static str> {
        (0..self.answer.parts.len()).for_each(|index| self.end_part(index));
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        if self.answer.compaction.is_some() {
            return self.finish_compaction();
        }

        let answer = &mut self.answer;
        if answer.stop.is_early() {
            return Ok(());
        }
        let is_blank =
            |part: &AnswerPart| !matches!(part.kind, PartKind::Text) || part.content.is_blank();
        if answer.stop == StopReason::CalledTools
            && self.calls == 0
            && answer.parts.iter().all(is_blank)
        {
            return Err("it stops for a tool call, and has none");
        }
        answer.stop = if self.calls > 0 { StopReason::CalledTools } else { StopReason::Finished };

        let is_unusable = |(call, part): (&CalledTool, &AnswerPart)| {
            let needs_object = call.kind != CallForm::Function || !has_string_arguments;
            call.tool.name.is_empty() || (needs_object && part.content.to_object().is_none())
        };
        if answer.calls().any(is_unusable) { Err("a tool call is malformed") } else { Ok(()) }
    }

    /// Puts the summary in place of all parts. It will replace the history, so half of one is no use.
    fn finish_compaction(&mut self) -> Result<(), &'static str> {
        let summary = self.answer.joined(|kind| matches!(kind, PartKind::Text));
        if summary.is_blank() || self.answer.stop.is_early() || self.has_calls() {
            return Err("the model wrote no whole summary");
        }

        let envelope = envelope::seal(envelope::ANY_ORIGIN, &object! {"text": summary});
        let kind = PartKind::Summary { envelope };
        self.answer.parts = vec![AnswerPart { kind, content: Escaped::default(), is_done: true }];
        Ok(())
    }

    fn open_reasoning(&mut self) -> usize {
        let envelope = || envelope::seal(envelope::NO_ORIGIN, &object! {});
        let is_reasoning = |kind: &PartKind| matches!(kind, PartKind::Reasoning { .. });
        self.open_part(is_reasoning, || PartKind::Reasoning { envelope: envelope() })
    }

    /// The last part if it is open and `fits`, and otherwise a `new` one.
    fn open_part(&mut self, fits: fn(&PartKind) -> bool, new: impl FnOnce() -> PartKind) -> usize {
        match self.answer.parts.last() {
            Some(last) if !last.is_done && fits(&last.kind) => self.answer.parts.len() - 1,
            _ => self.push(new()),
        }
    }

    /// A new part ends the one before it, unless that is a call whose arguments may go on.
    fn push(&mut self, kind: PartKind) -> usize {
        if let Some(last) = self.answer.parts.len().checked_sub(1)
            && (self.answer.parts[last].call().is_none() || self.has_whole_arguments(last))
        {
            self.end_part(last);
        }

        if self.answer.parts.len() >= MAX_PARTS {
            self.fault = Some("it has too many parts");
        } else {
            self.answer.parts.push(AnswerPart {
                kind,
                content: Escaped::default(),
                is_done: false,
            });
        }
        self.answer.parts.len() - 1
    }

    fn append(&mut self, index: usize, content: &Escaped<'_>) {
        self.len += content.as_str().len();
        self.answer.parts[index].content.push(content);
    }
}
