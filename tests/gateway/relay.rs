//! What passes between a client and an upstream, byte by byte.

mod assembly;
mod bounds;
mod complete;
mod connections;
mod heartbeats;
mod http2;
mod limits;
mod media;
pub mod proxy;
mod proxy_variables;
mod routes;
mod streams;
pub mod tls;
