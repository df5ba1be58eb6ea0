//! Who is calling, and what they may reach.

mod credentials;
mod local;
mod settings;

use std::net::SocketAddr;

use http::{HeaderMap, StatusCode};
pub use settings::AccessSettings;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::wire::ErrorReply;

/// Keys that only their maker should ever see.
const MAKERS_KEY_PREFIXES: [&str; 4] = ["sk-ant-", "sk-proj-", "sk-svcacct-", "sk-admin-"];

type Hash = [u8; 32];

#[derive(Debug)]
pub struct Access {
    is_loopback: bool,
    salt: Vec<u8>,
    admin_tokens: Vec<Hash>,
}

#[derive(Debug)]
pub struct Caller {
    /// Whose sessions these are.
    pub owner: String,
    /// Salted; the same whichever header carried the credential.
    pub credential_hash: Hash,
    pub has_makers_key: bool,
}

impl Access {
    pub fn new(listener: SocketAddr, salt: &[u8], admin_tokens: &[String]) -> Self {
        let admin_tokens = admin_tokens.iter().map(|token| hash(salt, token.as_bytes())).collect();
        Self {
            is_loopback: listener.ip().to_canonical().is_loopback(),
            salt: salt.to_vec(),
            admin_tokens,
        }
    }

    /// Identifies the sender of a call that will go upstream. Where it `may_spend_our_key`, the
    /// credential that it shows proves nothing: any web page can make one up.
    pub fn authenticate(
        &self,
        headers: &HeaderMap,
        may_spend_our_key: bool,
    ) -> Result<Caller, ErrorReply> {
        if credentials::all(headers).any(|credential| self.is_admin_token(credential)) {
            let message = "an admin token never goes upstream. Give the agent the upstream's key.";
            return Err(ErrorReply::new(StatusCode::UNAUTHORIZED, "admin_token_misused", message));
        }
        let credential = credentials::all(headers).next();
        if self.is_loopback && may_spend_our_key {
            local::require(
                headers,
                "It could spend an upstream's key, so send it straight from this machine.",
            )?;
        } else if self.is_loopback && credential.is_none() {
            local::require(headers, "Send a key with it, or send it straight from this machine.")?;
        } else if may_spend_our_key {
            local::refuse_pages(headers)?;
        }
        let credential_hash = hash(&self.salt, credential.unwrap_or_default());
        let owner = match credential {
            _ if self.is_loopback => "local".to_owned(),
            Some(_) => format!("credential-{}", hex::encode(&credential_hash[..8])),
            None => "anonymous".to_owned(),
        };
        let has_makers_key = credentials::all(headers).any(|credential| {
            MAKERS_KEY_PREFIXES.iter().any(|prefix| credential.starts_with(prefix.as_bytes()))
        });
        Ok(Caller { owner, credential_hash, has_makers_key })
    }

    /// The rule for `/admin`: a token if one is set, and otherwise this machine alone.
    pub fn admit_admin(&self, headers: &HeaderMap) -> Result<(), ErrorReply> {
        if !self.admin_tokens.is_empty() {
            let message = "send STEADYGATE_ADMIN_TOKEN or STEADYGATE_READ_TOKEN as a Bearer token.";
            match credentials::bearer(headers) {
                Some(token) if self.is_admin_token(token) => Ok(()),
                _ => {
                    Err(ErrorReply::new(StatusCode::UNAUTHORIZED, "admin_token_required", message))
                }
            }
        } else if self.is_loopback {
            local::require(headers, "Set STEADYGATE_ADMIN_TOKEN to reach it from elsewhere.")
        } else {
            let message = "the listener is not on loopback, so /admin is closed until \
                STEADYGATE_ADMIN_TOKEN is set.";
            Err(ErrorReply::new(StatusCode::FORBIDDEN, "admin_disabled", message))
        }
    }

    fn is_admin_token(&self, credential: &[u8]) -> bool {
        self.admin_tokens.iter().any(|token| token.ct_eq(&hash(&self.salt, credential)).into())
    }
}

fn hash(salt: &[u8], secret: &[u8]) -> Hash {
    Sha256::new().chain_update(salt).chain_update(secret).finalize().into()
}
