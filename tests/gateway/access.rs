//! Keys and tokens.

mod credentials;
mod keys;
mod own_keys;
