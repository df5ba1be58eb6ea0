//! The tokens for `/admin`, and the cookie that stands for one in a browser.

use std::borrow::Cow;
use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use http::header::COOKIE;
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::secret::{SaltedHash, hash};
use crate::wire::{ErrorReply, bare_key, bearer_token};

const COOKIE_SECONDS: i64 = 12 * 60 * 60;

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

    /// A `Set-Cookie` for whoever shows a token. The cookie is its expiry time, signed by the
    /// token, so it holds for no longer than the token does. It holds only on the gateways whose
    /// store has this `salt`, since a browser sends it to every port of a host.
    pub fn sign_in(&self, shown: &str, salt: &[u8]) -> Option<String> {
        let (token, _) = self.find(shown.trim().as_bytes())?;
        let expiry = (Timestamp::now().as_second() + COOKIE_SECONDS).to_string();
        Some(set_cookie(
            salt,
            &format!("{expiry}.{}", signature(&token, salt, &expiry)?),
            COOKIE_SECONDS,
        ))
    }

    pub fn sign_out(salt: &[u8]) -> String {
        set_cookie(salt, "", 0)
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
        let name = cookie_name(salt);
        let cookies =
            headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|it| *it == b';'));
        let mut values = cookies.filter_map(|it| {
            str::from_utf8(it).ok()?.trim().strip_prefix(&name)?.strip_prefix('=')
        });
        values.find_map(|cookie| self.role_of_cookie(cookie, salt))
    }

    fn role_of_cookie(&self, cookie: &str, salt: &[u8]) -> Option<AdminRole> {
        let (expiry, signed) = cookie.split_once('.')?;
        let is_signed_by = |token: &SaltedHash| {
            signature(token, salt, expiry)
                .is_some_and(|it| it.as_bytes().ct_eq(signed.as_bytes()).into())
        };
        let (_, role) = self.with_roles().find(|(token, _)| is_signed_by(token))?;
        (expiry.parse::<i64>().ok()? > Timestamp::now().as_second()).then_some(role)
    }
}

fn signature(token: &SaltedHash, salt: &[u8], text: &str) -> Option<String> {
    Some(hex::encode(
        Hmac::<Sha256>::new_from_slice(token)
            .ok()?
            .chain_update(salt)
            .chain_update(text)
            .finalize()
            .into_bytes(),
    ))
}

fn cookie_name(salt: &[u8]) -> String {
    format!("steadygate_admin_{}", hex::encode(&hash(salt, b"the name of the cookie")[..4]))
}

/// The cookie's path keeps it off every route that goes upstream.
fn set_cookie(salt: &[u8], value: &str, seconds: i64) -> String {
    let name = cookie_name(salt);
    format!("{name}={value}; Path=/admin; Max-Age={seconds}; HttpOnly; SameSite=Lax")
}

impl fmt::Debug for AdminTokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_holds_until_its_end_and_only_under_its_token() {
        let tokens = |admin: &str| AdminTokens::new([Some(admin.to_owned()), None]);
        let role = |tokens: AdminTokens, expiry: i64, signed_expiry: i64| {
            let cookie = format!(
                "a=b; {}={expiry}.{}",
                cookie_name(b"salt"),
                signature(&hash(&[], b"t"), b"salt", &signed_expiry.to_string()).unwrap()
            );
            tokens.signed_in(&HeaderMap::from_iter([(COOKIE, cookie.parse().unwrap())]), b"salt")
        };
        let past = Timestamp::now().as_second() - 1;
        let future = Timestamp::now().as_second() + 60;
        assert_eq!(role(tokens("t"), future, future), Some(AdminRole::Admin));
        assert_eq!(role(tokens("t"), past, past), None);
        assert_eq!(role(tokens("t"), future, past), None);
        assert_eq!(role(tokens("changed"), future, future), None);
    }
}
