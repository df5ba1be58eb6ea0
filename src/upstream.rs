//! Gets an answer out of an upstream, however many attempts that takes.
//!
//! No byte of an answer leaves this module until its attempt commits, and nothing is retried after
//! that. Repeating a POST is this gateway's deliberate policy: an attempt that failed may still have
//! been billed, and each [`Failure`] knows whether it may have.

mod address;
mod attempt;
mod body;
mod breaker;
mod budget;
mod buffers;
mod call;
mod client;
mod failure;
mod forward;
mod gate;
mod headers;
mod key;
mod models;
mod plan;
mod price_list;
mod rejection;
mod repairs;
mod repeats;
mod retries;
mod routing;
mod settings;
mod stream;
mod target;
mod whole;

use std::sync::Arc;

pub use address::BaseUrl;
pub use attempt::{Answer, Failed, Head};
pub use body::{Body, UnknownEncoding};
pub use buffers::{Buffers, Lease, Pile};
pub use call::{Call, GaveUp, Observer, Unanswered};
use client::Connector;
pub use failure::{Billing, Failure};
pub use forward::Forward;
pub use gate::{Barred, Due, Gate};
pub use plan::Plan;
pub use price_list::{Inquiry, NoList};
use quick_cache::sync::Cache;
use repeats::Repeats;
pub use routing::{Home, Needs};
pub use settings::{Choice, Commit, Limits, Retry, Timeouts, UpstreamSettings};
pub use stream::{Step, Stream};
pub use target::Upstream;

use crate::alerts::Alerts;

const MAX_REMEMBERED_SESSIONS: usize = 65_536;

#[derive(Debug)]
pub struct Upstreams {
    pub timeouts: Timeouts,
    pub limits: Limits,
    pub buffers: Buffers,
    retry: Retry,
    connector: Connector,
    /// In the file's order.
    all: Vec<Arc<Upstream>>,
    /// By owner and session.
    last_answered: Arc<Cache<(String, String), Home>>,
    repeats: Arc<Repeats>,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(
        "cannot set up HTTPS: {0}; install the system's CA certificates, or name a file of them in SSL_CERT_FILE"
    )]
    Https(String),
    #[error("upstream `{upstream}` has no key: {problem}")]
    Key { upstream: String, problem: String },
}

impl Upstreams {
    pub fn new(
        settings: &[UpstreamSettings],
        retry: Retry,
        timeouts: Timeouts,
        limits: Limits,
        alerts: &Alerts,
    ) -> Result<Self, SetupError> {
        let all = settings.iter().map(|settings| Upstream::new(settings, alerts).map(Arc::new));

        Ok(Self {
            timeouts,
            limits,
            buffers: Buffers::new(limits.buffered),
            retry,
            all: all.collect::<Result<_, _>>()?,
            connector: Connector::new(&timeouts, settings)?,
            last_answered: Cache::new(MAX_REMEMBERED_SESSIONS).into(),
            repeats: Repeats::new().into(),
        })
    }

    /// After a reload: keeps sessions where they are, and what is known of each upstream that is unchanged.
    pub fn succeed(&mut self, earlier: &Self) {
        self.buffers.succeed(&earlier.buffers);
        self.last_answered = Arc::clone(&earlier.last_answered);
        self.repeats = Arc::clone(&earlier.repeats);
        for upstream in &mut self.all {
            let same = earlier
                .all
                .iter()
                .find(|it| it.settings == upstream.settings && it.key == upstream.key);
            *upstream = Arc::clone(same.unwrap_or(upstream));
        }
    }

    /// By name: whether each one's is open.
    pub fn breakers(&self) -> Vec<(String, bool)> {
        self.iter().map(|upstream| (upstream.name.clone(), upstream.breaker.is_open())).collect()
    }

    /// The upstream, if nobody chose it. It must not be shown a maker's own key.
    pub fn default_upstream(&self) -> Option<&Upstream> {
        self.all
            .iter()
            .find(|upstream| upstream.settings.choice == Choice::Nobody)
            .map(AsRef::as_ref)
    }

    /// Whether a call can spend a key that is not its client's.
    pub fn have_own_key(&self) -> bool {
        self.all.iter().any(|upstream| upstream.key.is_some())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Upstream> {
        self.all.iter().map(AsRef::as_ref)
    }

    /// An agent's own do not count, since each dialect has only one.
    pub fn are_several(&self) -> bool {
        self.iter().filter(|upstream| !upstream.settings.choice.is_agents()).count() > 1
    }
}
