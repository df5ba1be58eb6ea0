//! An HTTP gateway for LLM agents. The library exists for the `steadygate` binary, and [`main`] is
//! all that it offers. `docs/architecture.md` is the map.

mod access;
mod admin;
mod agents;
mod cli;
mod config;
mod gateway;
#[doc(hidden)]
pub mod internals;
mod ledger;
mod money;
mod pricing;
mod rules;
mod units;
mod upstream;
mod wire;

pub use cli::main;
