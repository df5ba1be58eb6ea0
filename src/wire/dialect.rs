//! What differs between the APIs.

use std::fmt::Debug;

use bytes::Bytes;
use serde_json::Value;

use super::answer::Progress;
use super::error::{ErrorReply, Reported};
use super::json::Json;
use super::sse::Event;

/// What one event of a stream means.
#[derive(Debug)]
pub enum Meaning {
    /// An opening event, a keep-alive, or anything unknown.
    Nothing,
    /// Text, reasoning, part of a tool call, or the word that there will be none.
    Content,
    /// Usage, and nothing else that a client could miss.
    OnlyUsage,
    /// The stream's proper last event.
    End,
    /// The last event of a stream whose answer never finished.
    EarlyEnd,
    /// An error; `raised` if the official SDKs turn this very event into an exception.
    Error { error: Reported, raised: bool },
}

pub trait Dialect: Debug + Sync {
    /// The request's member that holds the conversation.
    fn history_key(&self) -> &'static str {
        "messages"
    }

    /// Whether that member may be a single string from the user.
    fn takes_lone_prompt(&self) -> bool {
        false
    }

    /// Whether a stream carries usage only under `stream_options.include_usage`.
    fn streams_usage_on_request(&self) -> bool {
        false
    }

    /// Whether `thinking` is this dialect's own setting, which may be added where it is missing.
    fn signs_thinking(&self) -> bool {
        false
    }

    fn read_event(&self, event: &Event<'_>, progress: &mut Progress) -> Meaning;

    /// Reads an answer that is not streamed, and gives the error that it holds, if any.
    fn read_whole(&self, answer: Json<'_>, progress: &mut Progress) -> Option<Reported>;

    fn error_body(&self, error: &ErrorReply) -> Value {
        error.in_openai_form()
    }

    /// The data of the event that ends a broken stream.
    fn error_data(&self, error: &ErrorReply, _events_before: u64) -> Value {
        let mut data = self.error_body(error);
        data["type"] = "error".into();
        data
    }

    /// `event: error` with a nested `error` object is the one form that every official SDK raises.
    fn error_event(&self, error: &ErrorReply, events_before: u64) -> Bytes {
        format!("event: error\ndata: {}\n\n", self.error_data(error, events_before)).into()
    }
}
