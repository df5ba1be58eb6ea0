//! The retry budget of one owner at one upstream.
//!
//! Each call pays in one retry as it starts, and each answer one more. At 30% failures a call needs
//! 0.43 retries and brings 2. In a total outage it brings 1, so the upstream sees twice the calls.
//!
//! tower's budget does not fit: its deposits expire within 60 s, before a 524 returns. Ours never do.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// What a quiet budget holds: enough for three calls to ride out a hiccup together.
const RESERVE: i64 = 24;

/// What it may hold beyond that for each call in flight, so that a burst of 2,000 calls can retry
/// while a long healthy past saves up nothing for an outage.
const ROOM_PER_CALL: i64 = 2;

/// The floor's retries are paid back by later calls, up to this many.
const MAX_DEBT: i64 = 8;

/// After this long without a call, the last outage is forgotten.
const QUIET: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub struct Budget(Mutex<State>);

#[derive(Debug)]
struct State {
    balance: i64,
    calls: i64,
    /// One call at a time may retry on an empty budget, so a lone one uses all its attempts.
    floor_is_taken: bool,
    last_call_ended: Instant,
}

/// One call's part in a budget.
#[derive(Debug)]
pub struct Share {
    budget: Arc<Budget>,
    has_floor: bool,
}

impl Default for Budget {
    fn default() -> Self {
        let last_call_ended = Instant::now();
        Self(Mutex::new(State {
            balance: RESERVE,
            calls: 0,
            floor_is_taken: false,
            last_call_ended,
        }))
    }
}

impl Budget {
    /// A call pays in only where it starts, or failing over would multiply an outage's traffic.
    pub fn join(self: Arc<Self>, starts_here: bool) -> Share {
        {
            let mut state = self.0.lock();
            if state.calls == 0 && state.last_call_ended.elapsed() >= QUIET {
                state.balance = RESERVE;
            }
            state.calls += 1;
            state.balance += i64::from(starts_here);
        }
        Share { budget: self, has_floor: false }
    }
}

impl Share {
    /// Pays for one retry, if the budget allows it.
    pub fn withdraw(&mut self) -> bool {
        let mut state = self.budget.0.lock();
        if state.balance <= 0 && !self.has_floor {
            if state.floor_is_taken {
                return false;
            }
            (state.floor_is_taken, self.has_floor) = (true, true);
        }
        state.balance = (state.balance - 1).max(-MAX_DEBT);
        true
    }

    pub fn answered(&self) {
        let mut state = self.budget.0.lock();
        state.balance = state.balance.max(0) + 1;
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut state = self.budget.0.lock();
        state.calls -= 1;
        state.floor_is_taken &= !self.has_floor;
        state.balance = state.balance.min(RESERVE + ROOM_PER_CALL * state.calls);
        state.last_call_ended = Instant::now();
    }
}

#[cfg(test)]
mod tests;
