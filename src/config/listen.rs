//! The address to listen on.

use std::net::{Ipv4Addr, SocketAddr};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};

use crate::units::read_scalar;

const ALLOWED: &str = "an address and port, such as 127.0.0.1:7171, 0.0.0.0:7171 or [::1]:7171";

/// The `listen` setting: a socket address, or only a port.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Listen(pub SocketAddr);

impl Listen {
    /// A port without an address means loopback, since that is the choice that exposes nothing.
    fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix("http://").unwrap_or(text).trim_end_matches('/');
        let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
        let on_loopback = port.parse().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
        on_loopback.ok().or(text.parse().ok()).map(Self)
    }
}

impl Default for Listen {
    fn default() -> Self {
        Self((Ipv4Addr::LOCALHOST, 7171).into())
    }
}

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text).ok_or_else(|| format!("`{text}` is not allowed, expected {ALLOWED}"))
    }
}

impl<'de> Deserialize<'de> for Listen {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_scalar(deserializer, ALLOWED, Self::parse)
    }
}
