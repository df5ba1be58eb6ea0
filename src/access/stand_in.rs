//! The keys that `run` makes for its agent. They are never stored, and end with the run.

use std::{fmt, io};

use http::{HeaderMap, HeaderValue, StatusCode};
use subtle::ConstantTimeEq;

use super::{credentials, secret};
use crate::wire::{ErrorReply, key_value};

/// It takes the place of the agent's own credential, since an agent can be given only one.
#[derive(Clone)]
pub struct PlaceholderKey {
    pub secret: String,
    /// What a keyless upstream gets for it.
    original: Option<String>,
}

impl PlaceholderKey {
    pub fn new(original: Option<String>) -> io::Result<Self> {
        Ok(Self { secret: secret::generate()?, original })
    }
}

/// Puts the originals back. Fails unless there was a stand-in.
pub fn exchange(headers: &mut HeaderMap, stand_ins: &[PlaceholderKey]) -> Result<(), ErrorReply> {
    let find = |value: &HeaderValue| {
        stand_ins.iter().find(|it| it.secret.as_bytes().ct_eq(credentials::bare(value)).into())
    };
    let shown: Vec<_> =
        headers.iter().filter_map(|(name, value)| Some((name.clone(), find(value)?))).collect();
    if shown.is_empty() {
        let message = "this gateway serves one agent, which must send the key that `steadygate run` put in its environment.";
        return Err(ErrorReply::new(StatusCode::UNAUTHORIZED, "key_required", message));
    }
    for (name, stand_in) in shown {
        let original = stand_in.original.as_ref().and_then(|key| key_value(&name, key));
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
