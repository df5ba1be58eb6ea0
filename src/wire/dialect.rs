//! What differs between the APIs: the [`Dialect`] trait, and a file for each API.

pub mod chat;
pub mod messages;
pub mod responses;

use std::fmt::Debug;
use std::ops::Range;

use serde_json::{Value, json};

use super::conversation::{History, HistoryItem};
use super::error::{ErrorReply, UpstreamError};
use super::json::Json;
use super::progress::AnswerProgress;
use super::sse::Event;
use super::usage::UsageReporting;

/// What one event of a stream means.
#[derive(Debug)]
pub enum EventMeaning {
    /// An opening event, a keep-alive, or anything unknown.
    Nothing,
    /// Text, reasoning, part of a tool call, or a finish reason.
    Content,
    /// Content that is one string and nothing else.
    Delta(DeltaPiece),
    /// The start of a tool that the provider runs, and that can change things.
    HostedTool,
    /// Usage, and nothing else that a client could miss.
    OnlyUsage,
    /// The stream's proper last event.
    End,
    /// The last event of a stream whose answer never finished.
    EarlyEnd,
    /// An error; `raised` if the official SDKs turn this very event into an exception.
    Error { error: UpstreamError, raised: bool },
}

/// The string that a delta adds to the answer.
#[derive(Debug, PartialEq, Eq)]
pub struct DeltaPiece {
    /// Where it is in memory, with its quotes.
    addresses: Range<usize>,
    /// Otherwise it is reasoning, or part of a tool call's arguments.
    pub is_text: bool,
}

impl DeltaPiece {
    /// `None` if it was read from a copy, as that of an event with several lines of data is.
    pub fn range_in(&self, frame: &str) -> Option<Range<usize>> {
        let start = self.addresses.start.checked_sub(frame.as_ptr().addr())?;
        Some(start..start + self.addresses.len()).filter(|at| at.end <= frame.len())
    }
}

impl EventMeaning {
    /// The meaning of an event whose content is `len` bytes long. `text` and `others` are the strings
    /// in it that may be all of that.
    fn of_content(len: usize, text: Json<'_>, others: &[Json<'_>]) -> Self {
        let strings = others.iter().map(|it| (*it, false)).chain([(text, true)]);
        let mut strings = strings.filter(|(it, _)| it.text_len() > 0);
        match (strings.next(), strings.next()) {
            (Some((piece, is_text)), None) if piece.text_len() == len => {
                let start = piece.raw().as_ptr().addr();
                Self::Delta(DeltaPiece { addresses: start..start + piece.raw().len(), is_text })
            }
            _ => Self::Content,
        }
    }

    /// The meaning of an event whose data is not a JSON object.
    fn of_unparsed(event: &Event<'_>) -> Self {
        match UpstreamError::from_error_event(event) {
            Some(error) => Self::Error { error, raised: false },
            None if event.data.trim() == "[DONE]" => Self::EarlyEnd,
            None => Self::Nothing,
        }
    }
}

/// One provider's API format: how its requests and answers are read, and its errors written.
pub trait Dialect: UsageReporting + Debug + Sync {
    /// As in an upstream's `dialects` setting.
    fn name(&self) -> &'static str;

    /// Whose API it is, in lower case.
    fn provider(&self) -> &'static str;

    /// The header in which its upstreams expect a key.
    fn key_header(&self) -> &'static str {
        "authorization"
    }

    /// The header without which its upstreams take no request.
    fn version_header(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    /// A list of models, whose entries may have come in any dialect.
    fn model_list(&self, mut models: Vec<Value>) -> Value {
        for model in models.iter_mut().filter(|model| model["type"] == "model") {
            fill_in(model, json!({"object": "model", "created": 0, "owned_by": "unknown"}));
        }
        json!({"object": "list", "data": models, "has_more": false})
    }

    /// The request's member that holds the conversation.
    fn history_key(&self) -> &'static str {
        "messages"
    }

    /// The request's members that limit the tokens of an answer.
    fn output_limit_keys(&self) -> &'static [&'static str];

    /// Whether its history may be a single string, which is a message from the user.
    fn accepts_string_history(&self) -> bool {
        false
    }

    /// Whether `thinking` is this dialect's own setting, which may be added where it is missing.
    fn signs_thinking(&self) -> bool {
        false
    }

    /// Whether a prompt is cached only if the request has a `cache_control`.
    fn caches_only_on_request(&self) -> bool {
        false
    }

    /// Whether its streams announce the start of a tool that the provider runs.
    fn shows_hosted_tools(&self) -> bool {
        true
    }

    /// Adds one entry of a request's conversation to `history`.
    fn read_item<'a>(&self, item: HistoryItem<'a>, history: &mut History<'a>);

    fn read_event(&self, event: &Event<'_>, progress: &mut AnswerProgress) -> EventMeaning;

    /// Reads an answer that is not streamed, and gives the error that it holds, if any.
    fn read_whole(&self, answer: Json<'_>, progress: &mut AnswerProgress) -> Option<UpstreamError>;

    fn error_body(&self, error: &ErrorReply) -> Value {
        error.in_openai_form()
    }

    /// The data of the event that ends a broken stream.
    fn error_data(&self, error: &ErrorReply, _events_before: u64) -> Value {
        let mut data = self.error_body(error);
        data["type"] = "error".into();
        data
    }

    /// The dialect's own event for a failed answer, if that is not `event: error`.
    fn failure_event(&self, _error: &ErrorReply, _events_before: u64) -> Option<String> {
        None
    }

    /// The last event of a stream, if it carries no information and so can be supplied when missing.
    fn closing_event(&self) -> Option<&'static str> {
        None
    }

    /// An event with data that adds nothing to the answer, for use as a heartbeat.
    fn empty_event(&self) -> &'static str;
}

impl PartialEq for dyn Dialect + '_ {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

/// Gives `object` those members of `defaults` that it lacks.
fn fill_in(object: &mut Value, defaults: Value) {
    if let (Value::Object(object), Value::Object(defaults)) = (object, defaults) {
        for (key, value) in defaults {
            object.entry(key).or_insert(value);
        }
    }
}
