//! Where clients put their keys.

use http::HeaderMap;

use super::secret;
use crate::wire::{KEY_HEADERS, bare_key};

/// Every credential in the request that could be forwarded.
pub fn all(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let values = KEY_HEADERS.iter().flat_map(|name| headers.get_all(name));
    values.map(bare_key).filter(|key| !key.is_empty())
}

/// The gateway key that a request shows. Anything in `x-steadygate-key` counts as one, or a mangled
/// key would escape its budget.
pub fn gateway_key(headers: &HeaderMap) -> Option<&[u8]> {
    let named = headers.get_all("x-steadygate-key").iter().map(bare_key);
    named
        .filter(|key| !key.is_empty())
        .chain(all(headers).filter(|it| secret::is_gateway_key(it)))
        .next()
}
