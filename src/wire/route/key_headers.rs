//! The headers in which the APIs take a key.

use http::header::{AUTHORIZATION, HeaderName, HeaderValue};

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
