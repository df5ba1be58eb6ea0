//! Who is calling, and what they may reach.

mod admin;
mod cookie;
mod credentials;
mod keyring;
mod local;
mod origins;
mod placeholder_key;
pub mod secret;
mod settings;
mod tokens;

use std::net::SocketAddr;
use std::sync::Arc;

pub use cookie::sign_out;
use http::header::ORIGIN;
use http::{HeaderMap, StatusCode};
use keyring::Keyring;
pub use local::refuse_other_sites;
use origins::WebOrigins;
pub use placeholder_key::{PlaceholderKey, exchange as exchange_placeholders};
use secret::{SaltedHash, hash};
pub use settings::AccessSettings;
pub use tokens::{AdminRole, AdminTokens};

use crate::ledger::{Key, Ledger, Secret, owner};
use crate::wire::{ErrorReply, maker_of_key};

/// The callers that a listener serves.
#[derive(Debug)]
pub enum Audience {
    /// Anyone, since each brings the credential that is forwarded.
    Forwarding,
    /// Anyone, at the cost of the upstreams' own keys.
    Anonymous,
    KeyHolders,
    /// The agent of one `run`. It must show one of these, if there are any.
    Agent(Vec<PlaceholderKey>),
}

/// Authenticates the requests of one listener.
#[derive(Debug)]
pub struct Access {
    is_loopback: bool,
    audience: Audience,
    ledger: Ledger,
    pub tokens: AdminTokens,
    pub origins: WebOrigins,
    keyring: Arc<Keyring>,
}

/// The authenticated sender of a call.
#[derive(Debug)]
pub struct Caller {
    /// Whose sessions these are.
    pub owner: String,
    /// Salted; the same whichever header carried the credential.
    pub credential_hash: SaltedHash,
    pub has_provider_key: bool,
    /// Under `run`: the index of the extra base URL that the call is meant for. An agent's own settings
    /// may name several providers beside its main one.
    pub extra_base: Option<usize>,
    secret: Option<Arc<Secret>>,
}

impl Caller {
    pub fn key(&self) -> Option<&Key> {
        self.secret.as_ref().map(|secret| &secret.key)
    }
}

impl Access {
    /// Admits only key holders, until it is given another audience.
    pub fn new(listener: SocketAddr, tokens: AdminTokens, ledger: &Ledger) -> Self {
        Self {
            is_loopback: listener.ip().to_canonical().is_loopback(),
            audience: Audience::KeyHolders,
            ledger: ledger.clone(),
            tokens,
            origins: WebOrigins::default(),
            keyring: Arc::new(Keyring::new(ledger.clone())),
        }
    }

    /// A copy for another audience, which shares the cached keys and their rate limits.
    pub fn for_audience(&self, audience: Audience, settings: &AccessSettings) -> Self {
        let ledger = self.ledger.clone();
        let keyring = Arc::clone(&self.keyring);
        Self { audience, ledger, keyring, origins: settings.origins.clone(), ..*self }
    }

    /// Identifies the sender of a call that will go upstream, and takes the gateway's own keys out
    /// of its headers. With `has_run_token`, its URL has shown that it comes from the agent of a `run`.
    pub async fn authenticate(
        &self,
        headers: &mut HeaderMap,
        query: Option<&str>,
        has_run_token: bool,
    ) -> Result<Caller, ErrorReply> {
        self.tokens.keep_from_upstream(headers, query)?;
        secret::refuse_in_query(query)?;

        let is_web_app = self.origins.find(headers).is_some();
        let secret = match (&self.audience, credentials::gateway_key(headers)) {
            (Audience::Agent(placeholders), _) => {
                self.admit_agent(headers, placeholders, has_run_token).await?;
                None
            }
            (_, Some(shown)) => Some(self.keyring.admit(shown).await?),
            (Audience::KeyHolders, None) => return Err(key_required()),
            (_, None) if is_web_app && credentials::all(headers).next().is_none() => {
                return Err(key_required());
            }
            (_, None) => {
                self.admit_keyless(headers)?;
                None
            }
        };

        if is_web_app {
            // The gateway has answered for it, and some upstreams refuse every page.
            headers.remove(ORIGIN);
        }
        // Under `run` it may be the key of another gateway, which is the upstream.
        if !matches!(self.audience, Audience::Agent(_)) {
            secret::remove_from(headers);
        }
        Ok(self.caller(headers, secret))
    }

    fn caller(&self, headers: &HeaderMap, secret: Option<Arc<Secret>>) -> Caller {
        let credential = credentials::all(headers).next();
        let mut credential_hash = hash(&self.ledger.salt(), credential.unwrap_or_default());
        let owner = match (&secret, credential) {
            (Some(secret), _) => {
                // By name, so that fingerprints outlast a rotation.
                credential_hash = hash(&credential_hash, secret.key.name.as_bytes());
                secret.key.name.clone()
            }
            _ if self.is_loopback => owner::LOCAL.to_owned(),
            (None, Some(_)) => {
                format!("{}{}", owner::CREDENTIAL, hex::encode(&credential_hash[..8]))
            }
            (None, None) => owner::ANONYMOUS.to_owned(),
        };

        let has_provider_key =
            credentials::all(headers).any(|credential| maker_of_key(credential).is_some());
        Caller { owner, credential_hash, has_provider_key, extra_base: None, secret }
    }

    /// Checks a caller that has no gateway key. Where a call can spend an upstream's key, the
    /// credential that it shows proves nothing: any web page can make one up.
    fn admit_keyless(&self, headers: &HeaderMap) -> Result<(), ErrorReply> {
        if matches!(self.audience, Audience::Anonymous) {
            if !self.is_loopback {
                return local::refuse_pages(headers);
            }
            return local::require(
                headers,
                "It could spend an upstream's key, so send a gateway key with it, or send it straight from this machine.",
            );
        }

        if self.is_loopback && credentials::all(headers).next().is_none() {
            return local::require(
                headers,
                "Send a key with it, or send it straight from this machine.",
            );
        }
        Ok(())
    }

    async fn admit_agent(
        &self,
        headers: &mut HeaderMap,
        placeholders: &[PlaceholderKey],
        has_run_token: bool,
    ) -> Result<(), ErrorReply> {
        if placeholders.is_empty() {
            self.admit_keyless(headers)?;
        } else {
            placeholder_key::exchange(headers, placeholders, has_run_token)?;
        }

        let keys: Vec<&[u8]> =
            credentials::all(headers).filter(|it| secret::is_gateway_key(it)).collect();
        for key in keys {
            if self.keyring.knows(key).await? {
                let message =
                    "a key of this store never goes upstream. Give the agent the upstream's key.";
                return Err(ErrorReply::new(StatusCode::UNAUTHORIZED, "key_misused", message));
            }
        }
        Ok(())
    }
}

fn key_required() -> ErrorReply {
    let message = format!(
        "this gateway needs one of its own keys, which begin with {}, in place of the API key or in \
        x-steadygate-key. Its operator makes one with `steadygate keys create NAME`.",
        secret::PREFIX
    );
    ErrorReply::new(StatusCode::UNAUTHORIZED, "key_required", message)
}
