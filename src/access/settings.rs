//! The `[access]` table.

use serde::{Deserialize, Serialize};

use super::origins::WebOrigins;

/// The settings for who may call the gateway.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct AccessSettings {
    /// Whoever reaches the port may use the upstreams' own keys.
    pub anonymous: bool,
    pub origins: WebOrigins,
}
