//! A request's conversation: its turns, and its tool calls joined to their results.

use std::borrow::Cow;

use serde_json::Value;

use super::turn::{Role, Text, Turn};
use crate::wire::json::Json;

/// The limit on turns and calls together, and on results. It is more than any context window
/// holds. A history is read only up to the limit, which bounds the view's memory.
const MAX_ENTRIES: usize = 50_000;

/// The limit on the texts in turns and results.
const MAX_TEXTS: usize = 100_000;

/// Longer arguments are not read, since parsed they can take 90 times their length. Linux passes no
/// longer command to a shell.
const MAX_ARGUMENTS_LEN: usize = 128 << 10;

/// The limit on all arguments together, about a million tokens, which bounds a request's time.
const MAX_ALL_ARGUMENTS_LEN: usize = 4 << 20;

/// A result is looked for among this many of its batch's calls, which keeps reading linear.
const MAX_BATCH_LEN: usize = 256;

/// The conversation in a request, the same in every dialect, borrowed from the body.
#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct History<'a> {
    pub turns: Vec<Turn<'a>>,
    pub calls: Vec<ToolCall<'a>>,
    /// The system and developer messages, which are no turns.
    pub instructions: Vec<Instruction<'a>>,
    pub offers_tools: bool,
    /// Tools that are defined among the messages.
    pub(in crate::wire) inline_tools: Vec<Json<'a>>,
    /// It goes on beyond what was read.
    pub is_truncated: bool,
    /// It goes on from a conversation that the upstream keeps.
    pub has_stored_start: bool,
    document: &'a str,
    /// Where the calls begin that may still get results.
    open_batch: usize,
    /// Whether any of them has one, so that a further call starts a new batch.
    batch_has_result: bool,
    results: usize,
    texts: usize,
    /// The total length of the arguments that are not oversized.
    arguments_len: usize,
}

/// A text of a system or developer message in a history.
#[derive(Debug)]
pub struct Instruction<'a> {
    pub text: Text<'a>,
    /// How many turns and tool calls come before it.
    pub after_entries: usize,
}

/// One entry of a history, with the members that any dialect reads.
#[derive(Clone, Copy)]
pub struct HistoryItem<'a> {
    pub role: Json<'a>,
    pub content: Json<'a>,
    pub kind: Json<'a>,
    pub tool_calls: Json<'a>,
    pub call_id: Json<'a>,
    pub name: Json<'a>,
    pub arguments: Json<'a>,
    pub output: Json<'a>,
    pub tools: Json<'a>,
}

/// A tool call in a history, with its result if it has one.
#[derive(Debug)]
pub struct ToolCall<'a> {
    pub id: Cow<'a, str>,
    /// Empty if the history has only its result.
    pub name: Cow<'a, str>,
    arguments: Json<'a>,
    /// Its arguments are too long to be read, alone or after those before it.
    pub is_oversized: bool,
    pub result: Option<ToolResult<'a>>,
    /// The index of the first call that was made together with it.
    pub batch: usize,
    /// How many turns come before it.
    pub after_turns: usize,
}

/// What a tool gave back, as the client reports it.
#[derive(Debug)]
pub struct ToolResult<'a> {
    /// `None` where the client says neither.
    pub is_error: Option<bool>,
    pub texts: Vec<Text<'a>>,
    /// As it stands in the request, if it has parts that are not text, such as an image.
    pub with_attachments: Option<&'a str>,
    /// Results may come in another order than their calls.
    pub order: usize,
}

impl<'a> HistoryItem<'a> {
    pub const KEYS: [&'static str; 12] = [
        "role",
        "content",
        "type",
        "tool_calls",
        "tool_call_id",
        "call_id",
        "name",
        "arguments",
        "input",
        "action",
        "output",
        "tools",
    ];

    pub fn new(members: [Json<'a>; 12]) -> Self {
        let [
            role,
            content,
            kind,
            tool_calls,
            tool_call_id,
            call_id,
            name,
            arguments,
            input,
            action,
            output,
            tools,
        ] = members;

        let call_id = call_id.or(tool_call_id);
        let arguments = arguments.or(input).or(action);
        Self { role, content, kind, tool_calls, call_id, name, arguments, output, tools }
    }
}

impl<'a> History<'a> {
    pub(in crate::wire) fn of(document: &'a str) -> Self {
        Self { document, ..Self::default() }
    }

    /// `content` is a string or a list of blocks.
    pub(in crate::wire) fn add_message(&mut self, role: Json<'a>, content: Json<'a>) {
        let (texts, _) = self.texts(content);
        self.add_texts(role, texts);
    }

    /// Adds a turn or instructions, as `role` says.
    pub(in crate::wire) fn add_texts(&mut self, role: Json<'a>, mut texts: Vec<Text<'a>>) {
        if matches!(role.word(), "system" | "developer") {
            let after_entries = self.turns.len() + self.calls.len();
            let instructions = texts.into_iter().map(|text| Instruction { text, after_entries });
            return self.instructions.extend(instructions);
        }

        texts.retain(|text| !text.escaped().is_empty());
        let role = Role::read(role).filter(|_| !texts.is_empty() && self.has_room_for(1));
        let Some(role) = role else { return };

        // A list that has grown has room for four, and most hold one.
        texts.shrink_to_fit();
        self.turns.push(Turn { role, texts });
        if role == Role::User {
            self.close_batch();
        }
    }

    pub(in crate::wire) fn add_call(&mut self, id: Json<'a>, name: Json<'a>, arguments: Json<'a>) {
        if self.batch_has_result {
            self.close_batch();
        }
        if !self.has_room_for(1) {
            return;
        }

        let len = arguments.raw().len();
        let is_oversized =
            len > MAX_ARGUMENTS_LEN || self.arguments_len + len > MAX_ALL_ARGUMENTS_LEN;
        if !is_oversized {
            self.arguments_len += len;
        }

        self.calls.push(ToolCall {
            id: id.name().unwrap_or_default(),
            name: name.name().unwrap_or_default(),
            arguments,
            is_oversized,
            result: None,
            batch: self.open_batch,
            after_turns: self.turns.len(),
        });
    }

    pub(in crate::wire) fn add_result(
        &mut self,
        id: Json<'a>,
        is_error: Option<bool>,
        content: Json<'a>,
    ) {
        let (texts, has_attachments) = self.texts(content);
        self.is_truncated |= self.results == MAX_ENTRIES;
        if self.is_truncated {
            return;
        }

        let with_attachments = has_attachments.then(|| content.raw());
        let result = Some(ToolResult { is_error, texts, with_attachments, order: self.results });
        self.results += 1;
        self.batch_has_result = true;

        let id = id.name().unwrap_or_default();
        let mut batch = self.calls[self.open_batch..].iter_mut().take(MAX_BATCH_LEN);
        if let Some(call) = batch.find(|call| call.result.is_none() && call.id == id) {
            call.result = result;
        } else if self.open_batch == self.calls.len() && self.has_room_for(1) {
            // The call is in a stored response that this request goes on from.
            let batch = self.calls.len();
            self.calls.push(ToolCall {
                id,
                name: "".into(),
                arguments: Json::default(),
                is_oversized: false,
                result,
                batch,
                after_turns: self.turns.len(),
            });
            self.open_batch = self.calls.len();
        }
    }

    /// The text of a block, if it is a text block.
    pub(in crate::wire) fn text(&mut self, kind: Json<'a>, text: Json<'a>) -> Option<Text<'a>> {
        let is_text = matches!(kind.name().as_deref(), Some("text" | "input_text" | "output_text"));
        is_text.then(|| self.counted_text(text)).flatten()
    }

    /// Whether so many more turns or calls are read. If not, the history ends here.
    pub(in crate::wire) fn has_room_for(&mut self, entries: usize) -> bool {
        self.is_truncated |= self.turns.len() + self.calls.len() + entries > MAX_ENTRIES;
        !self.is_truncated
    }

    /// Also says whether `content` has anything but text.
    fn texts(&mut self, content: Json<'a>) -> (Vec<Text<'a>>, bool) {
        let mut texts = Vec::from_iter(self.counted_text(content));
        let mut has_other_parts = content.is_object();
        content.for_each(["type", "text"], |[kind, text]| match self.text(kind, text) {
            Some(text) => texts.push(text),
            None => has_other_parts = true,
        });
        (texts, has_other_parts)
    }

    fn counted_text(&mut self, string: Json<'a>) -> Option<Text<'a>> {
        let text = Text::new(self.document, string)?;
        self.texts += 1;
        self.is_truncated |= self.texts > MAX_TEXTS;
        (!self.is_truncated).then_some(text)
    }

    fn close_batch(&mut self) {
        self.open_batch = self.calls.len();
        self.batch_has_result = false;
    }
}

impl ToolCall<'_> {
    /// As they stand in the request.
    pub fn raw_arguments(&self) -> &str {
        self.arguments.raw()
    }

    /// Parsed, also where the dialect wraps them in a string. Free-form input stays a string.
    /// `None` if the call is oversized.
    pub fn arguments(&self) -> Option<Value> {
        (!self.is_oversized).then(|| match self.arguments.text() {
            Some(text) => serde_json::from_str(&text).unwrap_or_else(|_| text.into()),
            None => serde_json::from_str(self.arguments.raw()).unwrap_or_default(),
        })
    }
}
