//! The HTTP client: pooled, HTTP/2 where offered, the system's roots, and the usual proxy variables.

use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;
use std::{io, iter};

use bytes::Bytes;
use futures_util::stream;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, Method};
use reqwest::{Client, redirect, retry};
use tokio::time::timeout;
use url::Url;

use super::attempt::Head;
use super::body::Body;
use super::failure::Failure;
use super::settings::{Choice, Timeouts, UpstreamSettings};
use super::{SetupError, Upstream, Upstreams, headers};

/// A dead HTTP/2 connection stalls every call on it, so it is pinged while calls wait.
const PING_INTERVAL: Duration = Duration::from_secs(30);

/// A stalled client's stream stops being read, and must neither hold much nor stall its neighbours.
const STREAM_WINDOW: u32 = 256 << 10;
const CONNECTION_WINDOW: u32 = 1 << 30;

pub fn build(timeouts: &Timeouts, upstreams: &[UpstreamSettings]) -> Result<Client, SetupError> {
    // An agent may never speak the dialect of its HTTPS upstream.
    let needs_roots = upstreams.iter().any(|it| it.url.is_https() && !it.choice.is_agents());
    let is_demo = upstreams.iter().any(|it| it.choice == Choice::Demo);
    let builder = || {
        if is_demo { Client::builder().no_proxy() } else { Client::builder() }
            .connect_timeout(timeouts.connect.0)
            .http2_initial_stream_window_size(STREAM_WINDOW)
            .http2_initial_connection_window_size(CONNECTION_WINDOW)
            .http2_keep_alive_interval(PING_INTERVAL)
            .redirect(redirect::Policy::none())
            .retry(retry::never())
    };
    builder()
        .build()
        // A machine without roots can still reach a plain HTTP upstream.
        .or_else(
            |error| if needs_roots { Err(error) } else { builder().tls_certs_only([]).build() },
        )
        .map_err(|error| SetupError::Https(causes(&error).last().unwrap_or(&error).to_string()))
}

impl Upstreams {
    /// Sends `pieces` as one body of known length, and waits for the answer's headers.
    pub(super) async fn send(
        &self,
        upstream: &Upstream,
        (method, url): (Method, Url),
        mut headers: HeaderMap,
        mut pieces: Vec<Bytes>,
    ) -> Result<(Head, Body), Failure> {
        let len: usize = pieces.iter().map(Bytes::len).sum();
        if len > 0 || headers.contains_key(CONTENT_LENGTH) {
            headers.insert(CONTENT_LENGTH, len.into());
        }
        let mut request = reqwest::Request::new(method, url);
        *request.headers_mut() = headers;
        *request.body_mut() = match pieces.len() {
            0 | 1 => pieces.pop().map(Into::into),
            _ => Some(reqwest::Body::wrap_stream(stream::iter(
                pieces.into_iter().map(Ok::<_, Infallible>),
            ))),
        };
        let response = timeout(self.timeouts.first_token.0, self.client.execute(request)).await;
        let mut response =
            response.map_err(|_| Failure::FirstTokenTimeout)?.map_err(|error| classify(&error))?;
        let mut headers = std::mem::take(response.headers_mut());
        headers::keep_end_to_end(&mut headers);
        if let Some(key) = &upstream.key {
            key.hide_in_headers(&mut headers);
        }
        Ok((Head { status: response.status(), headers }, Body::new(response.bytes_stream())))
    }
}

fn classify(error: &reqwest::Error) -> Failure {
    if !error.is_connect() {
        Failure::Closed
    } else if error.is_timeout() {
        Failure::ConnectTimeout
    } else if error.is_dns() {
        Failure::Dns
    } else if causes(error).any(<dyn Error>::is::<rustls::Error>) {
        Failure::Tls
    } else {
        Failure::Connect
    }
}

/// `io::Error::source` skips the error that it wraps, which is where rustls's are.
fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|inner| inner as &dyn Error),
        None => (*error).source(),
    })
}
