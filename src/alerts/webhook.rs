//! The webhook. Its URL is a secret, so no error here quotes it.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use reqwest::{Client, redirect};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::proxy;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Shorter than a shutdown's wait, which then learns that the alert was not sent.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// From half a second, doubling: about a minute in all.
const RETRIES: usize = 7;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);

/// A webhook's URL. It prints and serialises as its origin alone, since the rest is a secret.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct WebhookUrl(Url);

/// The HTTP client that posts alerts to one URL.
#[derive(Debug)]
pub struct Webhook {
    url: WebhookUrl,
    client: Client,
}

/// Why an alert did not reach the webhook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DeliveryFailure {
    #[error("no connection")]
    NoConnection,
    #[error("status {0}")]
    Status(StatusCode),
    /// It may have arrived after all.
    #[error("no answer")]
    NoAnswer,
}

impl DeliveryFailure {
    /// Only where the webhook has not taken it, so that none arrives twice.
    pub fn is_retryable(self) -> bool {
        match self {
            Self::NoConnection => true,
            Self::Status(it) => it.is_server_error() || it == StatusCode::TOO_MANY_REQUESTS,
            Self::NoAnswer => false,
        }
    }
}

/// The waits before each further try.
pub fn backoffs() -> impl Iterator<Item = Duration> {
    ExponentialBuilder::new().with_min_delay(FIRST_BACKOFF).with_max_times(RETRIES).build()
}

impl Webhook {
    pub(super) fn new(url: &WebhookUrl) -> reqwest::Result<Self> {
        let client = proxy::client_for(&url.0)
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT)
            // A stale connection would fail in a way that cannot be retried.
            .pool_max_idle_per_host(0)
            .redirect(redirect::Policy::none());
        Ok(Self { url: url.clone(), client: client.build()? })
    }

    pub(super) async fn post(&self, body: &Value) -> Result<(), DeliveryFailure> {
        let post = self.client.post(self.url.0.clone()).header(CONTENT_TYPE, "application/json");
        match post.body(body.to_string()).send().await.map(|it| it.status()) {
            Ok(status) if status.is_success() => Ok(()),
            Ok(status) => Err(DeliveryFailure::Status(status)),
            Err(error) if error.is_connect() => Err(DeliveryFailure::NoConnection),
            Err(_) => Err(DeliveryFailure::NoAnswer),
        }
    }
}

impl TryFrom<String> for WebhookUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url =
            Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or("expected a URL that starts with https:// or http://")
    }
}

impl From<WebhookUrl> for String {
    fn from(url: WebhookUrl) -> Self {
        format!("{url:?}")
    }
}

impl std::fmt::Debug for WebhookUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/***", self.0.origin().ascii_serialization())
    }
}
