//! The names of those who own sessions. Any owner that is not named here is a gateway key.

/// Every client without a key on a loopback listener, and every `run`.
pub const LOCAL: &str = "local";

/// Beyond loopback, a client that sends no credential.
pub const ANONYMOUS: &str = "anonymous";

/// Beyond loopback, this and a hash of the forwarded credential.
pub const CREDENTIAL: &str = "credential-";

/// The owner, and the session, of the calls whose key has been forgotten.
pub const FORGOTTEN: &str = "(forgotten)";

pub fn is_key(owner: &str) -> bool {
    !matches!(owner, LOCAL | ANONYMOUS | FORGOTTEN) && !owner.starts_with(CREDENTIAL)
}
