//! Which headers cross the gateway, in either direction.

use http::header::{CONNECTION, HeaderMap, HeaderName};

use crate::wire::KEY_HEADERS;

/// Hop-by-hop headers, and those that speak of one connection's peer.
const NOT_PASSED: [&str; 12] = [
    "alt-svc",
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Beside keys, these say who a client is, or choose the account that pays.
const IDENTITIES: [&str; 3] = ["cookie", "openai-organization", "openai-project"];

pub fn keep_end_to_end(headers: &mut HeaderMap) {
    let lists = headers.get_all(CONNECTION).iter().filter_map(|list| list.to_str().ok());
    let named: Vec<String> =
        lists.flat_map(|list| list.split(',')).map(|name| name.trim().to_lowercase()).collect();
    remove_where(headers, |name| {
        NOT_PASSED.contains(&name)
            || name.starts_with("x-steadygate-")
            || named.iter().any(|it| it == name)
    });
}

pub fn remove_credentials(headers: &mut HeaderMap) {
    remove_where(headers, |name| is_credential(name) || name.starts_with("x-litellm-"));
}

pub fn is_credential(name: &str) -> bool {
    IDENTITIES.contains(&name) || KEY_HEADERS.iter().any(|header| header == name)
}

pub fn remove_where(headers: &mut HeaderMap, is_removed: impl Fn(&str) -> bool) {
    let removed: Vec<HeaderName> =
        headers.keys().filter(|name| is_removed(name.as_str())).cloned().collect();
    for name in removed {
        headers.remove(name);
    }
}
