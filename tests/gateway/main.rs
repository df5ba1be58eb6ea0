//! The real binary, on real sockets and a real store, in front of a scripted upstream.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a helper that fails should fail its test")]

mod admin;
mod assembly;
mod complete;
mod config;
mod disk;
mod durability;
mod failover;
mod failures;
mod fuzz_seeds;
mod heartbeats;
mod limits;
mod metering;
mod notes;
mod outages;
mod own_keys;
mod proxy;
mod retries;
mod routing;
mod sdks;
mod sessions;
mod simulation;
mod spend;
mod start;
mod stopping;
mod streams;
#[path = "../support/mod.rs"]
mod support;
mod tls;
