//! Takes credentials out of a capture.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use http::HeaderMap;
use regex::{Captures, Regex};
use serde_json::Value;
use url::Url;

use crate::text::secret_spellings;
use crate::wire::bare_key;

const MASK: &str = "***";

/// A shorter value is a placeholder, and masking it in a prompt would only garble that.
const MIN_SECRET_LEN: usize = 8;

/// Any header can be made to carry a key, so only those whose names start with these are shown.
const SHOWN_HEADERS: [&str; 21] = [
    "accept",
    "anthropic-beta",
    "anthropic-ratelimit-",
    "anthropic-version",
    "cache-control",
    "cf-ray",
    "content-",
    "date",
    "openai-beta",
    "openai-processing-ms",
    "openai-version",
    "originator",
    "request-id",
    "retry-after",
    "server",
    "user-agent",
    "x-litellm-call-id",
    "x-ratelimit-",
    "x-request-id",
    "x-should-retry",
    "x-stainless-",
];

/// Parts of the name of a header or a parameter whose value is also masked wherever else it stands.
const SECRET_NAMES: [&str; 8] =
    ["auth", "cookie", "credential", "key", "password", "secret", "sig", "token"];

/// Members of a body that hold a credential, and keys that are known by their looks. A quote within
/// a prompt is escaped, so only real members match.
static SECRETS_IN_BODY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let member = r#""(?i-u:[\w-]*(?:api[_-]?key|authorization|_token|-token|secret|password|credentials|access_key))"\s*:\s*""#;
    let key = r"(?-u:\b)sk-(?:steady|ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{16,}";
    Regex::new(&format!(r#"({member})(?:[^"\\]|\\.)*|{key}"#)).ok()
});

/// The settings of an MCP server that can hold its credentials: an object of headers, and a URL.
static SERVER_SETTINGS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let string = r#""(?:[^"\\]|\\.)*""#;
    let headers =
        format!(r#"("\w*headers"\s*:\s*)(\{{(?:\s*{string}\s*:\s*{string}\s*,?)+\s*\}})"#);
    Regex::new(&format!(r#"{headers}|("(?:server_)?url"\s*:\s*)("https?:[^"]*")"#)).ok()
});

/// The credentials that one call was seen to carry.
#[derive(Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    pub fn add_from_headers(&mut self, headers: &HeaderMap) {
        for (name, value) in headers {
            if value.is_sensitive() || is_secret_name(name.as_str()) {
                self.add(&String::from_utf8_lossy(bare_key(value)));
            }
        }
    }

    pub fn add_from_url(&mut self, url: &str) {
        let query = url.split_once('?').unwrap_or_default().1;
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            if is_secret_name(&name.to_lowercase()) {
                self.add(&value);
            }
        }
    }

    pub fn mask(&self, text: &str) -> String {
        let mut text = Cow::from(text);
        // A secret that starts with another comes after it, and must go first.
        for secret in self.0.iter().rev() {
            if text.contains(secret) {
                text = text.replace(secret, MASK).into();
            }
        }
        let (Some(secrets), Some(settings)) = (&*SECRETS_IN_BODY, &*SERVER_SETTINGS) else {
            return MASK.to_owned();
        };
        let text = settings.replace_all(&text, mask_setting);
        secrets.replace_all(&text, format!("${{1}}{MASK}")).into_owned()
    }

    pub fn mask_url(&self, url: &str) -> String {
        self.mask(&url.split_once('?').map_or(url.to_owned(), |(path, _)| format!("{path}?{MASK}")))
    }

    pub fn mask_headers(&self, headers: &HeaderMap) -> Vec<(String, String)> {
        let masked = headers.iter().map(|(name, value)| {
            let is_shown = SHOWN_HEADERS.iter().any(|start| name.as_str().starts_with(start));
            let shown = value.to_str().ok().filter(|_| is_shown && !value.is_sensitive());
            (name.to_string(), self.mask(shown.unwrap_or(MASK)))
        });
        masked.collect()
    }

    fn add(&mut self, secret: &str) {
        if secret.len() >= MIN_SECRET_LEN {
            self.0.extend(secret_spellings(secret));
        }
    }
}

fn mask_setting(found: &Captures<'_>) -> String {
    let (whole, [name, value]) = found.extract();
    let masked = match serde_json::from_str(value) {
        Ok(Value::String(url)) => mask_secrets_in_url(&url).map(Value::from),
        // One with a `type` is a tool's schema of a parameter named `headers`.
        Ok(Value::Object(headers)) if !headers.contains_key("type") => {
            Some(headers.into_iter().map(|(name, _)| (name, MASK)).collect())
        }
        _ => None,
    };
    masked.map_or(whole.to_owned(), |masked| format!("{name}{masked}"))
}

/// `None` if it has none.
fn mask_secrets_in_url(url: &str) -> Option<String> {
    let mut url = Url::parse(url).ok()?;
    let has_secret_query = url.query_pairs().any(|(name, _)| is_secret_name(&name.to_lowercase()));
    let has_login = url.authority().contains('@');
    if has_secret_query {
        url.set_query(Some(MASK));
    }
    if has_login {
        url.set_username(MASK).and(url.set_password(None)).ok()?;
    }
    (has_secret_query || has_login).then(|| url.into())
}

fn is_secret_name(name: &str) -> bool {
    SECRET_NAMES.iter().any(|part| name.contains(part)) && !name.contains("idempotency")
}
