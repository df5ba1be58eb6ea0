//! A history as it really went: what the human said, what the model did, and what came of it.
//! Each part depends only on its own message and those before it.

use std::ops::Range;

use super::message::UserMessage;
use super::outcome::ToolOutcome;
use super::profile::{Profile, TextKind};
use super::profiles::from_all_profiles;
use super::tool_kind::ToolKind;
use super::tools::{ShellInput, kind_of, outcome_of};
use crate::wire::{Edit, History, Role, Text, ToolCall, Turn};

/// The limit on all text in user messages: about two million tokens. The message that passes it and
/// all later ones are not read, since reading one takes two copies.
const MAX_USER_TEXT_LEN: usize = 8 << 20;

/// A longer text is no plan that a yes could approve, and reading it would take several copies.
const MAX_ANSWERED_LEN: usize = 256 << 10;

/// A request's history, with what the human typed told apart from what the agent added.
#[derive(Debug, Default)]
pub struct Dialogue<'h, 'a> {
    pub human: Vec<HumanTurn<'h, 'a>>,
    pub actions: Vec<ToolAction<'h, 'a>>,
    /// In order, up to any side call's own prompt.
    pub events: Vec<DialogueEvent<'h, 'a>>,
    pub is_side_call: bool,
    pub offers_tools: bool,
}

/// One event of a [`Dialogue`].
#[derive(Debug)]
pub enum DialogueEvent<'h, 'a> {
    /// By its index in [`Dialogue::human`].
    Human(usize),
    /// Real text of the assistant's.
    Said(&'h Turn<'a>),
    /// Calls that were made together, by their indices in [`Dialogue::actions`].
    Batch(Range<usize>),
    /// The agent, and not the human, prompted the model to go on.
    Nudge,
    /// A summary that replaces earlier history. The run goes on.
    Summary,
    /// Some of the history is kept elsewhere, or was too large to be read.
    Gap,
}

/// A user message that holds words which the human typed.
#[derive(Debug)]
pub struct HumanTurn<'h, 'a> {
    /// Without reminders, wrapping quotes or outer spaces.
    pub words: String,
    /// The last real assistant text, if no other human turn has answered it and it can be read.
    answers: Option<&'h Turn<'a>>,
    /// The text in which the words begin, and how many characters come before them.
    start: (Text<'a>, usize),
}

/// A tool call, with its kind and its outcome.
#[derive(Debug)]
pub struct ToolAction<'h, 'a> {
    pub call: &'h ToolCall<'a>,
    pub tool: ToolKind,
    pub outcome: ToolOutcome,
}

impl<'h, 'a> Dialogue<'h, 'a> {
    pub fn read(history: &'h History<'a>, profile: Option<&Profile>) -> Self {
        let mut dialogue = Self { offers_tools: history.offers_tools, ..Self::default() };
        let mut batches = history.calls.chunk_by(|one, next| one.batch == next.batch).peekable();
        let mut last_said = None;
        let mut prompted_by = None;
        let mut user_text_len = 0;
        dialogue.events.extend(history.has_stored_start.then_some(DialogueEvent::Gap));

        for index in 0..=history.turns.len() {
            let earlier_actions = dialogue.actions.len();
            while let Some(batch) = batches.next_if(|batch| batch[0].after_turns <= index) {
                dialogue.add_batch(batch, profile);
            }

            let Some(turn) = history.turns.get(index) else { break };
            if turn.role == Role::Assistant {
                let is_real = match prompted_by.take() {
                    Some(TextKind::Priming) => !is_canned(turn),
                    prompt => prompt != Some(TextKind::SummaryPrompt),
                };
                if is_real {
                    last_said = Some(turn);
                    dialogue.events.push(DialogueEvent::Said(turn));
                }
                continue;
            }

            user_text_len += turn.max_text_len();
            if user_text_len > MAX_USER_TEXT_LEN {
                dialogue.events.push(DialogueEvent::Gap);
                continue;
            }

            let skills = dialogue.actions[earlier_actions..].iter().filter(|it| it.loads_skill());
            let UserMessage { words, start, kind } = UserMessage::read(turn, skills.count());
            prompted_by = kind.filter(|_| start.is_none());
            match kind {
                Some(TextKind::Summary | TextKind::SummaryPrompt) => {
                    dialogue.events.push(DialogueEvent::Summary);
                }
                Some(TextKind::Aside) if start.is_none() => {
                    dialogue.events.push(DialogueEvent::Nudge);
                }
                _ => {}
            }

            if let Some(start) = start {
                dialogue.events.push(DialogueEvent::Human(dialogue.human.len()));
                let answers = last_said.take().filter(|it| it.max_text_len() <= MAX_ANSWERED_LEN);
                dialogue.human.push(HumanTurn { words, answers, start });
            }
            if kind == Some(TextKind::SideCall) {
                dialogue.is_side_call = true;
                return dialogue;
            }
        }

        if history.is_truncated {
            dialogue.events.push(DialogueEvent::Gap);
        }
        dialogue
    }

    fn add_batch(&mut self, calls: &'h [ToolCall<'a>], profile: Option<&Profile>) {
        let start = self.actions.len();
        self.actions.extend(calls.iter().map(|call| ToolAction::of(call, profile)));
        self.events.push(DialogueEvent::Batch(start..self.actions.len()));
    }
}

fn is_canned(turn: &Turn<'_>) -> bool {
    turn.texts.iter().all(|text| {
        from_all_profiles(|it| it.canned_replies).any(|reply| text.escaped().starts_with(reply))
    })
}

impl HumanTurn<'_, '_> {
    /// What the assistant said last before this turn.
    pub fn answers(&self) -> Option<String> {
        self.answers.map(Turn::text)
    }

    /// Its words, and then the assistant text that it answers, still escaped for JSON.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let answered = self.answers.into_iter().flat_map(|turn| &turn.texts);
        [&*self.words].into_iter().chain(answered.map(Text::escaped))
    }

    /// Puts `preamble` right in front of the human's words, inside the same text.
    pub fn prepend(&self, preamble: &str) -> Edit {
        let (text, chars) = self.start;
        text.insert(chars, preamble)
    }
}

impl<'h, 'a> ToolAction<'h, 'a> {
    fn of(call: &'h ToolCall<'a>, profile: Option<&Profile>) -> Self {
        let tool = kind_of(&call.name);
        // A shell's call is resent with every request, and need not be parsed for this.
        let script = (tool == ToolKind::Script)
            .then(|| ShellInput::of(tool, call))
            .flatten()
            .unwrap_or_default();
        let is_unread = script.is_oversized || (tool == ToolKind::Shell && call.is_oversized);
        let runs_commands = tool == ToolKind::Shell || is_unread || !script.commands.is_empty();

        // An unread command must not be counted as one that went well and did nothing of note.
        let outcome = match outcome_of(call.result.as_ref(), tool, runs_commands, profile) {
            ToolOutcome::Ok if is_unread => ToolOutcome::Unknown,
            shown => shown,
        };
        Self { call, tool, outcome }
    }

    /// Whether the next user text is a skill's instructions. It is not if the result is long, and
    /// so holds them itself.
    fn loads_skill(&self) -> bool {
        const MAX_RECEIPT_LEN: usize = 200;

        let mut texts = self.call.result.iter().flat_map(|result| &result.texts);
        self.tool == ToolKind::Skill
            && self.outcome == ToolOutcome::Ok
            && texts.all(|text| text.escaped().len() <= MAX_RECEIPT_LEN)
    }

    /// The tool's own name, without the `mcp__server__` that an agent may put before it.
    pub fn name(&self) -> &str {
        let name = &*self.call.name;
        name.strip_prefix("mcp__")
            .and_then(|rest| rest.rsplit_once("__"))
            .map_or(name, |(_, own)| own)
    }

    pub fn shell(&self) -> Option<ShellInput> {
        ShellInput::of(self.tool, self.call)
    }

    /// Puts `remark` at the end of its result's text, if it has any.
    pub fn append(&self, remark: &str) -> Option<Edit> {
        Some(self.call.result.as_ref()?.texts.last()?.append(remark))
    }

    /// Its result's place among all results.
    pub fn order(&self) -> Option<usize> {
        self.call.result.as_ref().map(|result| result.order)
    }
}
