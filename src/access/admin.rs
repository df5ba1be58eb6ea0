//! Who may use `/admin`: the operator, by a token or from this machine, and the holders of keys.

use http::header::AUTHORIZATION;
use http::{HeaderMap, StatusCode};

use super::cookie::{self, SignInCookie};
use super::local::{self, refuse_other_sites};
use super::tokens::AdminRole;
use super::{Access, credentials, key_required, secret};
use crate::ledger::Key;
use crate::wire::ErrorReply;

impl Access {
    /// The key of whoever asks about their own spend, by a header or by the dashboard's cookie.
    pub async fn key_holder(&self, headers: &HeaderMap) -> Result<Key, ErrorReply> {
        let secret = match (credentials::gateway_key(headers), self.key_cookie(headers)) {
            (Some(shown), _) => self.keyring.check(shown).await?,
            (None, Some(cookie)) => self.keyring.check_cookie(&cookie).await?,
            (None, None) => return Err(key_required()),
        };
        Ok(secret.key.clone())
    }

    /// Whether it comes from a browser that has signed in with a gateway key, or claims to.
    pub fn is_signed_in_with_key(&self, headers: &HeaderMap) -> bool {
        !headers.contains_key(AUTHORIZATION) && self.key_cookie(headers).is_some()
    }

    /// Whether it has signed in with a key that no longer works.
    pub async fn has_dead_key_cookie(&self, headers: &HeaderMap) -> bool {
        self.is_signed_in_with_key(headers) && self.key_holder(headers).await.is_err()
    }

    /// A `Set-Cookie` for whoever shows a working gateway key.
    pub async fn sign_in_with_key(&self, shown: &str) -> Option<String> {
        let shown = Some(shown.trim().as_bytes()).filter(|it| secret::is_gateway_key(it))?;
        let secret = self.keyring.check(shown).await.ok()?;
        cookie::sign_in(&secret.hash, Some(&secret.key.name), &self.ledger.salt())
    }

    fn key_cookie<'h>(&self, headers: &'h HeaderMap) -> Option<SignInCookie<'h>> {
        SignInCookie::all_in(headers, &self.ledger.salt()).find(|cookie| cookie.key.is_some())
    }

    /// The rule for `/admin`: a token if one is set, and otherwise this machine alone.
    pub fn admit_admin(
        &self,
        headers: &HeaderMap,
        only_reads: bool,
    ) -> Result<AdminRole, ErrorReply> {
        if self.tokens.are_set() {
            if !only_reads {
                refuse_other_sites(headers)?;
            }
            self.tokens.admit(headers, only_reads, &self.ledger.salt())
        } else if self.is_loopback {
            local::require(headers, "Set STEADYGATE_ADMIN_TOKEN to reach it from elsewhere.")
                .map(|()| AdminRole::Admin)
        } else {
            let message = "the listener is not on loopback, so /admin is closed until \
                STEADYGATE_ADMIN_TOKEN is set.";
            Err(ErrorReply::new(StatusCode::FORBIDDEN, "admin_disabled", message))
        }
    }
}
