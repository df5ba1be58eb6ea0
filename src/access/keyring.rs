//! Checks gateway keys against the store, which `steadygate keys` may change at any time.

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use http::StatusCode;
use jiff::Timestamp;
use quick_cache::sync::Cache;
use tokio::time::{Instant, timeout};

use super::cookie::SignInCookie;
use super::secret::{SaltedHash, hash};
use crate::ledger::{Key, KeyStatus, Ledger, Secret, queries};
use crate::wire::{ErrorReply, RetryAdvice};

/// A key that was seen before does not wait long for the store.
const MAX_REREAD_WAIT: Duration = Duration::from_millis(500);
const MAX_READ_WAIT: Duration = Duration::from_secs(5);

const MAX_REMEMBERED: usize = 16_384;

/// A cache of the store's gateway keys, with a rate limiter for each.
#[derive(Debug)]
pub struct Keyring {
    ledger: Ledger,
    /// With the time of the read. Wrong keys are not kept, so they cannot crowd out right ones.
    known: Cache<SaltedHash, (Instant, Arc<Secret>)>,
    /// By name and rate.
    limiters: Cache<(String, NonZeroU32), Arc<DefaultDirectRateLimiter>>,
}

impl Keyring {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, known: Cache::new(MAX_REMEMBERED), limiters: Cache::new(MAX_REMEMBERED) }
    }

    /// Checks a key, and counts the request against its rate limit.
    pub async fn admit(&self, shown: &[u8]) -> Result<Arc<Secret>, ErrorReply> {
        let secret = self.check(shown).await?;
        self.check_rate_limit(&secret.key).map(|()| secret)
    }

    pub async fn check(&self, shown: &[u8]) -> Result<Arc<Secret>, ErrorReply> {
        require_working(self.find(shown).await?)
    }

    /// Checks the key that a cookie stands for.
    pub async fn check_cookie(&self, cookie: &SignInCookie<'_>) -> Result<Arc<Secret>, ErrorReply> {
        let name = cookie.key.as_deref().unwrap_or_default();
        let secrets = queries::secrets_of(&self.ledger.local_store(), name).await;
        let salt = self.ledger.salt();
        let mut secrets = secrets.map_err(|_| unreadable_store())?.into_iter();
        require_working(secrets.find(|it| cookie.is_signed_by(&it.hash, &salt)).map(Arc::new))
    }

    pub async fn knows(&self, shown: &[u8]) -> Result<bool, ErrorReply> {
        Ok(self.find(shown).await?.is_some())
    }

    /// Looks a key up in the cache, then in the store. If the store cannot be read, what was last
    /// known holds.
    async fn find(&self, shown: &[u8]) -> Result<Option<Arc<Secret>>, ErrorReply> {
        let digest = hash(&[], shown);
        let (last_known, max_wait) = match self.known.get(&digest) {
            Some((read_at, secret)) if read_at.elapsed() < self.ledger.fresh_for() => {
                return Ok(Some(secret));
            }
            Some((_, secret)) => (Some(secret), MAX_REREAD_WAIT),
            None => (None, MAX_READ_WAIT),
        };

        let read_at = Instant::now();
        let secret = match timeout(max_wait, self.read(shown)).await {
            Ok(Some(secret)) => secret.map(Arc::new),
            _ if last_known.is_some() => last_known,
            _ => return Err(unreadable_store()),
        };
        match &secret {
            Some(secret) => self.known.insert(digest, (read_at, Arc::clone(secret))),
            // Or a forgotten key would work again whenever the store cannot be read.
            None => drop(self.known.remove(&digest)),
        }
        Ok(secret)
    }

    /// Reads a key from the store. The outer `None` means that the store cannot tell.
    ///
    /// In a fleet, a key that was made a moment ago may not have been pulled yet, so a miss is read
    /// again.
    async fn read(&self, shown: &[u8]) -> Option<Option<Secret>> {
        let store = self.ledger.local_store();
        let read = async || queries::find_secret(&store, |salt| hash(salt, shown)).await.ok();
        match (read().await?, self.ledger.fleet()) {
            (None, Some(fleet)) => {
                fleet.wait_for_pull().await;
                read().await.filter(|_| fleet.has_ever_pulled())
            }
            (secret, _) => Some(secret),
        }
    }

    fn check_rate_limit(&self, key: &Key) -> Result<(), ErrorReply> {
        let Some(rpm) = key.rpm else { return Ok(()) };
        let new_limiter =
            || Ok::<_, Infallible>(Arc::new(RateLimiter::direct(Quota::per_minute(rpm))));
        let Ok(limiter) = self.limiters.get_or_insert_with(&(key.name.clone(), rpm), new_limiter);

        limiter.check().map_err(|not_yet| {
            let message = format!(
                "key {name} may make {rpm} requests a minute. Slow down, or raise the rate with \
                `steadygate keys update {name} --rpm N`.",
                name = key.name
            );
            let wait = not_yet.wait_time_from(limiter.clock().now());
            ErrorReply::new(StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded", message)
                .with_advice(RetryAdvice::RetryAfter(wait))
        })
    }
}

fn require_working(secret: Option<Arc<Secret>>) -> Result<Arc<Secret>, ErrorReply> {
    let now = Timestamp::now();
    let (code, cause) = match secret.map(|secret| (secret.key.status(now), secret)) {
        None => ("key_invalid", "is not known"),
        Some((KeyStatus::Revoked, _)) => ("key_revoked", "has been revoked"),
        Some((_, secret)) if secret.retired_at.is_some_and(|at| at <= now) => {
            ("key_revoked", "has been replaced")
        }
        Some((KeyStatus::Expired, _)) => ("key_expired", "has expired"),
        Some((KeyStatus::Active, secret)) => return Ok(secret),
    };
    let message =
        format!("this gateway key {cause}. Ask the gateway's operator for a current one.");
    Err(ErrorReply::new(StatusCode::UNAUTHORIZED, code, message))
}

fn unreadable_store() -> ErrorReply {
    let message = "the store cannot be read, so this key cannot be checked. Try again.";
    ErrorReply::transient(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", message)
}
