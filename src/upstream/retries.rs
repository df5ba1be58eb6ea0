//! Whether one call gets another attempt, and when.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

use super::failure::{Class, Failure};
use super::settings::Retry;

/// An upstream that asks for a longer wait is answered better by the client, which can show it.
const MAX_RETRY_AFTER: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub struct Retries {
    attempts_left: usize,
    doubtful_left: usize,
    deadline: Instant,
    backoff: ExponentialBackoff,
    max_backoff: Duration,
}

impl Retries {
    pub fn new(retry: &Retry) -> Self {
        // backon's jitter adds up to the delay again, so half the cap keeps jitter alive at the top.
        let backoff = ExponentialBuilder::new()
            .with_min_delay(retry.initial_backoff.0)
            .with_max_delay((retry.max_backoff.0 / 2).max(retry.initial_backoff.0))
            .with_jitter()
            .without_max_times();
        Self {
            attempts_left: retry.max_attempts.0,
            doubtful_left: retry.max_doubtful_attempts.0,
            deadline: Instant::now() + retry.deadline.0,
            backoff: backoff.build(),
            max_backoff: retry.max_backoff.0,
        }
    }

    /// How long to wait before the next attempt. `None`: there is none.
    pub fn after(&mut self, failure: &Failure) -> Option<Duration> {
        self.attempts_left = self.attempts_left.saturating_sub(1);
        match failure.class() {
            Class::Transient => {}
            Class::Doubtful => self.doubtful_left = self.doubtful_left.saturating_sub(1),
            Class::Final => return None,
        }
        let asked = match failure {
            Failure::Status(rejection) => rejection.retry_after.unwrap_or_default(),
            _ => Duration::ZERO,
        };
        let wait = self.backoff.next()?.min(self.max_backoff).max(asked);
        let may_retry = self.attempts_left > 0
            && self.doubtful_left > 0
            && asked <= MAX_RETRY_AFTER
            && Instant::now() + wait <= self.deadline;
        may_retry.then_some(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::Count;

    #[test]
    fn backoff_doubles_from_200_ms_with_jitter_and_never_passes_its_cap() {
        let retry = Retry { max_attempts: Count(10), ..Retry::default() };
        let floors = [200, 400, 800, 1600, 2500, 2500, 2500, 2500, 2500];
        let mut last_waits = Vec::new();
        for _ in 0..50 {
            let mut retries = Retries::new(&retry);
            let waits: Vec<_> = std::iter::from_fn(|| retries.after(&Failure::Closed)).collect();
            assert_eq!(waits.len(), floors.len());
            for (wait, floor) in waits.iter().zip(floors) {
                assert!((floor..=2 * floor).contains(&wait.as_millis()), "{waits:?}");
            }
            last_waits.extend(waits.last().copied());
        }
        last_waits.dedup();
        assert!(last_waits.len() > 40, "waits at the cap still vary");
    }

    #[tokio::test(start_paused = true)]
    async fn no_attempt_starts_after_the_deadline() {
        let mut retries = Retries::new(&Retry::default());
        tokio::time::advance(Duration::from_secs(599)).await;
        assert!(retries.after(&Failure::Closed).is_some());
        tokio::time::advance(Duration::from_millis(900)).await;
        assert_eq!(retries.after(&Failure::Closed), None);
    }
}
