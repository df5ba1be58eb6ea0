//! A conversation in the order that the strictest provider demands: the roles alternate, and every
//! call is answered at once.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet, VecDeque};

use super::content::Content;
use super::tools::ToolName;
use super::untranslatable::Untranslatable;
use crate::digest;
use crate::translate::json::Escaped;
use crate::wire::Json;

/// What stands in for the output of a call that was interrupted.
const NO_OUTPUT: &str = "The call was interrupted, and has no result.";

/// What stands in for the user, where a provider demands a turn of theirs.
pub const STAND_IN_PROMPT: &str = "Continue.";

/// The system prompt and the history of a request.
#[derive(Debug, Default)]
pub struct NeutralHistory<'a> {
    pub system: Vec<Escaped<'a>>,
    pub rounds: Vec<Round<'a>>,
    /// Where the calls without an output stand, by their id: a round, and a part of it.
    open_calls: HashMap<Cow<'a, str>, VecDeque<(usize, usize)>>,
}

/// A turn of the assistant's, the outputs of its calls, and what the user then said. The first
/// round usually has only the last of these.
#[derive(Debug, Default)]
pub struct Round<'a> {
    pub assistant: Vec<AssistantPart<'a>>,
    pub user: Vec<Content<'a>>,
    has_output: bool,
}

/// One part of an earlier turn of the assistant's.
#[derive(Debug)]
pub enum AssistantPart<'a> {
    Text(Escaped<'a>),
    /// Only what this very provider wrote. `state` is the JSON that its reader put in the envelope.
    Reasoning {
        text: Escaped<'a>,
        state: String,
    },
    Call(PastCall<'a>),
}

/// A tool call in the history, with its output.
#[derive(Debug)]
pub struct PastCall<'a> {
    pub id: Cow<'a, str>,
    pub tool: ToolName,
    /// A JSON object.
    pub arguments: Escaped<'a>,
    pub output: ToolOutput<'a>,
}

/// What a tool gave back.
#[derive(Debug)]
pub struct ToolOutput<'a> {
    pub content: Vec<Content<'a>>,
    pub is_error: bool,
}

impl<'a> NeutralHistory<'a> {
    pub fn add_system(&mut self, text: Escaped<'a>) {
        if !self.rounds.is_empty() {
            self.add_user(Content::Instruction(text));
        } else if !text.is_blank() {
            self.system.push(text);
        }
    }

    /// Adds the `content` of a message whose `role` has the name that all dialects give it.
    pub fn add_message(
        &mut self,
        role: &str,
        content: Vec<Content<'a>>,
    ) -> Result<(), Untranslatable> {
        for content in content {
            match (role, content) {
                ("system" | "developer", Content::Text(text)) => self.add_system(text),
                ("user" | "system" | "developer", content) => self.add_user(content),
                ("assistant", Content::Text(text)) => self.add_assistant(AssistantPart::Text(text)),
                ("assistant", _) => {
                    return Err(Untranslatable::new("assistant", "holds more than text"));
                }
                (other, _) => return Err(Untranslatable::no_counterpart(other)),
            }
        }
        Ok(())
    }

    pub fn add_user(&mut self, content: Content<'a>) {
        if content.is_blank() {
            return;
        }
        match self.rounds.last_mut() {
            Some(last) => last.user.push(content),
            None => self.rounds.push(Round { user: vec![content], ..Round::default() }),
        }
    }

    pub fn add_assistant(&mut self, part: AssistantPart<'a>) {
        if matches!(&part, AssistantPart::Text(text) if text.is_blank()) {
            return;
        }
        match self.rounds.last_mut().filter(|last| last.is_unanswered()) {
            Some(last) => last.assistant.push(part),
            None => self.rounds.push(Round { assistant: vec![part], ..Round::default() }),
        }
    }

    pub fn add_call(&mut self, id: Json<'a>, tool: ToolName, arguments: Escaped<'a>) {
        let id = id.name().unwrap_or_default();
        // Servers parse the history's arguments, so one malformed call would end the session.
        let arguments = match arguments.to_object() {
            Some(_) => arguments,
            None if arguments.is_blank() => Escaped::plain("{}"),
            None => {
                Escaped::plain(&format!(r#"{{"malformed_arguments":"{}"}}"#, arguments.as_str()))
            }
        };
        let output = ToolOutput { content: vec![Content::plain(NO_OUTPUT)], is_error: true };
        let call = PastCall { id: id.clone(), tool, arguments, output };
        self.add_assistant(AssistantPart::Call(call));

        let round = self.rounds.len() - 1;
        let part = self.rounds[round].assistant.len() - 1;
        let open = self.open_calls.entry(id).or_default();
        // Some servers number each turn's calls from zero, so an earlier turn's claim lapses.
        if open.back().is_some_and(|(earlier, _)| *earlier != round) {
            open.clear();
        }
        open.push_back((round, part));
    }

    /// An output whose call is not in the history becomes the user's text, which no provider rejects.
    pub fn add_output(&mut self, id: Json<'a>, mut output: ToolOutput<'a>) {
        let open = self.open_calls.get_mut(&id.name().unwrap_or_default());
        let Some((round, part)) = open.and_then(VecDeque::pop_front) else {
            if output.is_error {
                self.add_user(Content::plain("Error:"));
            }
            return output.content.into_iter().for_each(|content| self.add_user(content));
        };

        output.content.retain(|content| !content.is_blank());
        let round = &mut self.rounds[round];
        round.has_output = true;
        if let AssistantPart::Call(call) = &mut round.assistant[part] {
            call.output = output;
        }
    }

    /// Fails if the history ends in the assistant's text. Some providers go on from that, and others
    /// start anew.
    pub fn refuse_prefill(&self) -> Result<(), Untranslatable> {
        if self.rounds.last().is_some_and(|it| it.has_assistant_turn() && it.lacks_reply()) {
            let problem = "ends in the assistant's text, which another API would not go on from";
            return Err(Untranslatable::new("messages", problem));
        }
        Ok(())
    }

    /// Drops turns of nothing but reasoning, which providers reject, and makes the user speak last.
    pub fn finish(&mut self) {
        self.rounds.dedup_by(|round, earlier| {
            let is_dropped = !round.has_assistant_turn();
            if is_dropped {
                earlier.user.append(&mut round.user);
            }
            is_dropped
        });
        if self.rounds.last().is_none_or(Round::lacks_reply) {
            self.add_user(Content::plain(STAND_IN_PROMPT));
        }
    }

    /// Hashes of the ids of all its calls.
    pub fn call_ids(&self) -> HashSet<u64> {
        let calls = self.rounds.iter().flat_map(Round::calls);
        calls.map(|call| digest::stable(&[call.id.as_bytes()])).collect()
    }
}

impl<'a> Round<'a> {
    pub fn calls(&self) -> impl Iterator<Item = &PastCall<'a>> {
        self.assistant.iter().filter_map(|part| match part {
            AssistantPart::Call(call) => Some(call),
            _ => None,
        })
    }

    pub fn assistant_texts(&self) -> impl Iterator<Item = &Escaped<'a>> {
        self.assistant.iter().filter_map(|part| match part {
            AssistantPart::Text(text) => Some(text),
            _ => None,
        })
    }

    /// False if the assistant did nothing but reason. Providers reject such a turn.
    pub fn has_assistant_turn(&self) -> bool {
        self.assistant.iter().any(|part| !matches!(part, AssistantPart::Reasoning { .. }))
    }

    fn lacks_reply(&self) -> bool {
        self.user.is_empty() && self.calls().next().is_none()
    }

    fn is_unanswered(&self) -> bool {
        self.user.is_empty() && !self.has_output
    }
}

impl ToolOutput<'_> {
    /// Its texts as one, for a dialect that has no mark for a failure.
    pub fn text(&self) -> Escaped<'_> {
        let text = Escaped::paragraphs(self.content.iter().filter_map(Content::text));
        if self.is_error { Escaped::concat(&[&Escaped::plain("Error: "), &text]) } else { text }
    }

    pub fn media(&self) -> impl Iterator<Item = &Content<'_>> {
        self.content.iter().filter(|content| content.is_media())
    }
}
