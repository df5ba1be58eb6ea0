//! Why a change was not made.

use std::io;

use crate::access::secret;
use crate::ledger::QueryError;

/// Why a change was not made.
#[derive(Debug, thiserror::Error)]
pub enum ManageError {
    #[error("{0}")]
    Invalid(String),
    #[error("there is no key named {}", secret::quote_unless_secret(.0))]
    NoKey(String),
    #[error("there is already a key {0}")]
    KeyExists(String),
    #[error("key {0} has been revoked")]
    KeyRevoked(String),
    #[error("the tag {0} has no budget")]
    NoBudget(String),
    #[error(
        "this data folder is a node's in a fleet, whose keys and records are in Postgres; add --database-url"
    )]
    FleetNode,
    #[error("cannot hand over the key, so nothing was changed: {0}")]
    SecretLost(io::Error),
    #[error("cannot use the store: {0}")]
    Store(#[from] QueryError),
}
