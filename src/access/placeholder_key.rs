//! The keys that `run` makes for its agent. They are never stored, and end with the run.

use std::{fmt, io};

use http::{HeaderMap, HeaderValue, StatusCode};
use subtle::ConstantTimeEq;

use super::secret;
use crate::wire::{ErrorReply, bare_key, key_value};

/// A temporary key that the agent of a `run` sends in place of its own credential, since an agent
/// can be given only one.
#[derive(Clone)]
pub struct PlaceholderKey {
    pub secret: String,
    /// The agent's own credential, which goes to an upstream that has no key configured.
    original: Option<String>,
}

impl PlaceholderKey {
    pub fn new(original: Option<String>) -> io::Result<Self> {
        Ok(Self { secret: secret::generate()?, original })
    }
}

/// Replaces each placeholder in `headers` with its original. Fails if there is none, unless the
/// request's URL has shown the run's token.
pub fn exchange(
    headers: &mut HeaderMap,
    placeholders: &[PlaceholderKey],
    has_run_token: bool,
) -> Result<(), ErrorReply> {
    let find = |value: &HeaderValue| {
        placeholders.iter().find(|it| it.secret.as_bytes().ct_eq(bare_key(value)).into())
    };
    let shown: Vec<_> =
        headers.iter().filter_map(|(name, value)| Some((name.clone(), find(value)?))).collect();
    if shown.is_empty() && !has_run_token {
        let message = "this gateway serves one agent, which must send the key that `steadygate run` put in its environment.";
        return Err(ErrorReply::new(StatusCode::UNAUTHORIZED, "key_required", message));
    }

    for (name, placeholder) in shown {
        let original = placeholder.original.as_ref().and_then(|key| key_value(&name, key));
        headers.remove(&name);
        headers.extend(original.map(|original| (name, original)));
    }
    Ok(())
}

impl fmt::Debug for PlaceholderKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}
