//! Fetches an upstream's own price list. This is the gateway's own call, so it waits in no queue,
//! and the upstream's health does not hear of it.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, HeaderValue, USER_AGENT};
use http::{HeaderMap, Method};
use tokio::time::{Instant, sleep, timeout};

use crate::upstream::client::Client;
use crate::upstream::retry::PendingAttempt;
use crate::upstream::routing::{Target, Upstream};
use crate::upstream::transport::{OutgoingRequest, headers};
use crate::wire::Endpoint;

const RETRIES: usize = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(40);
const MAX_WAIT: Duration = Duration::from_secs(10);

/// A request for an upstream's price list, with the credential that a call to that upstream carries.
#[derive(Debug)]
pub struct PriceListRequest {
    target: Target,
    headers: HeaderMap,
}

/// The reason why an upstream gave no price list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PriceListError {
    /// The upstream keeps none.
    Absent,
    /// Not for this credential.
    Denied,
    /// For now.
    Unreachable,
}

impl PriceListRequest {
    /// For the upstream and credential of an attempt that is about to start.
    pub fn for_attempt(pending: &PendingAttempt<'_>) -> Self {
        let mut headers =
            pending.target.headers(pending.clients_headers, Endpoint::UNKNOWN.dialect);
        headers::remove_where(&mut headers, |name| {
            !headers::is_credential(name) && !pending.upstream().takes_key_in(name)
        });
        headers.extend(pending.upstream().extra_headers.clone());

        // Outside the Messages API, a key is expected as a Bearer token.
        let bearer = headers.get("x-api-key").map(|key| [b"Bearer ", key.as_bytes()].concat());
        if let Some(bearer) = bearer.and_then(|it| HeaderValue::try_from(it).ok()) {
            headers.entry(AUTHORIZATION).or_insert(bearer);
        }

        headers.insert(ACCEPT, HeaderValue::from_static("*/*"));
        headers.insert(USER_AGENT, HeaderValue::from_static(crate::USER_AGENT));
        Self { target: pending.target.clone(), headers }
    }

    pub fn upstream(&self) -> &Upstream {
        &self.target.upstream
    }
}

pub async fn fetch(client: &Client, request: &PriceListRequest) -> Result<Bytes, PriceListError> {
    let backoff = ExponentialBuilder::new().with_min_delay(FIRST_BACKOFF).with_max_times(RETRIES);
    let attempts = async {
        let mut waits = backoff.build();
        loop {
            let result = fetch_once(client, request).await;
            let is_unreachable = matches!(result, Err(PriceListError::Unreachable));
            // An upstream that is down is spared all but the calls' own probes.
            let is_down = || request.upstream().health.breaker.is_open();
            match waits.next() {
                Some(wait) if is_unreachable && !is_down() => sleep(wait).await,
                _ => return result,
            }
        }
    };
    timeout(MAX_WAIT, attempts).await.unwrap_or(Err(PriceListError::Unreachable))
}

async fn fetch_once(
    client: &Client,
    PriceListRequest { target, headers }: &PriceListRequest,
) -> Result<Bytes, PriceListError> {
    let url = target.upstream.settings.url.of_path("/v1/model/info", None);
    let request =
        OutgoingRequest { method: Method::GET, url, headers: headers.clone(), pieces: Vec::new() };

    let sent = client.send(target, request).await;
    let (mut head, body) = sent.map_err(|_| PriceListError::Unreachable)?;
    let body = body.decoded(&mut head.headers).map_err(|_| PriceListError::Absent)?;
    // An error's body is read too, which keeps the connection.
    let body = client.read_to_end(body, Instant::now() + MAX_WAIT).await;

    match head.status.as_u16() {
        200 => body.map_err(|_| PriceListError::Unreachable),
        ..400 | 404 | 405 | 501 => Err(PriceListError::Absent),
        408 | 429 | 500.. => Err(PriceListError::Unreachable),
        _ => Err(PriceListError::Denied),
    }
}
