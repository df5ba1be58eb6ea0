//! Notices an upstream that keeps failing. An open breaker only makes calls prefer other
//! upstreams; it never refuses one.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::alerts::{Alert, Alerts};

const FAILURES_TO_OPEN: u32 = 5;

/// How long after its last failure an upstream gets a real call as a probe.
const PROBE_INTERVAL: Duration = Duration::from_secs(5);

/// The circuit breaker of one upstream, which opens after several failures in a row.
#[derive(Debug)]
pub struct Breaker {
    upstream: String,
    alerts: Alerts,
    state: Mutex<BreakerState>,
}

/// The mutable part of a [`Breaker`].
#[derive(Debug)]
struct BreakerState {
    failures_in_a_row: u32,
    next_probe: Instant,
    probe: Weak<()>,
}

/// The right to probe an upstream whose breaker is open.
///
/// While this lives no other call probes, so an upstream that hangs holds up only one.
#[derive(Debug)]
pub struct Probe {
    _alive: Arc<()>,
}

impl Breaker {
    pub fn new(upstream: &str, alerts: Alerts) -> Self {
        let state =
            BreakerState { failures_in_a_row: 0, next_probe: Instant::now(), probe: Weak::new() };
        Self { upstream: upstream.to_owned(), alerts, state: Mutex::new(state) }
    }

    pub fn is_open(&self) -> bool {
        self.state.lock().failures_in_a_row >= FAILURES_TO_OPEN
    }

    pub fn try_probe(&self) -> Option<Probe> {
        let mut state = self.state.lock();
        if Instant::now() < state.next_probe || state.probe.strong_count() > 0 {
            return None;
        }

        let alive = Arc::new(());
        state.probe = Arc::downgrade(&alive);
        Some(Probe { _alive: alive })
    }

    pub fn failed(&self) {
        let mut state = self.state.lock();
        state.failures_in_a_row = state.failures_in_a_row.saturating_add(1);
        state.next_probe = Instant::now() + PROBE_INTERVAL;

        if state.failures_in_a_row == FAILURES_TO_OPEN {
            tracing::warn!(
                upstream = self.upstream,
                "breaker open: {FAILURES_TO_OPEN} failures in a row"
            );
            self.alerts.send(Alert::BreakerOpened { upstream: self.upstream.clone() });
        }
    }

    pub fn answered(&self) {
        if std::mem::take(&mut self.state.lock().failures_in_a_row) >= FAILURES_TO_OPEN {
            tracing::info!(upstream = self.upstream, "breaker closed: it answers again");
            self.alerts.send(Alert::BreakerClosed { upstream: self.upstream.clone() });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn five_failures_in_a_row_open_it_and_one_call_at_a_time_probes() {
        let breaker = Breaker::new("a", Alerts::default());
        (0..4).for_each(|_| breaker.failed());
        breaker.answered();
        (0..4).for_each(|_| breaker.failed());
        assert!(!breaker.is_open());
        breaker.failed();
        assert!(breaker.is_open() && breaker.try_probe().is_none());

        tokio::time::advance(PROBE_INTERVAL).await;
        let probe = breaker.try_probe().unwrap();
        assert!(breaker.try_probe().is_none());
        drop(probe);
        assert!(breaker.try_probe().is_some());
        breaker.answered();
        assert!(!breaker.is_open());
    }
}
