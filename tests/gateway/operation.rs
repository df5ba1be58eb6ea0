//! Configuring, starting, watching and stopping a gateway.

mod alerts;
mod config;
mod demo;
mod health;
mod help;
pub mod metrics;
mod reload;
mod spans;
mod start;
mod stopping;
