//! The attempts of one call on a route that the gateway understands.

use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use tokio::time::sleep;

use super::attempt::{Answer, Failed, Head};
use super::failure::{Class, Failure};
use super::retries::Retries;
use super::{Upstream, Upstreams, headers};
use crate::wire::Payload;

/// Clients choose model names, so what is remembered of them has a bound.
const MAX_REMEMBERED_MODELS: usize = 1024;

#[derive(Debug)]
pub struct Call {
    pub payload: Payload,
    pub query: Option<String>,
    /// The client's.
    pub headers: HeaderMap,
}

/// Hears of each attempt as it happens, since the call may be dropped at any moment.
pub trait Observer: Sync {
    fn started(&self, upstream: &Arc<Upstream>);

    /// `retry_in` is `None` after the last attempt.
    fn failed(&self, failed: &Failed, retry_in: Option<Duration>);

    /// The next attempt asks the upstream to drop the signed thinking that it rejected.
    fn drops_thinking(&self) {}
}

#[derive(Debug)]
pub struct GaveUp {
    pub last: Box<Failed>,
    pub upstream: Arc<Upstream>,
    pub attempts: usize,
}

impl Upstreams {
    /// Dropping the future, as happens when the client leaves, closes the attempt and starts no other.
    pub async fn call(
        &self,
        mut call: Call,
        observer: &impl Observer,
    ) -> Result<(Head, Answer), GaveUp> {
        headers::keep_end_to_end(&mut call.headers);
        call.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let upstream = &self.upstream;
        if upstream.rejects_usage_option.contains(&call.payload.model) {
            call.payload.stop_asking_for_usage();
        }
        let asked_for_usage = call.payload.asks_for_usage();
        let mut retries = Retries::new(&self.retry);
        let mut attempts = 0;
        loop {
            attempts += 1;
            observer.started(upstream);
            let last = match self.attempt(upstream, &call).await {
                Ok(answer) => {
                    // Only success without the option proves that the option was at fault.
                    if asked_for_usage && !call.payload.asks_for_usage() {
                        upstream.remember_rejected_usage_option(call.payload.model);
                    }
                    return Ok(answer);
                }
                Err(failed) => failed,
            };
            let retry_in = if call.repair(&last, observer) {
                Some(Duration::ZERO)
            } else {
                retries.after(&last.failure)
            };
            observer.failed(&last, retry_in);
            match retry_in {
                Some(wait) => sleep(wait).await,
                None => return Err(GaveUp { last, upstream: Arc::clone(upstream), attempts }),
            }
        }
    }
}

impl Call {
    /// Mends a request that was refused for something that our edits can have caused. Each repair
    /// happens once and counts against no limit, or the gateway could fail a call that was sound.
    fn repair(&mut self, failed: &Failed, observer: &impl Observer) -> bool {
        let complaint = match &failed.failure {
            Failure::Status(rejection) if matches!(rejection.status.as_u16(), 400 | 422) => {
                String::from_utf8_lossy(failed.body.as_deref().unwrap_or_default())
            }
            Failure::InBand(error) if failed.failure.class() == Class::Final => {
                error.message.as_str().into()
            }
            _ => return false,
        };
        if self.payload.drop_rejected_thinking(&complaint, &mut self.headers) {
            observer.drops_thinking();
        } else if self.payload.usage_option_caused(&complaint) {
            self.payload.stop_asking_for_usage();
        } else {
            return false;
        }
        true
    }
}

impl Upstream {
    fn remember_rejected_usage_option(&self, model: String) {
        if self.rejects_usage_option.len() >= MAX_REMEMBERED_MODELS {
            self.rejects_usage_option.clear();
        }
        self.rejects_usage_option.insert(model);
    }
}
