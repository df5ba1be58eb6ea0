//! What tests and benchmarks need. This is no interface: it may change in any release.

mod api;
mod http1;
mod reply;
mod scripted;

pub use api::Api;
pub use http1::Received;
pub use reply::Reply;
pub use scripted::{Script, ScriptedUpstream};
