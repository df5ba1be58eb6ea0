//! When a silent stream has stalled, and how many second attempts are allowed.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

const SAMPLES: usize = 64;

/// A stream has stalled after this many times what 95 in 100 take.
const TIMES_THE_USUAL: u32 = 4;
pub const MIN_STALL: Duration = Duration::from_secs(10);

/// The stall threshold with no samples. It is long, since some upstreams send no byte while the
/// model thinks. Each sample halves it, until there are enough.
const STALL_WITHOUT_SAMPLES: Duration = Duration::from_mins(5);
const ENOUGH_SAMPLES: usize = 5;

/// A stalled stream is taken for dead after this long, if its model is known to be quicker.
const DEAD_AFTER: Duration = Duration::from_mins(5);

const HEDGES_PER_STREAM: f64 = 0.05;
/// So that a gateway with one agent can hedge at all.
const SPARE_HEDGES: f64 = 2.0;
const HALF_LIFE: Duration = Duration::from_mins(10);

/// What a stream's silence so far means for hedging.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Silence {
    Usual,
    /// It may have a hedge, if the upstream has not had too many.
    Stalled,
    /// It gets one in any case, or its call would only wait for a timeout that comes too late.
    Dead,
}

/// The times that a model's latest streams took to send their first byte.
#[derive(Debug, Default)]
pub struct FirstByteTimes(VecDeque<Duration>);

impl FirstByteTimes {
    pub fn add(&mut self, took: Duration) {
        self.0.truncate(SAMPLES - 1);
        self.0.push_front(took);
    }

    /// Classifies a stream that has been `silent` for so long.
    pub fn classify(&self, silent: Duration) -> Silence {
        let mut samples = Vec::from(self.0.clone());
        samples.sort_unstable();
        let usual = samples.get(samples.len() * 95 / 100).copied().unwrap_or_default();
        let floor_for_few_samples =
            STALL_WITHOUT_SAMPLES / (1 << samples.len().min(ENOUGH_SAMPLES));
        let stalled_after = (usual * TIMES_THE_USUAL).max(floor_for_few_samples).max(MIN_STALL);

        if silent < stalled_after {
            Silence::Usual
        } else if silent < DEAD_AFTER || samples.len() < ENOUGH_SAMPLES {
            Silence::Stalled
        } else {
            Silence::Dead
        }
    }
}

/// The limit on an upstream's hedges, as a share of its recent streams. Both counts decay with time.
#[derive(Debug, Default)]
pub struct HedgeBudget {
    streams: f64,
    hedges: f64,
    decayed_at: Option<Instant>,
}

impl HedgeBudget {
    pub fn count_stream(&mut self, now: Instant) {
        self.decay(now);
        self.streams += 1.0;
    }

    /// False if there have been too many.
    pub fn take_hedge(&mut self, now: Instant) -> bool {
        self.decay(now);
        let has_room = self.hedges + 1.0 <= self.streams * HEDGES_PER_STREAM + SPARE_HEDGES;
        if has_room {
            self.hedges += 1.0;
        }
        has_room
    }

    pub fn return_hedge(&mut self) {
        self.hedges = (self.hedges - 1.0).max(0.0);
    }

    fn decay(&mut self, now: Instant) {
        let since = self.decayed_at.replace(now).unwrap_or(now);
        let left = (-(now - since).div_duration_f64(HALF_LIFE)).exp2();
        self.streams *= left;
        self.hedges *= left;
    }
}
