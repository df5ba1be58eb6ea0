//! What a session is seen to have done.

mod counters;
mod findings;
