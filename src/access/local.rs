//! Tells a program on this machine from a web page or a proxy that merely connects from it.

use std::net::IpAddr;

use http::header::{HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, StatusCode};

use crate::wire::ErrorReply;

const PROXY_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];

/// Refuses a request that does not come straight from a program on this machine. `remedy` tells an
/// honest caller how to get in.
pub fn require(headers: &HeaderMap, remedy: &str) -> Result<(), ErrorReply> {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let cause = if !is_loopback(host) {
        // A page can point its own name at 127.0.0.1, but it cannot hide that name.
        "its Host is not a loopback address"
    } else if has_other_origin(headers)
        || headers.get("sec-fetch-site").is_some_and(|site| site == "cross-site")
    {
        "it comes from another site's page"
    } else if PROXY_HEADERS.iter().any(|name| headers.contains_key(*name)) {
        "it came through a proxy"
    } else {
        return Ok(());
    };
    Err(refusal(cause, remedy))
}

/// Refuses a request from another site's page, for changes that a browser's cookie would authorise.
/// Browsers say where a request comes from, old ones by `Origin` alone; a request that says nothing
/// comes from no page.
pub fn refuse_other_sites(headers: &HeaderMap) -> Result<(), ErrorReply> {
    let site = headers.get("sec-fetch-site");
    let is_other_site = site
        .map_or_else(|| has_other_origin(headers), |site| site != "same-origin" && site != "none");
    if is_other_site {
        return Err(refusal("it comes from another site's page", "Use the dashboard's own form."));
    }
    Ok(())
}

fn has_other_origin(headers: &HeaderMap) -> bool {
    let host = headers.get(HOST).map(http::HeaderValue::as_bytes).unwrap_or_default();
    headers.get_all(ORIGIN).iter().map(http::HeaderValue::as_bytes).any(|origin| {
        let origin = origin.strip_prefix(b"http://").or(origin.strip_prefix(b"https://"));
        !origin.is_some_and(|origin| origin.eq_ignore_ascii_case(host))
    })
}

/// Refuses every request from a web page. Beyond loopback any `Host` may be ours, so no `Origin`
/// can be trusted to be.
pub fn refuse_pages(headers: &HeaderMap) -> Result<(), ErrorReply> {
    if headers.contains_key(ORIGIN) {
        return Err(refusal(
            "it comes from a web page",
            "A page needs a gateway key to spend an upstream's.",
        ));
    }
    Ok(())
}

fn refusal(cause: &str, remedy: &str) -> ErrorReply {
    ErrorReply::new(
        StatusCode::FORBIDDEN,
        "not_local",
        format!("this request is refused because {cause}. {remedy}"),
    )
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost")
        || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}
