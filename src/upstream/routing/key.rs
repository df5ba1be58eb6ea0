//! An upstream's own key: read at the start and on SIGHUP, added to each request, and masked in
//! headers and errors.

use std::{env, fmt};

use bytes::Bytes;
use http::header::{HeaderMap, HeaderName, HeaderValue, SET_COOKIE};
use memchr::memmem;

use crate::text;
use crate::upstream::failure::Cause;
use crate::upstream::settings::UpstreamSettings;
use crate::upstream::transport::headers;
use crate::wire::{Dialect, UpstreamError, key_value};

const MASK: &str = "***";

/// A shorter key is a placeholder, and masking it would only garble errors.
const MIN_SECRET_LEN: usize = 4;

/// An API key that the gateway holds for an upstream, as opposed to a client's credential.
#[derive(PartialEq)]
pub struct OwnKey {
    secret: String,
    /// The forms of the secret that are masked.
    spellings: Vec<String>,
    header: Option<HeaderName>,
}

impl OwnKey {
    /// Reads an upstream's keys: none, one, or a pool.
    pub fn load_all(settings: &UpstreamSettings) -> Result<Vec<Self>, String> {
        let from_variables = settings.api_key_env.iter().map(|variable| {
            // A name in any other case may be a key that was pasted in its place.
            let shown = if *variable == variable.to_uppercase() { variable } else { MASK };
            let source = format!("the variable {shown} in api_key_env");
            Self::new(&env::var(variable).unwrap_or_default(), &source, settings)
        });

        let from_files = settings.api_key_file.iter().map(|path| {
            let source = format!("the file {}", path.display());
            let text =
                text::read(path).map_err(|cause| format!("cannot read {source}: {cause}"))?;
            Self::new(&text, &source, settings)
        });

        from_variables.chain(from_files).collect()
    }

    fn new(text: &str, source: &str, settings: &UpstreamSettings) -> Result<Self, String> {
        let secret = text.trim();
        let secret = secret.strip_prefix("Bearer ").unwrap_or(secret);
        if secret.is_empty() {
            return Err(format!("{source} is unset or empty"));
        } else if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(format!("{source} must hold the key alone, on one line"));
        }

        let header = settings.key_header.as_ref().and_then(|name| name.parse().ok());
        let spellings = text::secret_spellings(secret).filter(|it| it.len() >= MIN_SECRET_LEN);
        Ok(Self { secret: secret.to_owned(), spellings: spellings.collect(), header })
    }

    pub fn add_to_headers(&self, headers: &mut HeaderMap, dialect: &dyn Dialect) {
        let name =
            self.header.clone().unwrap_or_else(|| HeaderName::from_static(dialect.key_header()));
        if let Some(value) = key_value(&name, &self.secret) {
            headers.insert(name, value);
        }
    }

    /// Masks the key, and drops what describes its account.
    pub fn mask_in_headers(&self, headers: &mut HeaderMap) {
        headers::remove_where(headers, |name| {
            name.starts_with("x-litellm-key-") || name == SET_COOKIE
        });
        for value in headers.values_mut() {
            if let Some(masked) = self.masked(value.as_bytes()) {
                *value = HeaderValue::try_from(masked).unwrap_or(HeaderValue::from_static(MASK));
            }
        }
    }

    pub fn mask_in_body(&self, body: &mut Bytes) {
        if let Some(masked) = self.masked(body) {
            *body = masked.into();
        }
    }

    pub fn mask_in_cause(&self, cause: &mut Cause) {
        for text in cause.reported_mut().into_iter().flat_map(UpstreamError::texts_mut) {
            if let Some(masked) = self.masked(text.as_bytes()) {
                *text = String::from_utf8_lossy(&masked).into_owned();
            }
        }
    }

    /// `None` if the key is not in `text`.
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

impl fmt::Debug for OwnKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}
