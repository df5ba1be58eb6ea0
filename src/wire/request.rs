//! Reads a request body once, without copying it.

mod members;

use members::Members;
use memchr::memmem;
use serde::de::IgnoredAny;

use super::endpoint::Endpoint;
use super::history::{History, Item};
use super::json::{self, Json};
use super::turn::Role;
use super::usage::estimate_tokens;

/// What an image or file counts for in an estimate, in place of its base64 text.
const TOKENS_PER_ATTACHMENT: u64 = 1500;

/// Far deeper than any tool's schema, and short of what overflows an upstream's stack.
const MAX_DEPTH: usize = 512;

const MAX_MODEL_LEN: usize = 256;

#[derive(Debug)]
pub struct Request<'a> {
    pub endpoint: &'static Endpoint,
    /// Empty if the request names none.
    pub model: String,
    pub streamed: bool,
    pub history: History<'a>,
    pub(super) document: &'a str,
    pub(super) members: Members<'a>,
}

/// How much a request asks for, as far as that is known before its answer.
#[derive(Clone, Debug)]
pub struct Demand {
    /// A guess.
    pub input_tokens: u64,
    /// For each answer. `None`: the model's own limit.
    pub output_limit: Option<u32>,
    /// Zero where nothing is generated.
    pub answers: u32,
    pub service_tier: Option<String>,
}

/// Says where a body is wrong, and never quotes it.
#[derive(Debug, thiserror::Error)]
pub enum Malformed {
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
    pub fn parse(endpoint: &'static Endpoint, body: &'a [u8]) -> Result<Self, Malformed> {
        let document = simdutf8::compat::from_utf8(body)
            .map_err(|error| Malformed::Encoding(error.valid_up_to()))?;
        let (mut history, dialect) = (History::of(document), endpoint.dialect);
        let list = (dialect.history_key(), Item::KEYS);
        let outline =
            json::read_object_and_list(document, MAX_DEPTH, Members::KEYS, list, |members| {
                dialect.read_item(Item::new(members), &mut history);
            });
        if outline.depth > MAX_DEPTH {
            return Err(Malformed::TooDeep);
        }
        let members = Members::new(outline.members.ok_or_else(|| Malformed::of(document))?);
        // A history of another shape is the upstream's to judge, unless it is one plain string.
        if outline.in_lists_place.is_string() && dialect.takes_lone_prompt() {
            history.add_message(Some(Role::User), outline.in_lists_place);
        }
        history.offers_tools |= members.tools.raw().contains('{');
        let model = members.model.text_start(MAX_MODEL_LEN).unwrap_or_default().into_owned();
        Ok(Self { endpoint, model, streamed: members.stream.is_true(), history, document, members })
    }

    /// The stored answer that this request goes on from.
    pub fn previous_response_id(&self) -> Option<String> {
        let id = self.members.previous_response_id;
        (!id.is_null_or_absent()).then(|| id.name().unwrap_or_default().into_owned())
    }

    /// What makes this request unfit for a key that many share: it would run unmetered, reach what
    /// others have stored, or mean something else to the upstream than it does to us.
    pub fn unfit_for_shared_key(&self) -> Option<&'static str> {
        let background = self.members.background;
        if !background.is_null_or_absent() && background.raw() != "false" {
            Some("`background`")
        } else if !self.members.conversation.is_null_or_absent() {
            Some("`conversation`")
        } else {
            (!json::has_distinct_keys(self.document)).then_some("a repeated top-level key")
        }
    }

    /// Whether it lets a router choose another model than [`Self::model`].
    pub fn names_other_models(&self) -> bool {
        let lists = [self.members.models, self.members.fallbacks];
        self.model.contains(',') || lists.iter().any(|list| !list.is_null_or_absent())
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

    pub fn demand(&self) -> Demand {
        let limits = self.endpoint.dialect.output_limit_keys().iter();
        let limits = limits.filter_map(|key| self.members.get(key).count());
        Demand {
            input_tokens: self.estimated_input_tokens(),
            // Some servers take 0 for no limit.
            output_limit: limits.max().filter(|limit| *limit > 0),
            answers: if self.endpoint.generates { self.choices().max(1) } else { 0 },
            service_tier: self
                .text_at(&["service_tier"])
                .filter(|tier| tier.len() <= MAX_MODEL_LEN),
        }
    }

    /// How many alternative answers it asks for.
    pub(super) fn choices(&self) -> u32 {
        self.members.n.count().unwrap_or(1)
    }

    pub(super) fn estimated_input_tokens(&self) -> u64 {
        let body = self.document.as_bytes();
        let (mut text_len, mut attachments) = (body.len(), 0);
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        // An attachment is longer than two strides, so one of these samples falls in it.
        let may_have_any = body.chunks(2048).any(|stride| stride.iter().take(64).all(is_base64));
        for lead in [&b";base64,"[..], b"\"data\":"].into_iter().filter(|_| may_have_any) {
            for at in memmem::find_iter(body, lead) {
                let encoded = body[at + lead.len()..]
                    .iter()
                    .skip_while(|byte| b" \"".contains(byte))
                    .take_while(|byte| is_base64(byte))
                    .count();
                if estimate_tokens(encoded) > TOKENS_PER_ATTACHMENT {
                    text_len = text_len.saturating_sub(encoded);
                    attachments += 1;
                }
            }
        }
        estimate_tokens(text_len) + attachments * TOKENS_PER_ATTACHMENT
    }
}

impl Malformed {
    fn of(document: &str) -> Self {
        // Its nesting has met no limit, and `serde_json` would keep a byte for each level.
        if document.trim_start().starts_with('[') {
            return Self::NoObject;
        }
        serde_json::from_str::<IgnoredAny>(document).map_or_else(Self::Syntax, |_| Self::NoObject)
    }
}

#[cfg(test)]
mod tests;
