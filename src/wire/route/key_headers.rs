//! The headers in which the APIs take a key.

use http::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use memchr::memmem;

pub static KEY_HEADERS: [HeaderName; 5] = [
    AUTHORIZATION,
    HeaderName::from_static("x-api-key"),
    HeaderName::from_static("api-key"),
    HeaderName::from_static("x-goog-api-key"),
    HeaderName::from_static("x-litellm-api-key"),
];

/// `key` as that header holds it.
pub fn key_value(header: &HeaderName, key: &str) -> Option<HeaderValue> {
    let scheme = if header == AUTHORIZATION { "Bearer " } else { "" };
    let mut value = HeaderValue::try_from([scheme, key].concat()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// The provider that issued `key`, as a dialect names it, if that is Anthropic or OpenAI.
pub fn maker_of_key(key: &[u8]) -> Option<&'static str> {
    let prefixes = [
        ("sk-ant-", "anthropic"),
        ("sk-proj-", "openai"),
        ("sk-svcacct-", "openai"),
        ("sk-admin-", "openai"),
    ];
    let by_prefix = prefixes.into_iter().find(|(prefix, _)| key.starts_with(prefix.as_bytes()));
    // OpenAI's older keys begin as anyone's do, but have its name in base64 in their middle.
    by_prefix.map(|(_, maker)| maker).or(memmem::find(key, b"T3BlbkFJ").map(|_| "openai"))
}

/// A header's value without its `Bearer`.
pub fn bare_key(value: &HeaderValue) -> &[u8] {
    strip_bearer(value.as_bytes()).unwrap_or(value.as_bytes())
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    strip_bearer(headers.get(AUTHORIZATION)?.as_bytes())
}

fn strip_bearer(value: &[u8]) -> Option<&[u8]> {
    let (scheme, token) = value.split_at_checked("bearer".len())?;
    let is_bearer =
        scheme.eq_ignore_ascii_case(b"bearer") && token.first().is_none_or(u8::is_ascii_whitespace);
    is_bearer.then(|| token.trim_ascii())
}
