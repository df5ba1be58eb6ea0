//! Which proxy leads to a URL, by the variables that curl reads.

use std::env;
use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{Client, ClientBuilder};
use url::Url;

/// Never quotes the variable's value, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[error(
    "the proxy in {variable} cannot be used: expected an http://, https://, socks5:// or socks5h:// URL (SOCKS4 is not supported)"
)]
/// The error for a proxy variable that holds no usable URL. It never quotes the value, which may
/// hold a password.
pub struct UnusableProxy {
    variable: String,
}

/// The proxy for `url`, or `None` if it is reached directly. Loopback always is, since a proxy on
/// another machine cannot reach it.
pub fn for_url(url: &Uri) -> Result<Option<Intercept>, UnusableProxy> {
    let of_scheme = format!("{}_proxy", url.scheme_str().unwrap_or_default());
    let Some((variable, proxy)) = variable(&of_scheme).or_else(|| variable("all_proxy")) else {
        return Ok(None);
    };
    if is_loopback(url) || is_exempt(url) {
        return Ok(None);
    }

    let proxy = Matcher::builder().all(proxy).build().intercept(url);
    let is_socks4 = |it: &Intercept| matches!(it.uri().scheme_str(), Some("socks4" | "socks4a"));
    proxy.filter(|it| !is_socks4(it)).map(Some).ok_or(UnusableProxy { variable })
}

/// An HTTP client for single requests that go to no upstream, such as a webhook's.
pub fn client_for(url: &Url) -> ClientBuilder {
    let client = Client::builder().user_agent(crate::USER_AGENT);
    // Plain HTTP works on a machine without roots.
    let client = if url.scheme() == "https" { client } else { client.tls_certs_only([]) };

    let is_direct = url.as_str().parse().is_ok_and(|url| matches!(for_url(&url), Ok(None)));
    if is_direct { client.no_proxy() } else { client }
}

fn is_exempt(url: &Uri) -> bool {
    let (_, exempt) = variable("no_proxy").unwrap_or_default();
    // The matcher takes `*` for every name, but not for every address.
    exempt.split(',').any(|entry| entry.trim() == "*")
        || Matcher::builder().all("any-proxy").no(exempt).build().intercept(url).is_none()
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    match host.parse::<IpAddr>() {
        Ok(ip) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// Reads an environment variable, and gives the name that was set and its value. Lower case comes
/// first, and an empty one counts as unset.
fn variable(name: &str) -> Option<(String, String)> {
    [name.to_owned(), name.to_uppercase()].into_iter().find_map(|name| {
        let value = env::var(&name).ok()?.trim().to_owned();
        (!value.is_empty()).then_some((name, value))
    })
}
