//! An answer in no dialect, as far as it has come.

use super::request::Compaction;
use super::tools::{CallForm, ToolName};
use crate::translate::json::Escaped;
use crate::wire::{Json, Usage};

const MAX_TENTATIVE_LEN: usize = 64;

/// An answer, with what a writer must know of its request.
#[derive(Debug, Default)]
pub struct NeutralAnswer {
    /// Without a prefix, which each dialect adds.
    pub id: String,
    pub model: String,
    /// In seconds since 1970.
    pub created: u64,
    pub parts: Vec<AnswerPart>,
    pub stop: StopReason,
    /// An estimate until the end.
    pub usage: Usage,
    pub wants_usage: bool,
    pub compaction: Option<Compaction>,
}

/// A run of text or of reasoning, or one tool call.
#[derive(Debug)]
pub struct AnswerPart {
    pub kind: PartKind,
    /// The text, or the call's arguments. Once it has started, it only grows.
    pub content: Escaped<'static>,
    pub is_done: bool,
}

/// What a part of an answer is.
#[derive(Debug)]
pub enum PartKind {
    Text,
    /// The envelope is set by the time that the part is done.
    Reasoning {
        envelope: String,
    },
    Call(CalledTool),
    /// A compaction's summary.
    Summary {
        envelope: String,
    },
}

/// The head of a tool call in an answer.
#[derive(Debug)]
pub struct CalledTool {
    pub id: String,
    /// From 0, among the answer's calls.
    pub number: usize,
    pub tool: ToolName,
    pub kind: CallForm,
}

/// Why the model stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StopReason {
    #[default]
    Finished,
    CalledTools,
    CutShort,
    Refused,
}

impl NeutralAnswer {
    pub fn calls(&self) -> impl Iterator<Item = (&CalledTool, &AnswerPart)> {
        self.parts.iter().filter_map(|part| Some((part.call()?, part)))
    }

    /// The content of all the parts that are `wanted`, as one text.
    pub fn joined(&self, wanted: impl Fn(&PartKind) -> bool) -> Escaped<'static> {
        let parts = self.parts.iter().filter(|part| wanted(&part.kind));
        Escaped::concat(&parts.map(|part| &part.content).collect::<Vec<_>>())
    }
}

impl AnswerPart {
    pub fn call(&self) -> Option<&CalledTool> {
        if let PartKind::Call(call) = &self.kind { Some(call) } else { None }
    }

    /// Whether it has nothing yet that a client could use: a call no real arguments, or a text only
    /// a little white space. So it may still be replaced or dropped, and does not start.
    pub fn is_tentative(&self) -> bool {
        let content = self.content.as_str();
        !self.is_done
            && match self.kind {
                PartKind::Call(_) => matches!(content, "" | "{}"),
                _ => content.len() <= MAX_TENTATIVE_LEN && self.content.is_blank(),
            }
    }

    /// The raw text that a call gives a custom tool. `None` if its arguments are cut or malformed.
    pub fn custom_input(&self) -> Option<String> {
        let arguments = self.content.to_object()?;
        let mut members = Vec::new();
        Json::unchecked(&arguments).for_each_member(|key, value| {
            members.push((key == "input", value));
        });

        // A model may give its one argument another name.
        let input = members.iter().find(|(is_input, _)| *is_input || members.len() == 1);
        let input = input.and_then(|(_, value)| value.text()).map(Into::into);
        Some(input.unwrap_or(arguments))
    }
}

impl StopReason {
    /// Whether the model was stopped, so that its last part may be half of one.
    pub fn is_early(self) -> bool {
        matches!(self, Self::CutShort | Self::Refused)
    }
}
