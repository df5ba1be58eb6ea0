//! Caps on spend.

mod caps;
mod refusals;
mod reservations;
mod unpriced;
