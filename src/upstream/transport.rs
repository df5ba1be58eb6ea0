//! The HTTP client: pooled, HTTP/1.1 unless an upstream speaks only HTTP/2, with the system's roots
//! and the usual proxy variables.

mod body;
mod connector;
mod exchange;
mod head;
pub mod headers;
mod http1;
mod http2;
mod link;
mod pieces;
mod pool;

pub use body::{Body, UnknownEncoding};
pub use connector::Connector;
pub use exchange::{OutgoingRequest, send};
pub use head::ResponseHead;
pub use link::{ConnectionRoute, root_cause};
pub use pool::Pool;
