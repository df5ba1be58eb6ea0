//! Turns the growth of an answer into events, one whole part after the other.

use super::answer::{AnswerPart, NeutralAnswer};
use crate::translate::json::{Escaped, JsonNode};

/// One step of a streamed answer. Parts never overlap, and count from 0 without gaps.
#[derive(Debug)]
pub enum AnswerEvent<'a> {
    Start,
    PartStart { index: usize, part: &'a AnswerPart },
    Delta { index: usize, part: &'a AnswerPart, added: Escaped<'a>, is_first: bool },
    PartEnd { index: usize, part: &'a AnswerPart },
    End,
}

/// How much of an answer has been turned into events.
#[derive(Debug, Default)]
pub struct EventCursor {
    has_started: bool,
    part: usize,
    /// How much of that part's content. `None` before its start.
    len: Option<usize>,
}

/// The client's stream, to which a writer adds server-sent events.
#[derive(Debug)]
pub struct EventSink<'s> {
    pub bytes: &'s mut Vec<u8>,
    /// How many events it has had.
    pub count: &'s mut u64,
}

impl EventCursor {
    /// The next event that `answer` has ready. Later parts wait until the current one is done.
    pub fn next<'a>(&mut self, answer: &'a NeutralAnswer) -> Option<AnswerEvent<'a>> {
        if !self.has_started {
            self.has_started = true;
            return Some(AnswerEvent::Start);
        }

        let index = self.part;
        let part = answer.parts.get(index)?;
        let len = part.content.as_str().len();
        match self.len {
            None if part.is_tentative() => None,
            None => {
                self.len = Some(0);
                Some(AnswerEvent::PartStart { index, part })
            }
            Some(sent) if sent < len => {
                self.len = Some(len);
                let added = part.content.since(sent);
                Some(AnswerEvent::Delta { index, part, added, is_first: sent == 0 })
            }
            Some(_) if part.is_done => {
                self.part += 1;
                self.len = None;
                Some(AnswerEvent::PartEnd { index, part })
            }
            Some(_) => None,
        }
    }
}

impl EventSink<'_> {
    /// Adds an event with a name, which its data repeats as its first member, `type`.
    pub fn add_typed<'n>(&mut self, name: &'n str, mut data: JsonNode<'n>) {
        if let JsonNode::Object(members) = &mut data {
            members.insert(0, ("type".into(), name.into()));
        }
        for piece in ["event: ", name, "\n"] {
            self.bytes.extend(piece.as_bytes());
        }
        self.add(&data);
    }

    pub fn add(&mut self, data: &JsonNode<'_>) {
        self.bytes.extend(b"data: ");
        data.write(self.bytes);
        self.bytes.extend(b"\n\n");
        *self.count += 1;
    }
}
