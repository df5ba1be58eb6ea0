//! Masks what the gateway sends an upstream in secret, wherever the upstream repeats it.

use std::fmt;

use bytes::Bytes;
use http::header::{HeaderMap, HeaderValue, SET_COOKIE};
use memchr::memmem;

use crate::text;
use crate::upstream::failure::Cause;
use crate::upstream::transport::headers;
use crate::wire::UpstreamError;

pub const MASK: &str = "***";

/// A shorter secret is a placeholder, and masking it would only garble errors.
const MIN_SECRET_LEN: usize = 4;

/// An upstream's own keys and the secrets in its extra headers, in each form that is masked.
pub struct UpstreamSecrets {
    spellings: Vec<String>,
    has_any: bool,
}

impl UpstreamSecrets {
    pub fn new<'s>(secrets: impl Iterator<Item = &'s str>) -> Self {
        let mut spellings: Vec<_> = secrets.flat_map(text::secret_spellings).collect();
        let has_any = !spellings.is_empty();
        spellings.retain(|it| it.len() >= MIN_SECRET_LEN);
        Self { spellings, has_any }
    }

    /// Also drops what describes their account, or would stand in for them.
    pub fn mask_in_headers(&self, headers: &mut HeaderMap) {
        if !self.has_any {
            return;
        }
        headers::remove_where(headers, |name| {
            name.starts_with("x-litellm-key-") || name == SET_COOKIE
        });
        for value in headers.values_mut() {
            if let Some(masked) = self.masked(value.as_bytes()) {
                *value = HeaderValue::try_from(masked).unwrap_or(HeaderValue::from_static(MASK));
            }
        }
    }

    pub fn mask_in_body(&self, body: Bytes) -> Bytes {
        self.masked(&body).map_or(body, Bytes::from)
    }

    pub fn mask_in_cause(&self, cause: &mut Cause) {
        for text in cause.reported_mut().into_iter().flat_map(UpstreamError::texts_mut) {
            if let Some(masked) = self.masked(text.as_bytes()) {
                *text = String::from_utf8_lossy(&masked).into_owned();
            }
        }
    }

    /// `None` if none is in `text`.
    fn masked(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.spellings.iter().fold(None, |masked: Option<Vec<u8>>, spelling| {
            mask(masked.as_deref().unwrap_or(text), spelling).or(masked)
        })
    }
}

/// `None` if `secret` is not in `text`.
fn mask(text: &[u8], secret: &str) -> Option<Vec<u8>> {
    let mut found = memmem::find_iter(text, secret).peekable();
    found.peek()?;

    let mut masked = Vec::new();
    let mut from = 0;
    for at in found {
        masked.extend([&text[from..at], MASK.as_bytes()].concat());
        from = at + secret.len();
    }
    Some([&masked, &text[from..]].concat())
}

impl fmt::Debug for UpstreamSecrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}
