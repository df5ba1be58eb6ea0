//! An upstream's own key: read at the start and on SIGHUP, and added to each request.

use std::{env, fmt};

use http::header::{HeaderMap, HeaderName};

use super::secrets::MASK;
use crate::text;
use crate::upstream::settings::UpstreamSettings;
use crate::wire::{Dialect, key_value};

/// An API key that the gateway holds for an upstream, as opposed to a client's credential.
#[derive(PartialEq)]
pub struct OwnKey {
    secret: String,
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
        Ok(Self { secret: secret.to_owned(), header })
    }

    pub fn add_to_headers(&self, headers: &mut HeaderMap, dialect: &dyn Dialect) {
        let name =
            self.header.clone().unwrap_or_else(|| HeaderName::from_static(dialect.key_header()));
        if let Some(value) = key_value(&name, &self.secret) {
            headers.insert(name, value);
        }
    }

    pub fn secret(&self) -> &str {
        &self.secret
    }
}

impl fmt::Debug for OwnKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}
