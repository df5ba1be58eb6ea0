//! The secret of a gateway key. It has a prefix of its own, so that even a mistyped one is kept
//! from the upstream.

use std::io;

use http::{HeaderMap, HeaderName, StatusCode};
use memchr::memmem;
use sha2::{Digest, Sha256};

use crate::wire::ErrorReply;

pub const PREFIX: &str = "sk-steady-";

/// The SHA-256 of a salt and a secret.
pub type SaltedHash = [u8; 32];

/// Makes a secret of 192 random bits, so a fast hash protects it as well as a slow one would.
pub fn generate() -> io::Result<String> {
    let mut random = [0; 24];
    getrandom::fill(&mut random).map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(format!("{PREFIX}{}", hex::encode(random)))
}

pub fn hash(salt: &[u8], secret: &[u8]) -> SaltedHash {
    Sha256::new().chain_update(salt).chain_update(secret).finalize().into()
}

/// Whether `credential` has the prefix of a gateway key.
pub fn is_gateway_key(credential: &[u8]) -> bool {
    credential.starts_with(PREFIX.as_bytes())
}

/// Quotes a key's name for an error, unless it is a secret that was pasted in its place.
pub fn quote_unless_secret(name: &str) -> String {
    if is_gateway_key(name.as_bytes()) {
        "like that secret".to_owned()
    } else {
        format!("{name:?}")
    }
}

/// Removes every header that holds a gateway key.
pub(super) fn remove_from(headers: &mut HeaderMap) {
    let holders = headers
        .iter()
        .filter(|(_, value)| memmem::find(value.as_bytes(), PREFIX.as_bytes()).is_some());
    for name in holders.map(|(name, _)| name.clone()).collect::<Vec<HeaderName>>() {
        headers.remove(name);
    }
}

/// Refuses a gateway key in the query, which goes upstream as it is.
pub(super) fn refuse_in_query(query: Option<&str>) -> Result<(), ErrorReply> {
    if query.is_some_and(|query| query.contains(PREFIX)) {
        let message = "a gateway key belongs in a header, and not in the URL.";
        return Err(ErrorReply::new(StatusCode::UNAUTHORIZED, "key_misused", message));
    }
    Ok(())
}
