//! Reads a request body once, without copying it.

use memchr::memmem;
use serde_json::error::Category;

use super::endpoint::Endpoint;
use super::json::{self, Json};
use super::turn::{Role, Turn};
use super::usage::estimate_tokens;

/// More turns than any context window holds; the rest go unread, which bounds the view's memory.
const MAX_TURNS: usize = 50_000;

/// What an image or file counts for in an estimate, in place of its base64 text.
const TOKENS_PER_ATTACHMENT: u64 = 1500;

#[derive(Debug)]
pub struct Request<'a> {
    pub endpoint: &'static Endpoint,
    /// Empty if the request names none.
    pub model: String,
    pub streamed: bool,
    pub turns: Vec<Turn<'a>>,
    pub(super) document: &'a str,
    pub(super) stream_options: Json<'a>,
    pub(super) thinking: Json<'a>,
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
}

impl<'a> Request<'a> {
    pub fn parse(endpoint: &'static Endpoint, body: &'a [u8]) -> Result<Self, Malformed> {
        let document =
            str::from_utf8(body).map_err(|error| Malformed::Encoding(error.valid_up_to()))?;
        let mut turns = Vec::new();
        let keys = ["model", "stream", "stream_options", "thinking"];
        let history = endpoint.dialect.history_key();
        let item_keys = ["role", "content"];
        let head = json::read_object_and_list(document, keys, (history, item_keys), |item| {
            let [role, content] = item;
            if let Some(role) = Role::read(role).filter(|_| turns.len() < MAX_TURNS) {
                turns.extend(Turn::read(document, role, content));
            }
        });
        // A history of another shape is the upstream's to judge, unless it is one plain string.
        let [model, stream, stream_options, thinking] = head.or_else(|_| {
            let [lone] = json::read_object(document, [history])?;
            if lone.is_string() && endpoint.dialect.takes_lone_prompt() {
                turns.extend(Turn::read(document, Role::User, lone));
            }
            json::read_object(document, keys)
        })?;
        Ok(Self {
            endpoint,
            model: model.text().unwrap_or_default().into_owned(),
            streamed: stream.is_true(),
            turns,
            document,
            stream_options,
            thinking,
        })
    }

    /// A guess at the prompt's size, for calls whose usage never arrives.
    pub fn estimated_input_tokens(&self) -> u64 {
        let body = self.document.as_bytes();
        let (mut text_len, mut attachments) = (body.len(), 0);
        for lead in [&b";base64,"[..], b"\"data\":"] {
            for at in memmem::find_iter(body, lead) {
                let encoded = body[at + lead.len()..]
                    .iter()
                    .skip_while(|byte| b" \"".contains(byte))
                    .take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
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

impl From<serde_json::Error> for Malformed {
    fn from(error: serde_json::Error) -> Self {
        // Only a data error would quote the body.
        if error.classify() == Category::Data { Self::NoObject } else { Self::Syntax(error) }
    }
}

#[cfg(test)]
mod tests;
