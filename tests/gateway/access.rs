//! Keys and tokens.

mod credentials;
mod keys;
mod origins;
mod own_keys;
mod upstream_headers;
