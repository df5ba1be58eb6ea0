//! A client's request: read once without a copy, and sent upstream with byte edits.

mod members;
mod model_choice;
mod payload;
mod preamble;
mod requested_usage;

use members::RequestMembers;
pub use model_choice::{MAX_MODEL_LEN, ModelChoices, can_choose_model, may_list_models};
pub use payload::{Payload, PayloadVariant};
pub use preamble::is_billing_line;
pub use requested_usage::RequestedUsage;
use serde::de::IgnoredAny;

use super::conversation::{History, HistoryItem};
use super::json::{self, Json};
use super::route::Endpoint;
use crate::text::start_of;

/// Far deeper than any tool's schema, and short of what overflows an upstream's stack.
const MAX_DEPTH: usize = 512;

/// A parsed request body, which borrows from its bytes.
#[derive(Debug)]
pub struct Request<'a> {
    pub endpoint: &'static Endpoint,
    /// Empty if the request names none.
    pub model: String,
    has_other_model_in_body: bool,
    pub streamed: bool,
    pub history: History<'a>,
    document: &'a str,
    members: RequestMembers<'a>,
}

/// Why a request body cannot be read. It says where the body is wrong, and never quotes it.
#[derive(Debug, thiserror::Error)]
pub enum MalformedBody {
    #[error("it is not UTF-8 after byte {0}")]
    Encoding(usize),
    #[error("it is not an object")]
    NoObject,
    #[error("{0}")]
    Syntax(serde_json::Error),
    #[error("it nests deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
}

impl<'a> Request<'a> {
    pub fn parse(endpoint: &'static Endpoint, body: &'a [u8]) -> Result<Self, MalformedBody> {
        let document = simdutf8::compat::from_utf8(body)
            .map_err(|error| MalformedBody::Encoding(error.valid_up_to()))?;

        let dialect = endpoint.dialect;
        let mut history = History::of(document);
        let list = (dialect.history_key(), HistoryItem::KEYS);
        let read_item = |members| dialect.read_item(HistoryItem::new(members), &mut history);
        let scanned =
            json::read_object_and_list(document, MAX_DEPTH, RequestMembers::KEYS, list, read_item);
        if scanned.depth > MAX_DEPTH {
            return Err(MalformedBody::TooDeep);
        }
        let members =
            RequestMembers::new(scanned.members.ok_or_else(|| MalformedBody::of(document))?);

        // A history of another shape is the upstream's to judge, unless it is one plain string.
        if scanned.non_array.is_string() && dialect.accepts_string_history() {
            history.add_message(Json::unchecked(r#""user""#), scanned.non_array);
        }
        history.offers_tools |= members.tools.raw().contains('{');
        history.has_stored_start = !members.previous_response_id.is_null_or_absent()
            || !members.conversation.is_null_or_absent();

        let model = members.model.text_start(MAX_MODEL_LEN).unwrap_or_default().into_owned();
        Ok(Self {
            endpoint,
            model,
            has_other_model_in_body: false,
            streamed: members.stream.is_true(),
            history,
            document,
            members,
        })
    }

    /// The stored answer that this request goes on from.
    pub fn previous_response_id(&self) -> Option<String> {
        let id = self.members.previous_response_id;
        (!id.is_null_or_absent()).then(|| id.name().unwrap_or_default().into_owned())
    }

    /// What rules out sending this request with a shared key, if anything: its answer could not be
    /// fetched, it would reach what others have stored, or the upstream could read it differently.
    pub fn unfit_for_shared_key(&self) -> Option<&'static str> {
        if self.is_background() {
            Some("`background`")
        } else if !self.members.conversation.is_null_or_absent() {
            Some("`conversation`")
        } else {
            (!json::has_distinct_keys(self.document)).then_some("a repeated top-level key")
        }
    }

    /// Whether its answer is made after the call has returned, and fetched later.
    fn is_background(&self) -> bool {
        !matches!(self.members.background.raw(), "" | "null" | "false")
    }

    /// For a route that names the model in its path.
    pub fn set_model(&mut self, model: &str) {
        self.has_other_model_in_body = !self.model.is_empty() && self.model != model;
        start_of(model, MAX_MODEL_LEN).clone_into(&mut self.model);
    }

    /// Whether it lets a router choose another model than [`Self::model`].
    pub fn names_other_models(&self) -> bool {
        let lists = [self.members.models, self.members.fallbacks];
        self.has_other_model_in_body
            || may_list_models(&self.model)
            || lists.iter().any(|list| !list.is_null_or_absent())
    }

    /// The name or id at `path`, which may lead through a string that itself holds JSON.
    pub fn text_at(&self, path: &[&str]) -> Option<String> {
        fn descend(value: Json<'_>, path: &[&str]) -> Option<String> {
            match (path, value.name()) {
                ([], text) => text.map(Into::into),
                (_, Some(text)) => descend(Json::parse(&text).filter(|it| it.is_object())?, path),
                ([key, rest @ ..], None) => descend(value.get(key), rest),
            }
        }

        let (key, rest) = path.split_first()?;
        descend(self.members.get(key), rest)
    }

    /// How many alternative answers it asks for.
    fn choices(&self) -> u32 {
        self.members.n.count().unwrap_or(1)
    }
}

impl MalformedBody {
    fn of(document: &str) -> Self {
        // The nesting of an array has not been checked, and `serde_json` would keep a byte for each level.
        if document.trim_start().starts_with('[') {
            return Self::NoObject;
        }
        serde_json::from_str::<IgnoredAny>(document).map_or_else(Self::Syntax, |_| Self::NoObject)
    }
}

#[cfg(test)]
mod tests;
