//! Which headers cross the gateway, in either direction.

use http::header::{CONNECTION, HeaderMap, HeaderName};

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

pub fn keep_end_to_end(headers: &mut HeaderMap) {
    let is_named_by_connection = |name: &str| {
        let lists = headers.get_all(CONNECTION).iter().filter_map(|list| list.to_str().ok());
        lists.flat_map(|list| list.split(',')).any(|named| named.trim().eq_ignore_ascii_case(name))
    };
    let is_dropped = |name: &&HeaderName| {
        let name = name.as_str();
        NOT_PASSED.contains(&name)
            || name.starts_with("x-steadygate-")
            || is_named_by_connection(name)
    };
    let dropped: Vec<HeaderName> = headers.keys().filter(is_dropped).cloned().collect();
    for name in dropped {
        headers.remove(name);
    }
}
