//! The URL of a fleet's Postgres. It may hold a password, so it is never shown whole.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::Url;

use super::error::{OpenError, QueryError};

/// The query parameters that are allowed. sqlx ignores any other, and a mistyped `sslmode` must not
/// mean plain text.
const PARAMETERS: [&str; 12] = [
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
];

/// A checked Postgres URL, which is displayed with its secrets masked.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct DatabaseUrl {
    masked: Url,
    options: Box<PgConnectOptions>,
}

impl DatabaseUrl {
    pub(super) fn options(&self) -> PgConnectOptions {
        (*self.options).clone()
    }

    pub(in crate::ledger) fn error(&self, cause: &QueryError) -> OpenError {
        OpenError::Database { url: self.to_string(), cause: cause.to_string() }
    }
}

impl FromStr for DatabaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A bare `/` or `#` in a password would put the rest of it where it is shown.
        let is_valid = |url: &Url| {
            matches!(url.scheme(), "postgres" | "postgresql")
                && !url.cannot_be_a_base()
                && url.fragment().is_none()
                && !url.path().contains('@')
        };
        let url = Url::parse(text.trim()).ok().filter(is_valid).ok_or(
            "expected postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any of /?#@ in the password percent-encoded",
        )?;

        // The gateway has a limit of its own for connecting.
        if url
            .query_pairs()
            .any(|(name, _)| name != "connect_timeout" && !PARAMETERS.contains(&&*name))
        {
            return Err(format!("it has an unknown parameter; expected {}", PARAMETERS.join(", ")));
        }

        let options = PgConnectOptions::from_url(&url).map_err(|_| {
            "a parameter has a bad value; sslmode is disable, allow, prefer, require, verify-ca or verify-full"
        })?;
        let name = options.get_application_name().unwrap_or("steadygate").to_owned();
        // PgBouncer refuses the one, and cannot keep the other.
        let options = options.extra_float_digits(None).statement_cache_capacity(0);
        let options = Box::new(options.application_name(&name).disable_statement_logging());

        let mut masked = url.clone();
        if url.password().is_some() {
            // It has a host, or it could have had no password.
            let _ = masked.set_password(Some("***"));
        }
        if url.query().is_some() {
            let mask = |(name, value)| {
                if name == "password" || name == "sslkey" {
                    (name, "***".into())
                } else {
                    (name, value)
                }
            };
            masked.query_pairs_mut().clear().extend_pairs(url.query_pairs().map(mask));
        }
        Ok(Self { masked, options })
    }
}

/// As far as can be shown.
impl PartialEq for DatabaseUrl {
    fn eq(&self, other: &Self) -> bool {
        self.masked == other.masked
    }
}

impl TryFrom<String> for DatabaseUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<DatabaseUrl> for String {
    fn from(url: DatabaseUrl) -> Self {
        url.to_string()
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.masked.fmt(f)
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.masked.fmt(f)
    }
}
