//! Salted hashes of a prompt's parts, and whether one prompt goes on from another.

use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use foldhash::quality::RandomState;

use crate::agents::{Dialogue, DialogueEvent};
use crate::wire::{History, Request, Role, Text, ToolCall};

/// A time or a counter changes a system prompt's length by at most this. Another agent's differs by more.
const MAX_STAMP_GROWTH: usize = 32;

/// The hashes of one request's prompt, step by step. A step is a turn, or a tool call with its result.
#[derive(Debug)]
pub struct PromptHashes {
    digest: PromptDigest,
    /// For each step, the hash of the history up to its end.
    prefixes: Vec<u64>,
    /// For each step of the assistant's, a hash that outlasts changes to its result.
    anchors: Vec<u64>,
    previous_response: Option<u64>,
    has_summary: bool,
}

/// What is kept of a prompt: a few hashes, however long it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PromptDigest {
    /// Of the id that the agent gives this thread.
    thread: u64,
    pub tools: u64,
    pub system: u64,
    system_len: usize,
    opening: u64,
    history: u64,
    last_anchor: Option<u64>,
    /// Of the id by which the upstream has stored the answer.
    response: Option<u64>,
    pub steps: usize,
    pub has_tools: bool,
    pub may_be_cached: bool,
}

/// How a prompt's history goes on from an earlier one's. The later variant is the better match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Continuity {
    /// A summary has replaced the start.
    Compacted,
    /// It has the earlier one's last answer, but something else has changed.
    Edited,
    Extended,
}

impl PromptDigest {
    pub fn with_response(self, id: Option<&str>) -> Self {
        Self { response: id.map(salted), ..self }
    }
}

/// The salt lives and dies with the process.
pub fn salted(value: impl Hash) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    HASHER.hash_one(value)
}

impl PromptHashes {
    /// `None` for a call that is no part of a conversation, or whose history was not read whole.
    pub fn of(
        request: &Request<'_>,
        dialogue: &Dialogue<'_, '_>,
        thread: Option<&str>,
    ) -> Option<Self> {
        let history = &request.history;
        if !request.endpoint.takes_notes || dialogue.is_side_call || history.is_truncated {
            return None;
        }

        let (prefixes, anchors) = hash_steps(history);
        let system = request.system_texts();
        let digest = PromptDigest {
            thread: salted(thread),
            tools: request.tool_definitions().fold(0, |hash, tools| salted((hash, tools))),
            system: salted(&system),
            system_len: system.iter().map(|text| text.len()).sum(),
            opening: prefixes.first().copied().unwrap_or_default(),
            history: prefixes.last().copied().unwrap_or_default(),
            last_anchor: anchors.last().copied(),
            response: None,
            steps: prefixes.len(),
            has_tools: history.offers_tools,
            may_be_cached: request.may_be_cached(),
        };
        Some(Self {
            digest,
            prefixes,
            anchors,
            previous_response: request.previous_response_id().map(|id| salted(&*id)),
            has_summary: dialogue.events.iter().any(|it| matches!(it, DialogueEvent::Summary)),
        })
    }

    pub(super) fn digest(&self) -> PromptDigest {
        self.digest
    }

    /// `None` if this is another conversation than `earlier`.
    pub(super) fn continuity(&self, earlier: &PromptDigest) -> Option<Continuity> {
        let own = &self.digest;
        if own.thread != earlier.thread {
            return None;
        }
        if self.previous_response.is_some() {
            return (self.previous_response == earlier.response).then_some(Continuity::Extended);
        }

        let has_prefix = self.prefixes.get(earlier.steps.checked_sub(1)?) == Some(&earlier.history);
        if self.anchors.is_empty() {
            // Before any answer, only a repeat can be told from a subagent with the same task.
            let is_like_system = own.system_len.abs_diff(earlier.system_len) <= MAX_STAMP_GROWTH;
            let is_same_agent =
                own.system == earlier.system || (own.tools == earlier.tools && is_like_system);
            let is_repeat = has_prefix && own.steps == earlier.steps && is_same_agent;
            return is_repeat.then_some(Continuity::Extended);
        }

        if has_prefix {
            Some(Continuity::Extended)
        } else if !self.anchors.contains(&earlier.last_anchor?) {
            None
        } else if self.has_summary && own.opening != earlier.opening {
            Some(Continuity::Compacted)
        } else {
            Some(Continuity::Edited)
        }
    }
}

/// Gives the prefixes and the anchors. Texts are hashed without their JSON, since a client may
/// resend a block as a string, and moves its cache breakpoints.
fn hash_steps(history: &History<'_>) -> (Vec<u64>, Vec<u64>) {
    let mut prefixes = Vec::with_capacity(history.turns.len() + history.calls.len());
    let mut anchors = Vec::new();

    // An instruction counts with the step after it, so one that only ever trails counts with none.
    let instructions = history.instructions.iter().skip_while(|it| it.after_entries == 0);
    let mut instructions = instructions.peekable();
    let mut add_step = |step: u64| {
        let mut hash = prefixes.last().copied().unwrap_or_default();
        while let Some(it) = instructions.next_if(|it| it.after_entries <= prefixes.len()) {
            hash = salted((hash, it.text.escaped()));
        }
        prefixes.push(salted((hash, step)));
    };

    let mut calls = history.calls.iter().peekable();
    for index in 0..=history.turns.len() {
        while let Some(call) = calls.next_if(|call| call.after_turns <= index) {
            let anchor = salted((&call.id, &call.name, call.raw_arguments()));
            anchors.push(anchor);
            add_step(salted((anchor, hash_result(call))));
        }
        if let Some(turn) = history.turns.get(index) {
            let texts = hash_texts(&turn.texts);
            anchors.extend((turn.role == Role::Assistant).then_some(texts));
            add_step(texts);
        }
    }
    (prefixes, anchors)
}

fn hash_result(call: &ToolCall<'_>) -> Option<u64> {
    let result = call.result.as_ref()?;
    Some(salted((hash_texts(&result.texts), result.with_attachments.is_some())))
}

fn hash_texts(texts: &[Text<'_>]) -> u64 {
    texts.iter().fold(0, |hash, text| salted((hash, text.escaped())))
}
