//! Gets an answer out of the upstream, however many attempts that takes.
//!
//! No byte of an answer leaves this module until its attempt commits, and nothing is retried after
//! that. Repeating a POST is this gateway's deliberate policy: an attempt that failed may still have
//! been billed, and each [`Failure`] knows whether it may have.

mod address;
mod attempt;
mod body;
mod call;
mod client;
mod failure;
mod forward;
mod headers;
mod rejection;
mod retries;
mod settings;
mod stream;

use std::sync::Arc;

use dashmap::DashSet;

pub use address::BaseUrl;
pub use attempt::{Answer, Failed, Head};
pub use body::{Body, UnknownEncoding};
pub use call::{Call, GaveUp, Observer};
pub use client::ClientError;
pub use failure::{Billing, Failure};
pub use forward::Forward;
pub use settings::{Limits, Retry, Timeouts, UpstreamSettings};
pub use stream::{Step, Stream};

#[derive(Debug)]
pub struct Upstreams {
    client: reqwest::Client,
    upstream: Arc<Upstream>,
    retry: Retry,
    timeouts: Timeouts,
    limits: Limits,
}

#[derive(Debug)]
pub struct Upstream {
    pub name: String,
    pub url: BaseUrl,
    /// Nobody chose it, so it must not be shown a maker's own key.
    pub is_default: bool,
    /// Models for which it refuses `stream_options`.
    rejects_usage_option: DashSet<String>,
}

impl Upstreams {
    pub fn new(
        upstream: &UpstreamSettings,
        retry: Retry,
        timeouts: Timeouts,
        limits: Limits,
    ) -> Result<Self, ClientError> {
        let client = client::build(&timeouts, upstream.url.is_https())?;
        let upstream = Arc::new(Upstream {
            name: upstream.name(),
            url: upstream.url.clone(),
            is_default: upstream.is_default,
            rejects_usage_option: DashSet::new(),
        });
        Ok(Self { client, upstream, retry, timeouts, limits })
    }

    pub fn first(&self) -> &Arc<Upstream> {
        &self.upstream
    }
}
