//! Shared state with a queue of the calls that wait on it.

use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::fair_queue::FairQueue;

/// Stands for a wait that only a change of the state can end.
pub const UNTIL_CHANGED: Duration = Duration::from_hours(1);

/// Timers are this coarse, so a pace of under a millisecond is kept by catching up.
const TIMER_LAG: Duration = Duration::from_millis(2);

/// Some state behind a lock, and a fair queue of the calls that wait for it to admit them.
#[derive(Debug, Default)]
pub struct WaitQueue<S> {
    state: Mutex<S>,
    pub waiters: FairQueue,
    changed: Notify,
}

impl<S> WaitQueue<S> {
    pub fn new(state: S) -> Self {
        Self { state: Mutex::new(state), waiters: FairQueue::default(), changed: Notify::new() }
    }

    /// Locks the state to read it, or for a change that admits no call sooner. Wakes nobody.
    pub fn state(&self) -> MutexGuard<'_, S> {
        self.state.lock()
    }

    /// Changes the state, and wakes the calls that wait on it.
    pub fn change<T>(&self, change: impl FnOnce(&mut S) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.changed.notify_waiters();
        result
    }

    /// Waits until the moment that `opens_at` gives, which is asked again after each change.
    pub async fn wait_until(&self, opens_at: impl Fn(&mut S, Instant) -> Instant) {
        loop {
            let changed = self.changed.notified();
            let now = Instant::now();
            let opens_at = opens_at(&mut self.state.lock(), now);
            if opens_at <= now {
                return;
            }
            let _ = timeout_at(opens_at, changed).await;
        }
    }
}

/// When the start after this one is due, where this one was `due` and came `now`.
pub fn next_start(due: Instant, now: Instant, gap: Duration) -> Instant {
    if now <= due + TIMER_LAG { due.min(now) + gap } else { now + gap }
}
