//! The HTTP client: pooled, HTTP/1.1 unless an upstream speaks only HTTP/2, with the system's roots
//! and the usual proxy variables.

mod body;
mod connection;
mod connector;
mod exchange;
mod head;
pub mod headers;
mod http1;
mod http2;
mod pool;
mod request_chunks;

pub use body::{Body, UnknownEncoding};
pub use connection::{ConnectionRoute, root_cause, tls_error};
pub use connector::Connector;
pub use exchange::{OutgoingRequest, send};
pub use head::ResponseHead;
pub use pool::Pool;
