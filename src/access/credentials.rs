//! Where clients put their keys.

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};

use super::secret;
use crate::wire::KEY_HEADERS;

/// Every credential in the request that could be forwarded.
pub fn all(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let values = KEY_HEADERS.iter().flat_map(|name| headers.get_all(name));
    values.map(bare).filter(|key| !key.is_empty())
}

/// The gateway key that a request shows. Anything in `x-steadygate-key` counts as one, or a mangled
/// key would escape its budget.
pub fn gateway_key(headers: &HeaderMap) -> Option<&[u8]> {
    let named = headers.get_all("x-steadygate-key").iter().map(bare);
    named
        .filter(|key| !key.is_empty())
        .chain(all(headers).filter(|it| secret::is_gateway_key(it)))
        .next()
}

/// A header's value without its `Bearer`.
pub fn bare(value: &HeaderValue) -> &[u8] {
    strip_bearer(value.as_bytes()).unwrap_or(value.as_bytes())
}

pub fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    strip_bearer(headers.get(AUTHORIZATION)?.as_bytes())
}

fn strip_bearer(value: &[u8]) -> Option<&[u8]> {
    let (scheme, token) = value.split_at_checked("bearer".len())?;
    let is_bearer =
        scheme.eq_ignore_ascii_case(b"bearer") && token.first().is_none_or(u8::is_ascii_whitespace);
    is_bearer.then(|| token.trim_ascii())
}
