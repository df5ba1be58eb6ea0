//! A request's conversation: its turns, and its tool calls joined to their results.

use std::borrow::Cow;

use serde_json::Value;

use super::json::Json;
use super::turn::{Role, Text, Turn};

/// More than any context window holds; the rest go unread, which bounds the view's memory.
const MAX_ENTRIES: usize = 50_000;

/// A result is looked for among this many of its batch's calls, which keeps reading linear.
const MAX_BATCH_LEN: usize = 256;

#[derive(Debug, Default)]
pub struct History<'a> {
    pub turns: Vec<Turn<'a>>,
    pub calls: Vec<ToolCall<'a>>,
    pub offers_tools: bool,
    document: &'a str,
    /// Where the calls begin that may still get results.
    open_batch: usize,
    /// Whether any of them has one, so that a further call starts a new batch.
    is_answering: bool,
    results: usize,
}

/// One entry of a history, with the members that any dialect reads.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub role: Json<'a>,
    pub content: Json<'a>,
    pub kind: Json<'a>,
    pub tool_calls: Json<'a>,
    pub call_id: Json<'a>,
    pub name: Json<'a>,
    pub arguments: Json<'a>,
    pub output: Json<'a>,
}

#[derive(Debug)]
pub struct ToolCall<'a> {
    pub id: Cow<'a, str>,
    /// Empty if the history has only its result.
    pub name: Cow<'a, str>,
    arguments: Json<'a>,
    pub result: Option<ToolResult<'a>>,
    /// The index of the first call that was made together with it.
    pub batch: usize,
    /// How many turns come before it.
    pub after_turns: usize,
}

#[derive(Debug)]
pub struct ToolResult<'a> {
    /// `None` where the client says neither.
    pub is_error: Option<bool>,
    pub texts: Vec<Text<'a>>,
    /// Results may come in another order than their calls.
    pub order: usize,
}

impl<'a> Item<'a> {
    pub const KEYS: [&'static str; 11] = [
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
    ];

    pub fn new(members: [Json<'a>; 11]) -> Self {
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
        ] = members;
        let (call_id, arguments) = (call_id.or(tool_call_id), arguments.or(input).or(action));
        Self { role, content, kind, tool_calls, call_id, name, arguments, output }
    }
}

impl<'a> History<'a> {
    pub(super) fn of(document: &'a str) -> Self {
        Self { document, ..Self::default() }
    }

    /// `content` is a string or a list of blocks.
    pub(super) fn add_message(&mut self, role: Option<Role>, content: Json<'a>) {
        if role.is_some() {
            self.add_turn(role, self.texts(content));
        }
    }

    pub(super) fn add_turn(&mut self, role: Option<Role>, mut texts: Vec<Text<'a>>) {
        texts.retain(|text| !text.escaped().is_empty());
        let Some(role) = role.filter(|_| !texts.is_empty() && self.has_room()) else { return };
        self.turns.push(Turn { role, texts });
        if role == Role::User {
            self.close_batch();
        }
    }

    pub(super) fn add_call(&mut self, id: Json<'a>, name: Json<'a>, arguments: Json<'a>) {
        if self.is_answering {
            self.close_batch();
        }
        if self.has_room() {
            let (id, name) = (id.text().unwrap_or_default(), name.text().unwrap_or_default());
            let (batch, after_turns) = (self.open_batch, self.turns.len());
            self.calls.push(ToolCall { id, name, arguments, result: None, batch, after_turns });
        }
    }

    pub(super) fn add_result(&mut self, id: Json<'a>, is_error: Option<bool>, content: Json<'a>) {
        let result = Some(ToolResult { is_error, texts: self.texts(content), order: self.results });
        (self.results, self.is_answering) = (self.results + 1, true);
        let (id, has_room) = (id.text().unwrap_or_default(), self.has_room());
        let mut batch = self.calls[self.open_batch..].iter_mut().take(MAX_BATCH_LEN);
        if let Some(call) = batch.find(|call| call.id == id && call.result.is_none()) {
            call.result = result;
        } else if has_room && self.open_batch == self.calls.len() {
            // The call is in a stored response that this request goes on from.
            let (name, arguments, batch) = ("".into(), Json::default(), self.calls.len());
            self.calls.push(ToolCall {
                id,
                name,
                arguments,
                result,
                batch,
                after_turns: self.turns.len(),
            });
            self.open_batch = self.calls.len();
        }
    }

    pub(super) fn text(&self, kind: Json<'a>, text: Json<'a>) -> Option<Text<'a>> {
        let is_text = matches!(kind.text().as_deref(), Some("text" | "input_text" | "output_text"));
        Text::new(self.document, text).filter(|_| is_text)
    }

    fn texts(&self, content: Json<'a>) -> Vec<Text<'a>> {
        let mut texts = Vec::from_iter(Text::new(self.document, content));
        content.for_each(["type", "text"], |[kind, text]| texts.extend(self.text(kind, text)));
        texts
    }

    fn close_batch(&mut self) {
        (self.open_batch, self.is_answering) = (self.calls.len(), false);
    }

    fn has_room(&self) -> bool {
        self.turns.len() + self.calls.len() < MAX_ENTRIES
    }
}

impl ToolCall<'_> {
    /// As they stand in the request.
    pub fn raw_arguments(&self) -> &str {
        self.arguments.raw()
    }

    /// Parsed, also where the dialect wraps them in a string. Free-form input stays a string.
    pub fn arguments(&self) -> Value {
        match self.arguments.text() {
            Some(text) => serde_json::from_str(&text).unwrap_or_else(|_| text.into()),
            None => serde_json::from_str(self.arguments.raw()).unwrap_or_default(),
        }
    }
}
