//! The ids of tool calls, for which each provider has rules of its own.

use std::collections::HashSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::digest;

/// Marks an id that is another one, with `-` and two hex digits for each unusual byte.
const ENCODED: &str = "sgx_";

const UNUSUAL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');

/// LiteLLM puts Gemini's signature behind this in an id.
const SIGNATURE_MARK: &str = "__thought__";

/// The form that an upstream demands of ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdRule {
    /// Any characters, up to this many.
    AtMost(usize),
    /// Letters, digits, `_` and `-`, as Anthropic demands.
    Plain,
    /// Nine letters or digits, as Mistral demands.
    Nine,
}

/// Gives each call of a history, in order, an id that is unique and fits an upstream's rule.
#[derive(Debug)]
pub struct CallIds {
    rule: IdRule,
    used: HashSet<String>,
}

impl CallIds {
    pub fn new(rule: IdRule) -> Self {
        Self { rule, used: HashSet::new() }
    }

    /// It depends only on the calls before it, so a longer history keeps its earlier ids.
    pub fn next(&mut self, clients: &str) -> String {
        let encoded = clients.strip_prefix(ENCODED).map(|it| it.replace('-', "%"));
        let decoded = encoded.as_deref().map(|it| percent_decode_str(it).decode_utf8_lossy());
        let mut id = without_signature(decoded.as_deref().unwrap_or(clients)).to_owned();

        if !self.rule.allows(&id) || self.used.contains(&id) {
            let hash = digest::stable(&[id.as_bytes(), &self.used.len().to_le_bytes()]);
            id = match self.rule {
                IdRule::Nine => format!("{:09x}", hash >> 28),
                IdRule::AtMost(_) | IdRule::Plain => format!("call_{hash:016x}"),
            };
        }
        self.used.insert(id.clone());
        id
    }
}

impl IdRule {
    fn allows(self, id: &str) -> bool {
        match self {
            Self::AtMost(len) => (1..=len).contains(&id.len()),
            Self::Plain => is_plain(id),
            Self::Nine => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
        }
    }
}

/// An upstream's id in a form that every provider takes, should the client go on without
/// translation. [`CallIds`] turns it back, since Kimi needs its own `functions.Bash:0`.
pub fn for_client(upstreams: &str) -> String {
    let id = without_signature(upstreams);
    if is_plain(id) {
        return id.to_owned();
    }
    format!("{ENCODED}{}", utf8_percent_encode(id, UNUSUAL)).replace('%', "-")
}

pub fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it))
}

fn without_signature(id: &str) -> &str {
    id.split_once(SIGNATURE_MARK).map_or(id, |(id, _)| id)
}
