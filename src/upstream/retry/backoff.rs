//! How long a call waits before it tries the same upstream again.

use std::time::Duration;

use crate::upstream::settings::RetrySettings;

const DEFAULT_MAX_BACKOFF: Duration = Duration::from_secs(5);

/// However short the backoff is set, a call with no limit on its attempts slows to five a second.
const QUICK_RETRIES: usize = 8;
const MIN_LATER_BACKOFF: Duration = Duration::from_millis(200);

/// The wait before the last attempt that may be billed, as a share of the deadline.
const LAST_WAIT_SHARE: f64 = 0.5;

/// The backoff after so many `failures`, counted from 1. By default 200-400 ms, 400-800 ms, and
/// so on up to 2.5-5 s.
pub fn after_failures(failures: usize, jitter: f64, retry: &RetrySettings) -> Duration {
    let longest = retry.max_backoff.map_or(DEFAULT_MAX_BACKOFF, |it| it.0);
    let doubled = retry.initial_backoff.0.saturating_mul(1 << (failures - 1).min(30));
    // Jitter adds up to as much again, so half the longest keeps it alive at the top.
    let base = doubled.min((longest / 2).max(retry.initial_backoff.0));
    let backoff = base.mul_f64(1.0 + jitter).min(longest);

    let is_unlimited = retry.max_attempts.is_none() && failures >= QUICK_RETRIES;
    if is_unlimited { backoff.max(MIN_LATER_BACKOFF) } else { backoff }
}

/// Spreads `allowed` costly attempts over the deadline, once `used` of them have failed. The waits
/// grow in equal ratios from `first`: for eight in ten minutes 0.2, 0.7, 2, 8, 26, 89 and 300 s.
pub fn spanning(
    first: Duration,
    used: usize,
    allowed: usize,
    jitter: f64,
    retry: &RetrySettings,
) -> Duration {
    let last = retry.deadline.0.mul_f64(LAST_WAIT_SHARE);
    if used == 0 || first.is_zero() || last.is_zero() {
        return Duration::ZERO;
    }

    let [step, steps] = [used - 1, allowed.saturating_sub(2).max(1)]
        .map(|count| f64::from(u32::try_from(count).unwrap_or(u32::MAX)));
    let first = first.min(last);
    let wait = first.mul_f64(last.div_duration_f64(first).powf((step / steps).min(1.0)));
    let wait = wait.mul_f64(1.0 + jitter / 5.0);
    retry.max_backoff.map_or(wait, |longest| wait.min(longest.0))
}
