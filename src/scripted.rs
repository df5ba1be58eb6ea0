//! A scripted upstream and the conversations to hold with it, for the demo, the tests and the benchmarks.

mod api;
mod faults;
mod http1;
mod reply;
pub mod talk;
mod tools;
mod upstream;

pub use api::Api;
pub use faults::ScriptedFault;
pub use http1::Received;
pub use reply::Reply;
pub use tools::ToolUse;
pub use upstream::{Script, ScriptedUpstream};
