//! An HTTP gateway for LLM agents. The library exists for the `steadygate` binary, and [`main`] is
//! all that it offers. `docs/architecture.md` is the map.

mod access;
mod admin;
mod agents;
mod alerts;
mod budget;
mod capture;
mod cli;
mod config;
mod digest;
mod evidence;
mod gateway;
#[doc(hidden)]
pub mod internals;
mod ledger;
mod manage;
mod moment;
mod money;
mod open_files;
mod pricing;
mod proxy;
mod reports;
mod rules;
mod scripted;
mod sessions;
mod telemetry;
mod text;
mod translate;
mod units;
mod upstream;
mod wire;

pub use cli::main;

/// For the gateway's own calls. Some servers turn away a client without a name.
const USER_AGENT: &str = concat!("steadygate/", env!("CARGO_PKG_VERSION"));
