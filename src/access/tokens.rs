//! The tokens for `/admin`.

use std::fmt;

use http::{HeaderMap, StatusCode};
use subtle::ConstantTimeEq;

use super::credentials;
use super::secret::{Hash, hash};
use crate::wire::ErrorReply;

#[derive(Clone, Copy)]
pub struct Tokens {
    admin: Option<Hash>,
    read: Option<Hash>,
}

impl Tokens {
    pub fn new([admin, read]: [Option<String>; 2]) -> Self {
        let digest = |token: String| hash(&[], token.as_bytes());
        Self { admin: admin.map(digest), read: read.map(digest) }
    }

    pub(super) fn are_set(&self) -> bool {
        self.admin.is_some() || self.read.is_some()
    }

    pub(super) fn admit(&self, headers: &HeaderMap, only_reads: bool) -> Result<(), ErrorReply> {
        let shown = credentials::bearer(headers).unwrap_or_default();
        match (is(self.admin, shown), is(self.read, shown)) {
            (true, _) => Ok(()),
            (false, true) if only_reads => Ok(()),
            (false, true) => {
                let message = "the read token changes nothing. Send STEADYGATE_ADMIN_TOKEN.";
                Err(ErrorReply::new(StatusCode::FORBIDDEN, "read_only_token", message))
            }
            (false, false) => {
                let message =
                    "send STEADYGATE_ADMIN_TOKEN or STEADYGATE_READ_TOKEN as a Bearer token.";
                Err(ErrorReply::new(StatusCode::UNAUTHORIZED, "admin_token_required", message))
            }
        }
    }

    pub(super) fn keep_from_upstream(&self, headers: &HeaderMap) -> Result<(), ErrorReply> {
        if credentials::all(headers).any(|shown| is(self.admin, shown) || is(self.read, shown)) {
            let message = "an admin token never goes upstream. Give the agent a gateway key, or the upstream's.";
            return Err(ErrorReply::new(StatusCode::UNAUTHORIZED, "admin_token_misused", message));
        }
        Ok(())
    }
}

fn is(token: Option<Hash>, shown: &[u8]) -> bool {
    token.is_some_and(|token| token.ct_eq(&hash(&[], shown)).into())
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}
