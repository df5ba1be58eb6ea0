//! The real binary, on real sockets and a real store, in front of a scripted upstream.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a helper that fails should fail its test")]

mod access;
mod admin;
mod agents;
mod budgets;
mod diagnosis;
mod evidence;
mod fleet;
mod ledger;
mod metering;
mod operation;
mod project;
mod relay;
mod reliability;
mod rules;
mod run;
mod sdks;
#[path = "../support/mod.rs"]
mod support;
mod team;
mod translation;
