//! What tests, benchmarks and fuzz targets need. This is no interface: it may change in any release.

mod api;
mod faults;
pub mod fuzz;
mod http1;
mod reply;
mod scripted;
mod tools;

pub use api::Api;
pub use faults::Fault;
pub use http1::Received;
pub use reply::Reply;
pub use scripted::{Script, ScriptedUpstream};
pub use tools::ToolUse;
