//! The real binary, on real sockets and a real store, in front of a scripted upstream.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a helper that fails should fail its test")]

mod admin;
mod config;
mod durability;
mod failures;
mod metering;
mod notes;
mod proxy;
mod retries;
mod sdks;
mod sessions;
mod spend;
mod start;
mod streams;
mod support;
mod tls;
