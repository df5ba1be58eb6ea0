//! Which headers cross the gateway, in either direction.

use http::header::{CONNECTION, HeaderMap, HeaderName, HeaderValue};

use crate::wire::{DIALECTS, Dialect, KEY_HEADERS, bare_key, key_value};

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

/// What a proxy in front of the gateway says of the way so far. Cloudflare rejects its own.
const OF_EARLIER_HOP: [&str; 5] = ["cdn-loop", "forwarded", "true-client-ip", "via", "x-real-ip"];
const OF_EARLIER_HOP_PREFIXES: [&str; 2] = ["cf-", "x-forwarded-"];

/// A client's own, for an upstream behind Cloudflare's AI Gateway or Access.
const CLOUDFLARE_AI_GATEWAY: &str = "cf-aig-";
const CLOUDFLARE_ACCESS: &str = "cf-access-client-";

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

/// From a request.
pub fn remove_earlier_hop(headers: &mut HeaderMap) {
    // A token for Access is then the one by which the client got here.
    let came_through_cloudflare = headers.contains_key("cf-ray");
    remove_where(headers, |name| {
        let is_for_upstream = name.starts_with(CLOUDFLARE_AI_GATEWAY)
            || (name.starts_with(CLOUDFLARE_ACCESS) && !came_through_cloudflare);
        let has_prefix = OF_EARLIER_HOP_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        OF_EARLIER_HOP.contains(&name) || (has_prefix && !is_for_upstream)
    });
}

pub fn remove_credentials(headers: &mut HeaderMap) {
    let prefixes = ["x-litellm-", CLOUDFLARE_AI_GATEWAY, CLOUDFLARE_ACCESS];
    remove_where(headers, |name| {
        is_credential(name) || prefixes.iter().any(|prefix| name.starts_with(prefix))
    });
}

/// Puts the key in the header `to`, from the one that the other dialects use.
pub fn move_key(headers: &mut HeaderMap, to: &'static str) {
    let others = DIALECTS.map(Dialect::key_header).into_iter().filter(|name| *name != to);
    for value in others.filter_map(|name| headers.remove(name)).collect::<Vec<_>>() {
        let to = HeaderName::from_static(to);
        if let Some(key) = str::from_utf8(bare_key(&value)).ok().and_then(|it| key_value(&to, it)) {
            headers.entry(to).or_insert(key);
        }
    }
}

/// Removes what is meant for the client's own API, and adds the `version` that the upstream's needs.
pub fn replace_dialects_own(
    headers: &mut HeaderMap,
    version: Option<(&'static str, &'static str)>,
) {
    remove_where(headers, |name| name.starts_with("anthropic-") || name == "openai-beta");
    if let Some((name, value)) = version {
        headers.insert(name, HeaderValue::from_static(value));
    }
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
