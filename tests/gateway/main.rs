//! The real binary, on real sockets and a real store, in front of a scripted upstream.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a helper that fails should fail its test")]

mod access;
mod admin;
mod alerts;
mod assembly;
mod budgets;
mod complete;
mod config;
mod disk;
mod durability;
mod failover;
mod failures;
mod fuzz_seeds;
mod heartbeats;
mod help;
mod keys;
mod limits;
mod metering;
mod notes;
mod outages;
mod own_keys;
mod prices;
mod proxy;
mod refusals;
mod reports;
mod reservations;
mod retries;
mod routing;
mod run;
mod sdks;
mod sessions;
mod simulation;
mod spend;
mod start;
mod stopping;
mod stores;
mod streams;
mod sums;
#[path = "../support/mod.rs"]
mod support;
mod tls;
