//! A team's gateway, as a run asks it about its own key and session.

use std::time::Duration;

use http::{HeaderValue, Method, StatusCode};
use reqwest::{Client, RequestBuilder, Response, redirect};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::access::secret::{PREFIX, is_gateway_key};
use crate::cli::CliError;
use crate::config::{KEY_VARIABLE, secret};
use crate::ledger::{Record, SessionSummary};
use crate::money::Usd;
use crate::proxy;
use crate::text::in_url;
use crate::upstream::{BaseUrl, root_cause, tls_error};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const API_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_EVERY: Duration = Duration::from_millis(500);

/// How long a request to the admin API is repeated, while the gateway restarts or its store is away.
const API_RETRY_FOR: Duration = Duration::from_secs(3);

/// The URL of a team's gateway, and a key for it.
pub struct TeamGateway {
    pub base: String,
    key: HeaderValue,
    client: Client,
}

/// As much of `GET /admin/api/me` as a run needs.
#[derive(Deserialize)]
pub struct HolderFacts {
    pub key: KeyName,
    pub session_budget_usd: Option<Usd>,
    pub forwards_credentials: bool,
}

/// A key, by its name alone.
#[derive(Deserialize)]
pub struct KeyName {
    pub name: String,
}

impl TeamGateway {
    pub fn new(url: &str) -> Result<Self, CliError> {
        let invalid = |problem: String| CliError::Message(format!("--gateway: {problem}"));
        let url: BaseUrl = url.parse().map_err(invalid)?;
        let base =
            url.without_query().trim_end_matches("/v1").trim_end_matches("/admin").to_owned();

        let key = secret(KEY_VARIABLE).filter(|key| is_gateway_key(key.as_bytes()));
        let mut key = key.and_then(|key| HeaderValue::try_from(key).ok()).ok_or_else(|| {
            CliError::Message(format!(
                "--gateway needs a gateway key in {KEY_VARIABLE}; those begin with {PREFIX}"
            ))
        })?;
        key.set_sensitive(true);

        let client = proxy::client_for(
            &base.parse().map_err(|cause: url::ParseError| invalid(cause.to_string()))?,
        )
        .connect_timeout(CONNECT_TIMEOUT)
        // Sooner than a gateway or a proxy closes it, which would fail the next call.
        .pool_idle_timeout(Duration::from_secs(4))
        .redirect(redirect::Policy::none());
        Ok(Self { base, key, client: client.build().map_err(|cause| invalid(root_cause(&cause)))? })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client
            .request(method, format!("{}{path}", self.base))
            .header("x-steadygate-key", &self.key)
    }

    /// Sends a request, and again for `retry_for` while it provably has not arrived.
    pub async fn send(
        request: impl Fn() -> RequestBuilder,
        retry_for: Duration,
    ) -> reqwest::Result<Response> {
        let deadline = Instant::now() + retry_for;
        loop {
            match request().send().await {
                Err(cause) if cause.is_connect() && Instant::now() < deadline => {
                    sleep(RETRY_EVERY).await;
                }
                sent => return sent,
            }
        }
    }

    pub async fn holder(&self) -> Result<HolderFacts, CliError> {
        self.ask("/admin/api/me?limit=1")
            .await?
            .ok_or_else(|| self.error("it has no route /admin/api/me"))
    }

    /// `None` until it has had a call.
    pub async fn session(&self, id: &str) -> Result<Option<SessionSummary>, CliError> {
        self.ask(&format!("/admin/api/me/sessions/{}", in_url(id))).await
    }

    pub async fn records(&self, id: &str) -> Result<Vec<Record>, CliError> {
        /// One page of a session's calls.
        #[derive(Default, Deserialize)]
        struct RecordPage {
            requests: Vec<Record>,
            next_offset: Option<u32>,
        }

        let mut records = Vec::new();
        let mut next_offset = Some(0);
        while let Some(offset) = next_offset {
            let path = format!(
                "/admin/api/me/sessions/{}/requests?limit=1000&offset={offset}",
                in_url(id)
            );
            let page: RecordPage = self.ask(&path).await?.unwrap_or_default();
            records.extend(page.requests);
            next_offset = page.next_offset;
        }
        Ok(records)
    }

    /// `None` for a 404.
    async fn ask<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, CliError> {
        let failed = |cause: reqwest::Error| self.error(&describe(&cause));
        let request = || self.request(Method::GET, path).timeout(API_TIMEOUT);
        let deadline = Instant::now() + API_RETRY_FOR;
        let response = loop {
            let response = Self::send(request, API_RETRY_FOR).await.map_err(failed)?;
            if response.status() != StatusCode::SERVICE_UNAVAILABLE || Instant::now() >= deadline {
                break response;
            }
            sleep(RETRY_EVERY).await;
        };
        let status = response.status();
        let body = response.bytes().await.map_err(failed)?;

        if status.is_success() {
            return serde_json::from_slice(&body)
                .map_err(|_| self.error("its answer is not that of this version of steadygate"));
        }
        let error: Value = serde_json::from_slice(&body).unwrap_or_default();
        match error["error"]["message"].as_str() {
            _ if status == StatusCode::NOT_FOUND => Ok(None),
            Some(message) => Err(self
                .error(&message.trim_start_matches("steadygate: ").replace(char::is_control, " "))),
            None => Err(self.error(&format!("it answered {status}"))),
        }
    }

    fn error(&self, cause: &str) -> CliError {
        CliError::Message(format!("cannot use the gateway at {}: {cause}", self.base))
    }
}

fn describe(error: &reqwest::Error) -> String {
    let cause = root_cause(error);
    match tls_error(error) {
        Some(rustls::Error::InvalidCertificate(_)) => format!(
            "{cause}. Name the file of its certificate's CA in SSL_CERT_FILE; a self-signed one needs basicConstraints=CA:FALSE"
        ),
        _ => cause,
    }
}
