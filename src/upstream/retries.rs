//! One call's limits on attempts and time, and its backoff.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

use super::failure::{Class, Failure};
use super::settings::Retry;

/// Why a call gets no further attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Trying again is not ours to do: the failure is final, or the wait is too long.
    Refused,
    /// The attempts or the retry budget ran out. The client's own retry may yet succeed.
    Spent,
    /// The doubtful attempts or the deadline ran out. The client should not start over.
    Hopeless,
}

#[derive(Debug)]
pub struct Retries {
    attempts_left: usize,
    doubtful_left: usize,
    pub deadline: Instant,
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

    /// Counts a failed attempt, and fails if it was the last.
    pub fn count(&mut self, failure: &Failure) -> Result<(), Stop> {
        self.attempts_left = self.attempts_left.saturating_sub(1);
        self.doubtful_left =
            self.doubtful_left.saturating_sub((failure.class() == Class::Doubtful).into());
        match (self.doubtful_left, self.attempts_left) {
            (0, _) => Err(Stop::Hopeless),
            (_, 0) => Err(Stop::Spent),
            _ => Ok(()),
        }
    }

    pub fn is_last_attempt(&self) -> bool {
        self.attempts_left == 1
    }

    pub fn backoff(&mut self) -> Duration {
        self.backoff.next().map_or(self.max_backoff, |wait| wait.min(self.max_backoff))
    }

    pub fn check_deadline(&self, wait: Duration) -> Result<(), Stop> {
        if Instant::now() + wait <= self.deadline { Ok(()) } else { Err(Stop::Hopeless) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_from_200_ms_with_jitter_and_never_passes_its_cap() {
        let floors = [200, 400, 800, 1600, 2500, 2500, 2500, 2500, 2500];
        let mut last_waits = Vec::new();
        for _ in 0..50 {
            let mut retries = Retries::new(&Retry::default());
            for floor in floors {
                let wait = retries.backoff();
                assert!((floor..=2 * floor).contains(&wait.as_millis()), "{wait:?} for {floor}");
            }
            last_waits.push(retries.backoff());
        }
        last_waits.dedup();
        assert!(last_waits.len() > 40, "waits at the cap still vary");
    }

    #[tokio::test(start_paused = true)]
    async fn no_attempt_starts_after_the_deadline() {
        let retries = Retries::new(&Retry::default());
        tokio::time::advance(Duration::from_secs(599)).await;
        assert_eq!(retries.check_deadline(Duration::from_secs(1)), Ok(()));
        assert_eq!(retries.check_deadline(Duration::from_millis(1001)), Err(Stop::Hopeless));
    }
}
