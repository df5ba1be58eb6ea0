//! Keeps a long fold from delaying the calls that share its core.

use std::cell::Cell;
use std::thread;
use std::time::{Duration, Instant};

/// The kernel would let a fold run for milliseconds, which is several times what a call takes.
const MAX_RUN: Duration = Duration::from_micros(120);

/// A fold holds the store's lock, so after this long it keeps the core.
const MAX_YIELDING: Duration = Duration::from_millis(100);

/// Gives up the core now and then, between the steps of one fold.
#[derive(Debug)]
pub struct Pacer {
    running_since: Cell<Instant>,
    yields_until: Instant,
}

impl Pacer {
    pub fn yielding() -> Self {
        let now = Instant::now();
        Self { running_since: Cell::new(now), yields_until: now + MAX_YIELDING }
    }

    /// For a fold that somebody waits for.
    pub fn hurried() -> Self {
        let now = Instant::now();
        Self { running_since: Cell::new(now), yields_until: now }
    }

    pub fn step(&self) {
        let now = Instant::now();
        if now < self.yields_until && now - self.running_since.get() > MAX_RUN {
            thread::yield_now();
            self.running_since.set(Instant::now());
        }
    }
}
