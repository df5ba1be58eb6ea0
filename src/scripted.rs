//! A scripted upstream and the conversations to hold with it, for the demo, the tests and the benchmarks.

mod api;
mod faults;
mod http1;
mod received;
mod reply;
pub mod talk;
mod upstream;

pub use api::{Api, ToolUse};
pub use faults::ScriptedFault;
pub use received::Received;
pub use reply::Reply;
pub use upstream::{Script, ScriptedUpstream};
