//! When one upstream's price list is fetched.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use quick_cache::unsync::Cache;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::upstream::PriceListError;

const FRESH_FOR: Duration = Duration::from_hours(1);

/// After a failure. It doubles with each further one.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const MAX_PAUSE: Duration = Duration::from_mins(1);

/// How far into a fetch a call still waits for it, if it can do without.
const BRIEF_WAIT: Duration = Duration::from_millis(2500);

/// Clients choose model names, and each new one is a reason to fetch.
const MAX_FETCHES_A_MINUTE: NonZeroU32 = NonZeroU32::new(30).unwrap();
const MAX_REMEMBERED: usize = 4096;

/// Who wants a price list: a credential's hash, and the model that it is looking for.
pub type ListRequester = ([u8; 32], String);

/// The fetch schedule of one seller's price list.
#[derive(Debug)]
pub struct PriceListSource {
    /// Those under way, by credential: each may see other models, or be refused.
    fetches: HashMap<[u8; 32], ListFetch>,
    /// Why the last one brought no list, if that holds for everyone.
    last_error: Option<PriceListError>,
    stale_at: Instant,
    /// No fetch before this, after one that found no list or no upstream.
    paused_until: Instant,
    next_pause: Duration,
    /// Each requester's last result: until when it is valid, and the error if it brought no list.
    results: Cache<ListRequester, (Instant, Option<PriceListError>)>,
    rate_limiter: DefaultDirectRateLimiter,
}

/// A fetch in progress, which calls can wait for. Cheap to clone.
#[derive(Clone, Debug)]
pub struct ListFetch {
    started: Instant,
    ended: CancellationToken,
}

impl ListFetch {
    pub async fn wait(&self) {
        self.ended.cancelled().await;
    }

    pub async fn wait_briefly(&self) {
        let _ = timeout_at(self.started + BRIEF_WAIT, self.wait()).await;
    }
}

impl PriceListSource {
    /// A list from the store counts as stale.
    pub fn new() -> Self {
        Self {
            fetches: HashMap::new(),
            last_error: None,
            stale_at: Instant::now(),
            paused_until: Instant::now(),
            next_pause: FIRST_PAUSE,
            results: Cache::new(MAX_REMEMBERED),
            rate_limiter: RateLimiter::direct(Quota::per_minute(MAX_FETCHES_A_MINUTE)),
        }
    }

    /// True if the caller is now to fetch, and then to call [`Self::finish`].
    pub fn start_if_due(
        &mut self,
        requester: &ListRequester,
        is_listed: bool,
        skips_backoff: bool,
    ) -> bool {
        let now = Instant::now();
        let may_fetch = now >= self.paused_until
            || (skips_backoff && self.last_error == Some(PriceListError::Unreachable));
        let is_due = may_fetch
            && !self.fetches.contains_key(&requester.0)
            && (!is_listed || (now >= self.stale_at && self.fetches.is_empty()))
            && self.results.get(requester).is_none_or(|(until, _)| now >= *until)
            && self.rate_limiter.check().is_ok();

        if is_due {
            self.fetches
                .insert(requester.0, ListFetch { started: now, ended: CancellationToken::new() });
        }
        is_due
    }

    /// The requester's own fetch, or else any other, which may do as well.
    pub fn fetch_for(&self, requester: &ListRequester) -> Option<ListFetch> {
        self.fetches.get(&requester.0).or(self.fetches.values().next()).cloned()
    }

    pub fn last_error_for(&self, requester: &ListRequester) -> Option<PriceListError> {
        self.results.get(requester).map_or(self.last_error, |(_, last_error)| *last_error)
    }

    pub fn finish(&mut self, requester: ListRequester, error: Option<PriceListError>) {
        let now = Instant::now();
        let valid_for = match error {
            None => {
                self.stale_at = now + FRESH_FOR;
                self.paused_until = now;
                self.next_pause = FIRST_PAUSE;
                FRESH_FOR
            }
            Some(PriceListError::Denied) => MAX_PAUSE,
            Some(PriceListError::Absent) => {
                self.paused_until = now + FRESH_FOR;
                Duration::ZERO
            }
            Some(PriceListError::Unreachable) => {
                self.paused_until = now + self.next_pause;
                self.next_pause = (self.next_pause * 2).min(MAX_PAUSE);
                Duration::ZERO
            }
        };

        if error != Some(PriceListError::Denied) {
            self.last_error = error;
        }
        self.fetches.remove(&requester.0).iter().for_each(|fetch| fetch.ended.cancel());
        self.results.insert(requester, (now + valid_for, error));
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    fn asks(
        source: &mut PriceListSource,
        credential: u8,
        model: &str,
        error: Option<PriceListError>,
    ) -> bool {
        let requester = ([credential; 32], model.to_owned());
        let is_due = source.start_if_due(&requester, model == "listed", false);
        if is_due {
            source.finish(requester, error);
        }
        is_due
    }

    #[tokio::test(start_paused = true)]
    async fn a_list_is_fetched_hourly_and_once_for_each_new_name() {
        let source = &mut PriceListSource::new();
        assert!(asks(source, 1, "listed", None));
        assert!(asks(source, 1, "new", None));
        assert!(asks(source, 2, "new", None), "another key may see other models");
        advance(Duration::from_mins(59)).await;
        assert!(!asks(source, 3, "listed", None) && !asks(source, 1, "new", None));
        advance(Duration::from_mins(1)).await;
        assert!(asks(source, 1, "listed", None));
        let fetches = (0..1000).filter(|n| asks(source, 1, &format!("m-{n}"), None)).count();
        assert!(fetches < 100, "{fetches}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_refusal_silences_one_key_and_a_missing_list_silences_all() {
        let source = &mut PriceListSource::new();
        assert!(asks(source, 1, "m", Some(PriceListError::Denied)) && !asks(source, 1, "m", None));
        assert!(
            asks(source, 2, "m", Some(PriceListError::Unreachable)) && !asks(source, 2, "m", None)
        );
        advance(FIRST_PAUSE).await;
        assert!(asks(source, 2, "m", Some(PriceListError::Absent)));
        advance(Duration::from_mins(59)).await;
        assert!(!asks(source, 3, "other", None));
    }
}
