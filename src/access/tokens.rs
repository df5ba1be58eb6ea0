//! The tokens for `/admin`.

use std::borrow::Cow;
use std::fmt;

use http::{HeaderMap, StatusCode};
use percent_encoding::percent_decode_str;
use subtle::ConstantTimeEq;

use super::cookie::{self, SignInCookie};
use super::secret::{SaltedHash, hash};
use crate::wire::{ErrorReply, bare_key, bearer_token};

/// The hashes of the admin token and the read-only token, where they are set.
#[derive(Clone, Copy)]
pub struct AdminTokens {
    admin: Option<SaltedHash>,
    read: Option<SaltedHash>,
}

/// What a token allows under `/admin`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdminRole {
    Admin,
    Reader,
}

impl AdminTokens {
    pub fn new([admin, read]: [Option<String>; 2]) -> Self {
        let digest = |token: String| hash(&[], token.as_bytes());
        Self { admin: admin.map(digest), read: read.map(digest) }
    }

    pub fn are_set(&self) -> bool {
        self.with_roles().next().is_some()
    }

    /// A `Set-Cookie` for whoever shows a token.
    pub fn sign_in(&self, shown: &str, salt: &[u8]) -> Option<String> {
        let (token, _) = self.find(shown.trim().as_bytes())?;
        cookie::sign_in(&token, None, salt)
    }

    pub(super) fn admit(
        &self,
        headers: &HeaderMap,
        only_reads: bool,
        salt: &[u8],
    ) -> Result<AdminRole, ErrorReply> {
        let role = match bearer_token(headers) {
            Some(shown) => self.find(shown).map(|(_, role)| role),
            None => self.signed_in(headers, salt),
        };

        match role {
            Some(AdminRole::Reader) if !only_reads => {
                let message = "the read token changes nothing. Send STEADYGATE_ADMIN_TOKEN.";
                Err(ErrorReply::new(StatusCode::FORBIDDEN, "read_only_token", message))
            }
            Some(role) => Ok(role),
            None => {
                let message =
                    "send STEADYGATE_ADMIN_TOKEN or STEADYGATE_READ_TOKEN as a Bearer token.";
                Err(ErrorReply::new(StatusCode::UNAUTHORIZED, "admin_token_required", message))
            }
        }
    }

    /// Refuses a call that would carry an admin token upstream.
    pub(super) fn keep_from_upstream(
        &self,
        headers: &HeaderMap,
        query: Option<&str>,
    ) -> Result<(), ErrorReply> {
        let is_token = |shown: &[u8]| self.find(shown).is_some();
        let is_in_query = |query: &str| {
            let mut values =
                query.split('&').map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
            values.any(|value| is_token(&Cow::from(percent_decode_str(value))))
        };

        if self.are_set()
            && (headers.values().map(bare_key).any(is_token) || query.is_some_and(is_in_query))
        {
            let message = "an admin token never goes upstream. Give the agent a gateway key, or the upstream's.";
            return Err(ErrorReply::new(StatusCode::UNAUTHORIZED, "admin_token_misused", message));
        }
        Ok(())
    }

    fn with_roles(&self) -> impl Iterator<Item = (SaltedHash, AdminRole)> {
        let admin = self.admin.map(|token| (token, AdminRole::Admin));
        let read = self.read.map(|token| (token, AdminRole::Reader));
        admin.into_iter().chain(read)
    }

    fn find(&self, shown: &[u8]) -> Option<(SaltedHash, AdminRole)> {
        self.with_roles().find(|(token, _)| token.ct_eq(&hash(&[], shown)).into())
    }

    fn signed_in(&self, headers: &HeaderMap, salt: &[u8]) -> Option<AdminRole> {
        SignInCookie::all_in(headers, salt).find_map(|cookie| {
            let (_, role) =
                self.with_roles().find(|(token, _)| cookie.is_signed_by(token, salt))?;
            Some(role)
        })
    }
}

impl fmt::Debug for AdminTokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}
