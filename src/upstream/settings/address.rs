//! An upstream's URL, and where each of the client's paths goes.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Position, Url};

use crate::wire::Endpoint;

/// An upstream's base URL, which `/v1` stands for. Its query, which may hold a key, prints masked.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct BaseUrl(Url);

impl BaseUrl {
    /// Reads `text` as a client does that appends `suffix` to it, and assumes nothing else.
    pub fn as_read_by_client(text: &str, suffix: &str) -> Result<Self, String> {
        let Self(mut url) = text.parse()?;
        let typed = Url::parse(text.trim()).map_err(|error| error.to_string())?;
        let path = typed.path().trim_end_matches('/');
        url.set_path(&format!("{}{suffix}", path.strip_suffix(suffix).unwrap_or(path)));
        Ok(Self(url))
    }

    /// Whether it leads to `listener`, which is on this machine.
    pub fn leads_to(&self, listener: SocketAddr) -> bool {
        let is_host = |ip: IpAddr| {
            ip == listener.ip() || (ip.is_loopback() && listener.ip().is_unspecified())
        };
        self.0.port_or_known_default() == Some(listener.port())
            && match self.0.host() {
                Some(Host::Ipv4(ip)) => is_host(ip.into()),
                Some(Host::Ipv6(ip)) => is_host(ip.into()),
                host => host == Some(Host::Domain("localhost")),
            }
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// Whether it is the API of this `maker`, as a dialect names one.
    pub fn belongs_to(&self, maker: &str) -> bool {
        self.0.host_str().is_some_and(|host| host.ends_with(&format!(".{maker}.com")))
    }

    pub fn authority(&self) -> String {
        self.0[Position::BeforeHost..Position::AfterPort].to_owned()
    }

    /// Its scheme, host and port.
    pub fn origin(&self) -> &str {
        &self.0[..Position::AfterPort]
    }

    pub fn without_query(&self) -> &str {
        self.0[..Position::AfterPath].trim_end_matches('/')
    }

    pub fn of_endpoint(&self, endpoint: &Endpoint, query: Option<&str>) -> String {
        self.with_query([self.without_query(), "/", endpoint.path].concat(), query)
    }

    /// A path below `/v1` goes below the base, and any other to the origin.
    pub fn of_path(&self, path: &str, query: Option<&str>) -> String {
        let mut url = self.0.clone();
        match path.strip_prefix("/v1").filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => url.set_path(&format!("{}{rest}", self.0.path().trim_end_matches('/'))),
            None => url.set_path(path),
        }
        self.with_query(url[..Position::AfterPath].to_owned(), query)
    }

    fn with_query(&self, mut url: String, clients: Option<&str>) -> String {
        for (lead, query) in ["?", "&"].into_iter().zip(self.0.query().into_iter().chain(clients)) {
            url.extend([lead, query]);
        }
        url
    }
}

impl FromStr for BaseUrl {
    /// Never quotes the URL, which may hold a secret.
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const EXPECTED: &str = "expected a URL that starts with https:// or http://, such as https://api.openai.com/v1";
        let text = text.trim();
        let mut url = Url::parse(text).map_err(|error| match error {
            url::ParseError::RelativeUrlWithoutBase => EXPECTED.to_owned(),
            _ => format!("{error}; {EXPECTED}"),
        })?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(EXPECTED.to_owned());
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("expected a URL without a user name or password: each client's own key is forwarded".to_owned());
        }

        let path = url.path().trim_end_matches('/').to_owned();
        if let Some(endpoint) = Endpoint::at(&path) {
            return Err(format!("expected the API's base URL: leave out /{}", endpoint.path));
        }

        // Providers publish `…/anthropic` as the base for Anthropic's SDKs, which add `/v1`.
        let version = if path.is_empty() || path.ends_with("/anthropic") { "/v1" } else { "" };
        url.set_path(&format!("{path}{version}"));
        url.set_fragment(None);
        Ok(Self(url))
    }
}

impl TryFrom<String> for BaseUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<BaseUrl> for String {
    fn from(url: BaseUrl) -> Self {
        url.to_string()
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = if self.0.query().is_some() { "?***" } else { "" };
        write!(f, "{}{query}", self.without_query())
    }
}

impl fmt::Debug for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
